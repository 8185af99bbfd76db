"""Who may offer, accept, change and end a link."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from memory.kinds import LINKABLE, Kind
from tests.cast import BILLING, SEARCH

OFFER = {"source": BILLING, "target": SEARCH}
BAD_OFFERS = [
    ({"target": BILLING}, 400, "itself"),
    ({"target": "org"}, 400, "only projects"),
    ({"source": "person:ada"}, 400, "only projects"),
    ({"target": "search"}, 400, "project:NAME"),
    ({"target": "project:nowhere"}, 404, "project:nowhere"),
    ({"kinds": []}, 400, "kinds"),
    ({"kinds": ["summary"]}, 400, "never cross"),
    ({"kinds": ["rumour"]}, 400, "kinds"),
    ({"expires_at": "2001-01-01T00:00Z"}, 400, "past"),
    ({"mutual": True}, 400, "mutual"),
    ({}, 409, "already"),
]


def in_hours(hours):
    return (timezone.now() + timedelta(hours=hours)).isoformat()


@pytest.fixture
def offer(cast):
    cast.eve.get("/me")
    cast.ada.remember("Invoices are PDFs.")
    return cast.ada.post("/links", OFFER, status=201)


@pytest.mark.parametrize("ender", ["ada", "eve"])
def test_visible_after_both_consent_and_gone_when_either_ends_it(cast, offer, ender):
    path = f"/links/{offer['id']}"
    assert (offer["state"], cast.eve.texts()) == ("offered", [])
    accepted = cast.eve.post(f"{path}/accept", status=200)
    assert (accepted["state"], accepted["accepted_by"]) == ("accepted", "person:eve")
    assert cast.eve.texts() == ["Invoices are PDFs."]
    getattr(cast, ender).delete(path, status=204)
    assert cast.eve.texts() == []
    assert cast.ada.get(path)["state"] == "ended"
    cast.eve.post(f"{path}/accept", status=409)
    cast.ada.patch(path, {"kinds": ["fact"]}, status=409)
    assert cast.eve.get("/links")["results"] == []
    assert len(cast.eve.get("/links?past=true")["results"]) == 1


def test_an_admin_of_both_sides_still_accepts_as_a_step_of_its_own(cast):
    cast.eve.grant("person:ada", "admin", scope=SEARCH)
    cast.ada.remember("Invoices are PDFs.")
    offer = cast.ada.post("/links", OFFER)
    assert cast.eve.texts() == []
    assert cast.ada.post(f"/links/{offer['id']}/accept")["state"] == "accepted"


def test_only_an_admin_of_the_source_offers(cast):
    cast.eve.post("/links", OFFER, status=404)
    narrowed = cast.ada.with_token(role="writer")
    for caller in (cast.bob, cast.dan, cast.triage, cast.helper, narrowed):
        caller.post("/links", OFFER, status=403)
    # Or the organisation's admin could read any project without the logged step of joining it.
    cast.ada.post("/links", {"source": SEARCH, "target": BILLING}, status=403)
    cast.zed.post("/links", OFFER, status=404)


def test_only_an_admin_of_the_target_accepts_and_only_admins_end(cast, offer, fay):
    path = f"/links/{offer['id']}"
    cast.eve.grant(cast.dan.get("/me")["principal"], "writer", scope=SEARCH)
    members = (cast.dan, cast.eve.with_token(role="writer"))
    cast.ada.post(f"{path}/accept", status=403)
    for callers, status in ((members, 403), ((cast.bob, cast.triage, fay, cast.zed), 404)):
        for caller in callers:
            caller.post(f"{path}/accept", status=status)
            caller.patch(path, {"kinds": ["fact"]}, status=status)
            caller.delete(path, status=status)
            assert len(caller.get("/links")["results"]) == (status == 403)
    assert cast.ada.get(path) == offer


def test_a_bad_offer_is_told_why(cast, offer):
    for change, status, named in BAD_OFFERS:
        assert named in cast.ada.post("/links", OFFER | change, status=status)["detail"]


def test_either_side_narrows_at_once_and_widening_needs_new_consent(cast, link):
    cast.ada.remember("Invoices are PDFs.")
    cast.ada.remember("No Mongo.", kind="rejection")
    path = f"/links/{link(expires_at=in_hours(9))['id']}"
    narrowed = cast.eve.patch(path, {"kinds": ["rejection"], "expires_at": in_hours(5)})
    assert (narrowed["state"], cast.eve.texts()) == ("accepted", ["No Mongo."])
    for wider in ({"kinds": None}, {"expires_at": in_hours(6)}, {"expires_at": None}):
        cast.eve.patch(path, wider, status=403)
    assert cast.ada.patch(path, {"kinds": None})["state"] == "offered"
    assert cast.eve.texts() == []
    cast.eve.post(f"{path}/accept")
    assert cast.eve.texts() == ["Invoices are PDFs.", "No Mongo."]


def test_a_link_expires_with_no_job_and_can_be_offered_again(cast, link):
    cast.ada.remember("Invoices are PDFs.")
    path = f"/links/{link(expires_at=in_hours(1))['id']}"
    assert cast.eve.texts()
    with time_machine.travel(timezone.now() + timedelta(hours=1)):
        assert cast.eve.texts() == []
        assert cast.eve.get(path)["state"] == "expired"
        cast.ada.patch(path, {"expires_at": None}, status=409)
        link()
        assert cast.eve.texts()


@pytest.mark.parametrize("kinds", [None, ["fact", "rejection"]])
def test_the_preview_is_what_then_crosses(cast, kinds):
    for kind in Kind.values:
        cast.ada.remember(f"An open {kind}.", kind=kind)
    cast.ada.remember("Restricted.", restricted=True)
    cast.cleo.remember("Only proposed.")
    cast.ada.delete(f"/memories/{cast.ada.remember('Archived.')['id']}")
    cast.eve.remember("Search's own.", SEARCH)
    query = f"&kinds={','.join(kinds)}" if kinds else ""
    preview = cast.ada.get(f"/links/preview?source={BILLING}{query}")
    path = f"/links/{cast.ada.post('/links', OFFER | {'kinds': kinds})['id']}"
    assert cast.ada.get(f"{path}/preview") == preview
    cast.eve.get(f"{path}/preview", status=403)
    cast.eve.get(f"/links/preview?source={BILLING}", status=404)
    cast.eve.post(f"{path}/accept")
    assert cast.eve.get(f"{path}/preview") == preview
    assert sorted(row["text"] for row in preview["results"]) == cast.eve.texts(f"scope={BILLING}")
    assert preview["total"] == len(preview["by_kind"]) == (2 if kinds else len(LINKABLE))


def test_each_step_is_in_the_audit_log_of_both_sides(cast, link):
    cast.eve.delete(f"/links/{link()['id']}")
    for admin, scope in ((cast.ada, BILLING), (cast.eve, SEARCH)):
        events = admin.get("/events?limit=200")["results"]
        steps = [
            (event["type"], event["actor"])
            for event in events
            if event["type"].startswith("link.") and event["scope"] == scope
        ]
        assert steps == [
            ("link.offered", "person:ada"),
            ("link.accepted", "person:eve"),
            ("link.ended", "person:eve"),
        ]
