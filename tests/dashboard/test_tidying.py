"""Filtering, changing all that match, and undoing it."""

import re

import pytest

from lorecore.errors import Conflict, Forbidden, TooLarge
from memory.models import Memory, Message
from memory.write.drafts import Draft, Origin, Passage
from memory.write.remember import remember
from memory.write.tidying import changes, moving, undoing
from memory.write.tidying.selection import MOST_SELECTED
from tests.cast import BILLING
from tests.dashboard.visitors import Visitor, words

PAYROLL = "project:payroll"
TIDY = f"/tidy?scope={BILLING}"


def seen(*memories):
    return {memory["id"]: memory["version"] for memory in memories}


def everything(visitor, address):
    return visitor.get(address).context["everything"]


@pytest.fixture
def payroll(cast):
    """Ada manages it. Eve reads it, and not billing."""
    cast.ada.post("/projects", {"slug": "payroll"})
    cast.ada.grant(cast.eve.actor.label, "reader", scope=PAYROLL)


def move(cast, *memories):
    asked = {"actor": cast.ada.actor, "versions": seen(*memories), "target": PAYROLL}
    return moving.move(**asked, agreed=["person:eve"])


@pytest.fixture
def varied(cast):
    for name, provenance in {
        "quick": {"reader": "quick"},
        "careful": {"reader": "careful"},
        "import": {"via": "import"},
    }.items():
        draft = Draft(scope=BILLING, text=f"Note {name}", origin=Origin(provenance=provenance))
        remember(actor=cast.ada.actor, draft=draft)
    cast.triage.remember("Note agent", reason="It is 100% sure", tags=["bot"])
    cast.ada.remember("Note old", kind="decision", occurred_at="2020-05-05T12:00:00Z")
    cast.ada.remember("Note secret", restricted=True)
    cast.cleo.remember("Note proposed")


def test_each_filter_narrows_the_matches(cast, varied):
    bob = Visitor(cast.bob)
    expected = {
        "": "agent careful import old quick",
        "reader=quick": "quick",
        "reader=careful": "careful",
        "reader=import": "import",
        "reader=typed": "agent old",
        "author=agent:triage": "agent",
        "kind=decision": "old",
        "tag=bot": "agent",
        "status=proposed": "proposed",
        "since=2020-05-05&until=2020-05-05": "old",
        "q=OLD+note": "old",
        'q="old+note"': "",
        "q=%25": "agent",
        # Ignoring a filter that is not valid would select too much.
        "kind=nonsense": "",
        "since=yesterday": "",
    }
    pages = {query: bob.read(f"{TIDY}&{query}") for query in expected}
    found = {query: " ".join(sorted(re.findall(r"Note (\w+)", pages[query]))) for query in pages}
    assert found == expected


def test_only_what_matched_when_the_person_looked_is_archived_and_undo_spares_changes(cast):
    junk = [{"scope": BILLING, "text": f"Junk {number}"} for number in range(60)]
    cast.ada.post("/memories", junk)
    edited, claimed = cast.ada.remember("Junk no more"), cast.ada.remember("Junk job", kind="task")
    cast.triage.post(f"/memories/{claimed['id']}/claim")
    bob, address = Visitor(cast.bob), f"{TIDY}&q=junk"
    chosen = everything(bob, address)
    cast.ada.remember("Junk mail is filtered")
    cast.ada.patch(f"/memories/{edited['id']}", {"version": 1, "text": "Junk is gold"})
    done = bob.post(address, do="archive_all", everything=chosen)
    assert "Archived 60 of 62 memories." in words(done)
    assert "1 left out: changed after you looked" in words(done)
    assert cast.ada.texts() == ["Junk is gold", "Junk job", "Junk mail is filtered"]
    report = done.request["PATH_INFO"]
    assert "Junk job" in bob.read(f"{report}?list=left_out_claimed")
    Visitor(cast.ada).get(report, status=404)

    later = Memory.objects.get(text="Junk 7")
    cast.ada.patch(f"/memories/{later.id}", {"version": 2, "text": "Keep this archived"})
    assert "Restored 59 of 60 memories. 1 left out: changed again since" in bob.do(report, "undo")
    assert cast.ada.texts("status=archived") == ["Keep this archived"]
    assert "undone already" in bob.do(report, "undo", status=409)


