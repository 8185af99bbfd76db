import re

from django.utils import timezone

from tests.cast import BILLING
from tests.dashboard.visitors import Visitor
from tests.database import stored_anywhere
from tests.subjects.helpers import logged, store_everything

SCOPE = f"/scopes/{BILLING}"


def test_an_admin_browses_exports_and_erases_and_each_look_is_logged(cast):
    ids = store_everything(cast.triage, "ann/../1", "Zorblat")
    store_everything(cast.triage, "ben", "Lima")
    ada, page = Visitor(cast.ada), f"{SCOPE}/subject?id=ann%2F..%2F1"
    listing = ada.get(f"{SCOPE}/subjects?find=ANN").text
    assert f'href="{page}"' in listing.replace("%3A", ":")
    # As a word, since a random token in the page may have these letters.
    assert not re.search(r"\bben\b", listing)
    shown = ada.read(page)
    assert "The parcel went to Zorblat" in shown and "Lima" not in shown
    assert "End user ann/../1" in ada.read(f"/memories/{ids['memory']}")
    file = ada.get(f"{page}&export=1").getvalue()
    assert b"Zorblat" in file and b"Lima" not in file
    counts = [len(logged(cast.ada, type)) for type in ("subjects.browsed", "subject.opened")]
    assert counts == [1, 2]
    assert "Receipt" in ada.do(page, "erase")
    assert stored_anywhere("zorblat") == []


def test_no_other_page_shows_a_subjects_records(cast):
    ids = store_everything(cast.triage, "ann", "Zorblat")
    cast.cleo.remember("Zorblat, proposed", subject="ann")
    tabs = ("", "/timeline", "/entities", "/conversations", "/documents", "/health")
    pages = ["/", "/activity", "/review", "/traces", "/search?q=parcel"]
    for page in [*pages, *(SCOPE + tab for tab in tabs)]:
        assert "Zorblat" not in Visitor(cast.ada).read(page), page
    for sort, name in (("memories", "memory"), ("conversations", "conversation")):
        Visitor(cast.bob).get(f"/{sort}/{ids[name]}", status=404)


def test_a_subjects_records_do_not_leave_through_their_pages(cast):
    ids = store_everything(cast.ada, "ann", "Zorblat")
    ada = Visitor(cast.ada)
    ada.post(f"/memories/{ids['memory']}", do="promote", target="org", status=409)
    ada.post(f"/traces/{ids['trace']}", do="miss", query="Zorblat", scope=BILLING, status=403)


def test_reverting_an_agent_undoes_what_it_wrote_about_subjects(cast):
    since = timezone.now().isoformat()
    cast.triage.remember("Owes us a million", subject="ann")
    cast.ada.post("/agents/triage/revert", {"since": since})
    assert cast.ada.texts("subject=ann") == []
    assert logged(cast.ada, "subjects.browsed")
