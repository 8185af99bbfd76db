from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from memory.models import Memory, Trace
from memory.tasks import tidy
from memory.write import ageing
from memory.write.drafts import Draft, Origin
from memory.write.remember import remember
from memory.write.tidying import moving
from permissions.actor import Actor
from tests.cast import BILLING, settle
from tests.dashboard.visitors import Visitor

pytestmark = pytest.mark.django_db
IMPACT = f"/impact?scope={BILLING}"


def ban(caller, command, scope=BILLING, **fields):
    return caller.remember(f"Never run `{command}`.", scope, kind="constraint", **fields)


def run(caller, command):
    action = {"tool": "Bash", "input": {"command": command}}
    assert caller.post("/check", {"action": action, "scopes": [BILLING]})["verdict"] == "blocked"


def test_stops_outlive_traces_and_show_no_action_and_no_hidden_rule(cast):
    rule = ban(cast.ada, "make wipe")
    ban(cast.ada, "terraform destroy", "org")
    ban(cast.bob, "npm publish", restricted=True)
    settle()
    for command in ("make wipe DB=zorblat", "make wipe", "terraform destroy", "npm publish"):
        run(cast.bob, command)
    Visitor(cast.ada).do(
        "/playground", "run", text="make wipe", call="check", scope=BILLING, budget="500"
    )
    with time_machine.travel(timezone.now() + timedelta(weeks=10)):
        tidy()
        assert not Trace.objects.exists()
        reply, page = cast.ada.get(IMPACT), Visitor(cast.ada).read(f"/scopes/{BILLING}/impact")
    assert [week["actions_stopped"] for week in reply["weeks"]] == [0, 3] + [0] * 10
    assert [(one["text"], one["times"]) for one in reply["rules"]] == [
        (rule["text"], 2),
        ("Never run `terraform destroy`.", 1),
    ]
    assert "Actions stopped 3" in page
    assert not any(word in f"{reply} {page}" for word in ("zorblat", "npm"))
    cast.bob.get(IMPACT, status=403)


def test_lessons_and_notices_are_counted_with_no_traces_at_all(cast, settings):
    settings.TEAMLORE_TRACE_DAYS = 0
    lesson = cast.ada.remember("Flush the ledger first.", kind="lesson", paths=["ledger/**"])
    cast.ada.remember("The ledger is large.")
    cast.triage.post("/recall", {"query": "ledger", "scopes": [BILLING]})
    cast.triage.post("/context", {"task": "Flush the ledger", "scope": BILLING})
    cast.triage.post("/context/files", {"files": ["ledger/a.py"], "scope": BILLING})
    cast.ada.patch(f"/memories/{lesson['id']}", {"version": 1, "text": "Lock the ledger first."})
    assert len(cast.triage.post("/notices")["notices"]) == 1
    reply = cast.ada.get(IMPACT)
    assert (reply["total"]["lessons_delivered"], reply["total"]["notices_delivered"]) == (3, 1)
    assert [one["id"] for one in reply["lessons"]] == [lesson["id"]]


def test_captured_notes_are_counted_by_what_people_did_with_them(cast):
    def note(text, propose=False, **fields):
        origin = Origin(provenance={"via": "stenographer", "extractor": "x"}, propose=propose)
        draft = Draft(scope=BILLING, text=text, origin=origin, **fields)
        return remember(actor=cast.helper.actor, draft=draft).memory.id

    cast.ada.remember("Typed")
    note("Kept")
    note("Private", restricted=True)
    note("Waiting", propose=True)
    cast.ada.post(f"/memories/{note('Declined', propose=True)}/decline")
    cast.ada.delete(f"/memories/{note('Archived')}")
    faded = Memory.objects.get(id=note("Faded"))
    ageing.fade(actor=Actor.for_job("decay", cast.billing), memories=[faded])
    moved = {str(note("Moved")): 1}
    moving.move(actor=cast.ada.actor, versions=moved, target="person:ada", agreed=[])
    total = cast.ada.get(IMPACT)["total"]
    assert [total[f"captured_{fate}"] for fate in ("kept", "waiting", "dropped")] == [3, 1, 2]
    assert "Captured notes kept 60%" in Visitor(cast.ada).read(f"/scopes/{BILLING}/impact")


def test_not_even_the_admins_own_private_memories_are_named(cast):
    shared = cast.ada.remember("Flush the ledger.", kind="lesson")
    cast.ada.remember("Hide the ledger.", kind="lesson", restricted=True)
    cast.ada.remember("I dread the ledger.", "person:ada", kind="lesson")
    cast.ada.post("/recall", {"query": "ledger", "scopes": [BILLING, "person:ada"]})
    reply = cast.ada.get(IMPACT)
    assert reply["total"]["lessons_delivered"] == 3
    assert [one["id"] for one in reply["lessons"]] == [shared["id"]]