def test_each_memory_needs_its_own_rights(cast):
    shared, other = cast.ada.remember("Shared with Dan"), cast.ada.remember("Not his")
    hidden = cast.ada.remember("Hidden", restricted=True)
    cast.ada.grant(cast.dan.actor.label, "writer", memory=shared["id"])
    done = changes.archive(actor=cast.dan.actor, versions=seen(shared, other, hidden))
    assert done.left_out == {other["id"]: "not_allowed", hidden["id"]: "gone"}
    assert "Hidden" not in Visitor(cast.dan).read(f"/tidy/{done.id}?list=left_out_gone")
    with pytest.raises(Forbidden):
        changes.archive(actor=cast.triage.actor, versions=seen(other))
    with pytest.raises(TooLarge):
        changes.archive(actor=cast.ada.actor, versions=dict.fromkeys(range(MOST_SELECTED + 1), 1))


def test_undo_gives_back_each_status_and_replaces_nothing_newer(cast):
    task = cast.ada.remember("Close the books", kind="task")
    chosen = [
        cast.ada.post(f"/memories/{task['id']}/resolve"),
        cast.cleo.remember("A proposal"),
        cast.ada.remember("We launch in May", key="launch"),
    ]
    done = changes.archive(actor=cast.ada.actor, versions=seen(*chosen))
    newer = cast.ada.remember("We launch in June", key="launch")
    undoing.undo(actor=cast.ada.actor, tidying_id=done.id)
    assert [cast.ada.read(one)["status"] for one in chosen] == ["resolved", "proposed", "active"]
    assert cast.ada.read(newer)["conflicts_with"] == [chosen[2]["id"]]


def test_retagging_from_search_keeps_authority_and_is_undone(cast):
    first = cast.triage.remember("Invoices are late", tags=["old", "money"])
    second = cast.ada.remember("Invoices are due", tags=["new"])
    bob, address = Visitor(cast.bob), "/search?q=invoices"
    ticked = re.findall(r'name="selected" value="([^"]*)"', bob.get(address).text)
    done = bob.post(address, do="retag", selected=ticked, add="new", remove="old")
    assert "Retagged 1 of 2 memories. 1 left out: it is like that already." in words(done)
    after = cast.ada.read(first)
    assert (after["tags"], after["authority"]) == (["money", "new"], "inferred")
    bob.do(done.request["PATH_INFO"], "undo")
    assert [cast.ada.read(one)["tags"] for one in (first, second)] == [["old", "money"], ["new"]]


def test_search_goes_past_its_first_hits(cast):
    cast.ada.post("/memories", [{"scope": BILLING, "text": f"Invoice {n}"} for n in range(45)])
    ada = Visitor(cast.ada)
    first = ada.get("/search?q=invoice&kind=fact").context
    more = ada.get(f"/search?q=invoice&kind=fact&hits={first['more']}").context
    assert (len(first["found"].hits), len(more["found"].hits), more["more"]) == (30, 45, None)
    assert "45 matches" in ada.read(f"/tidy?{first['tidy_filters']}")


def test_a_move_names_its_new_readers_first_and_undo_leaves_them_nothing(cast, payroll):
    memory = cast.triage.remember("An early draft", tags=["pay"])
    memory = cast.triage.patch(
        f"/memories/{memory['id']}", {"version": 1, "text": "Pay is monthly"}
    )
    ada = Visitor(cast.ada)
    fields = {"do": "move", "everything": everything(ada, TIDY), "target": PAYROLL}
    asked = ada.post(TIDY, **fields)
    assert "cannot now: person:eve." in words(asked)
    cast.ada.grant(cast.person("fay").actor.label, "reader", scope=PAYROLL)
    asked = ada.post(TIDY, agreed=asked.context["asked"].fingerprint, **fields)
    assert "cannot now: person:eve, person:fay." in words(asked)
    assert cast.eve.texts() == []

    done = ada.post(TIDY, agreed=asked.context["asked"].fingerprint, **fields)
    (copy,) = cast.eve.post("/recall", {"query": "monthly pay", "scopes": [PAYROLL]})["results"]
    same = ("text", "author", "authority", "tags", "occurred_at")
    assert [copy[name] for name in same] == [memory[name] for name in same]
    assert cast.ada.texts(f"scope={BILLING}") == []
    page = Visitor(cast.eve).read(copy["url"])
    assert ("early draft" in page, "billing" in page) == (False, False)
    assert "Moved to Pay is monthly" in ada.read(memory["url"])

    assert "Moved back 1 memory." in ada.do(done.request["PATH_INFO"], "undo")
    assert "monthly" not in Visitor(cast.eve).read(copy["url"])
    assert cast.ada.texts() == cast.ada.texts(f"scope={BILLING}") == ["Pay is monthly"]
    assert cast.ada.read(memory)["provenance"] == memory["provenance"]


def test_a_moved_memory_is_signed_by_whoever_rewrote_it(cast, payroll):
    memory = cast.ada.remember("Pay is weekly")
    memory = cast.bob.patch(f"/memories/{memory['id']}", {"version": 1, "text": "Pay is monthly"})
    (copy,) = move(cast, memory).copies.values()
    assert cast.eve.read({"id": copy})["author"] == "person:bob"


def test_a_move_counts_the_readers_of_a_linked_project(cast, payroll):
    link = cast.ada.post(
        "/links", {"source": PAYROLL, "target": "project:search", "kinds": ["fact"]}
    )
    cast.eve.post(f"/links/{link['id']}/accept")
    for kind, gains in (("fact", ["person:eve", "project:search"]), ("task", ["person:eve"])):
        asked = {"versions": seen(cast.ada.remember("Pay", kind=kind)), "target": PAYROLL}
        assert moving.preview(actor=cast.ada.actor, **asked).new_readers == gains
        with pytest.raises(Conflict, match="More would read"):
            moving.move(actor=cast.ada.actor, **asked, agreed=[])


def test_what_cannot_move_is_left_out_with_its_reason(cast, payroll):
    ada = cast.ada
    ada.remember("There already", PAYROLL)
    ada.remember("Their launch", PAYROLL, key="launch")
    contested = ada.remember("In May", key="month")
    cast.triage.remember("In June", key="month")
    staying = [
        (ada.remember("Secret", restricted=True), "restricted"),
        (cast.cleo.remember("Proposed"), "not_current"),
        (ada.remember("A program's", labels={"run_id": "7"}), "has_source"),
        (ada.remember("There already"), "in_target"),
        (ada.remember("Our launch", key="launch"), "in_target"),
        (contested, "in_conflict"),
    ]
    free = ada.remember("Free to go")
    ada.grant(cast.bob.actor.label, "writer", scope=PAYROLL)
    with pytest.raises(Forbidden, match="only an admin"):
        moving.preview(actor=cast.bob.actor, versions=seen(free), target=PAYROLL)
    done = move(cast, free, *(memory for memory, _ in staying))
    assert done.left_out == {memory["id"]: why for memory, why in staying}
    assert cast.eve.texts() == ["Free to go", "Their launch", "There already"]


def test_a_moved_memory_keeps_its_causes_and_cites_only_for_those_who_could_read(cast, payroll):
    cast.ada.say("chat", "Hush. We pay weekly.", extract=False)
    origin = Origin(passages=[Passage(Message.objects.get().id, 6, 20)])
    draft = Draft(scope=BILLING, text="Weekly pay", kind="decision", origin=origin)
    cause = {"id": str(remember(actor=cast.ada.actor, draft=draft).memory.id), "version": 1}
    plan = cast.ada.remember("Change the calendar", kind="plan", caused_by=[cause["id"]])
    copies = move(cast, cause, plan).copies
    assert cast.eve.read({"id": copies[plan["id"]]})["caused_by"] == [copies[cause["id"]]]
    address = f"/memories/{copies[cause['id']]}"
    assert ["Hush" in Visitor(one).read(address) for one in (cast.ada, cast.eve)] == [True, False]


def test_the_original_follows_a_moved_memory_until_it_is_restored(cast, payroll):
    hidden, erased, restored = memories = [cast.ada.remember(f"Pay {n}") for n in range(3)]
    done = move(cast, *memories)
    cast.ada.post(f"/memories/{restored['id']}/restore")
    cast.ada.patch(f"/memories/{done.copies[hidden['id']]}", {"version": 1, "restricted": True})
    for memory in (erased, restored):
        cast.ada.post(f"/memories/{done.copies[memory['id']]}/erase")
    cast.bob.read(hidden, status=404)
    assert [cast.bob.read(one)["status"] for one in (erased, restored)] == ["erased", "active"]


def test_undoing_a_move_spares_what_was_edited_in_its_new_place(cast, payroll):
    edited, untouched = cast.ada.remember("One"), cast.ada.remember("Two")
    done = move(cast, edited, untouched)
    cast.ada.patch(f"/memories/{done.copies[edited['id']]}", {"version": 1, "text": "Better"})
    undone = undoing.undo(actor=cast.ada.actor, tidying_id=done.id)
    assert undone.not_undone == {edited["id"]: "changed_since"}
    assert (cast.eve.texts(), cast.bob.texts()) == (["Better"], ["Two"])


def test_only_what_the_person_may_change_is_offered(cast):
    shared, _ = cast.ada.remember("Junk for Dan"), cast.ada.remember("Junk for Ada")
    dan, address = Visitor(cast.dan), "/tidy?q=junk"
    page = dan.read(address)
    assert ("You can read these" in page, "Select" in page) == (True, False)
    cast.ada.grant(cast.dan.actor.label, "writer", memory=shared["id"])
    assert "Select the 1 that you may change" in dan.read(address)
    assert everything(dan, f"{TIDY}&q=junk") == f"{shared['id']}:1"


def test_every_change_is_listed_and_they_are_undone_from_the_last_to_the_first(cast):
    memory, ada = cast.ada.remember("Junk"), Visitor(cast.ada)
    for tag in "abcdef":
        ada.do(TIDY, "retag", everything=everything(ada, TIDY), add=tag)
    ada.do(TIDY, "archive_all", everything=everything(ada, TIDY))
    reports = re.findall(r'href="(/tidy/[0-9a-f-]{36})"', ada.get("/tidy/changes").text)
    assert "changed again since" in ada.do(reports[-1], "undo", status=409)
    for report in reports:
        ada.do(report, "undo")
    after = cast.ada.read(memory)
    assert (len(reports), after["status"], after["tags"]) == (7, "active", [])


def test_undo_spares_what_somebody_else_archived_again(cast):
    memory = cast.ada.remember("Junk")
    done = changes.archive(actor=cast.ada.actor, versions=seen(memory))
    cast.ada.post(f"/memories/{memory['id']}/restore")
    cast.bob.delete(f"/memories/{memory['id']}")
    with pytest.raises(Conflict, match="changed again since"):
        undoing.undo(actor=cast.ada.actor, tidying_id=done.id)


def test_archiving_says_that_a_retention_period_will_erase(cast):
    warning = "archived memories are erased for good after 3 days."
    first, second = cast.ada.remember("One"), cast.ada.remember("Two")
    ada = Visitor(cast.ada)
    report = f"/tidy/{changes.archive(actor=cast.ada.actor, versions=seen(first)).id}"
    assert "erased" not in ada.read(report)
    cast.ada.patch("/projects/billing", {"retention_days": 3})
    assert warning in ada.read(report)
    assert warning in ada.do(second["url"], "archive")
    assert warning not in ada.do(report, "undo")


def test_the_routes_move_only_to_readers_that_were_named_and_undo_it(cast, payroll):
    memory, hidden = cast.ada.remember("Pay"), cast.bob.remember("Mine", restricted=True)
    asked = {"versions": seen(memory, hidden), "target": PAYROLL}
    plan = cast.ada.post("/tidyings/move/preview", asked)
    assert (plan["moving"], plan["new_readers"]) == (1, ["person:eve"])
    cast.ada.post("/tidyings/move", asked, status=409)
    agreed, once = asked | {"new_readers": plan["new_readers"]}, {"Idempotency-Key": "1"}
    done = cast.ada.post("/tidyings/move", agreed, headers=once)
    assert cast.ada.post("/tidyings/move", agreed, headers=once) == done
    assert (done["left_out"], cast.eve.texts()) == ({hidden["id"]: "gone"}, ["Pay"])
    assert "Moved 1 of 2 memories" in Visitor(cast.ada).read(done["url"])
    (listed,) = cast.ada.get("/tidyings")["results"]
    assert (listed["id"], listed["target"], listed["count"]) == (done["id"], PAYROLL, 1)
    assert cast.ada.post(f"/tidyings/{done['id']}/undo")["undone_at"]
    assert (cast.eve.texts(), cast.dan.texts()) == ([], ["Pay"])


def test_an_agent_or_a_token_for_some_scopes_neither_tidies_nor_reads_reports(cast):
    versions = seen(cast.triage.remember("Junk"))
    for caller in (cast.triage, cast.ada.with_token(scopes=[BILLING])):
        caller.post("/tidyings/archive", {"versions": versions}, status=403)
        caller.get("/tidyings", status=403)
