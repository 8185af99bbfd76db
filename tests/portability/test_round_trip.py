import io
import json
import re
from itertools import takewhile

import pytest

from lorecore import limits
from memory import access
from memory.api.export_inputs import read_export
from memory.background import BACKGROUND_TASKS
from memory.models import Message
from memory.portability import exporting
from memory.write import importing
from memory.write.drafts import Draft, Origin, Passage
from memory.write.remember import remember
from memory.write.revise import revise
from tests.cast import BILLING, as_if_committed, settle
from tests.database import stored_anywhere
from tests.upkeep.helpers import run, summaries_of, write_details
from tests.write.test_memories import EVERY_FIELD

COPY = "project:billing"
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def export(caller, scope=BILLING):
    response = caller.send("GET", f"/export?scope={scope}")
    assert response.status_code == 200
    return response.getvalue()


def rows_of(file):
    """With each id replaced by what it names, so that two servers' exports can be compared."""
    rows = [json.loads(line) for line in file.splitlines()[1:]]
    names = {
        row["id"]: row.get("content") or row.get("text") or row["key"]
        for row in rows
        if "id" in row
    }
    return sorted(
        UUID.sub(lambda id: names[id[0]], json.dumps(row, sort_keys=True)) for row in rows
    )


@pytest.fixture
def file(cast):
    ada = cast.ada
    decision = cast.bob.remember("We use Postgres \u2028 数据库", **EVERY_FIELD)
    ada.patch(f"/memories/{decision['id']}", {"version": 1, "reason": "Joins"})
    ada.remember("Launch in May", key="launch")
    ada.remember("Launch in June", key="launch", caused_by=[decision["id"]])
    cast.triage.remember("Launch in July", key="launch")
    cast.cleo.remember("A proposal")
    ada.delete(f"/memories/{ada.remember('Put away')['id']}")
    ada.remember("Ada's secret", restricted=True)
    cast.bob.remember("Bob's secret", restricted=True)
    cast.bob.say("private", "Bob's aside", extract=False)
    talk = {"id": "m1", "role": "user", "name": "Bob", "content": "My dog is Zorblat"}
    cast.helper.say("standup", talk, "No id", shared=True, extract=False)
    origin = Origin(passages=[Passage(Message.objects.get(external_id="m1").id, 3, 17)])
    remember(actor=cast.helper.actor, draft=Draft(scope=BILLING, text="A dog", origin=origin))
    cast.bob.post("/documents", {"scope": BILLING, "title": "Runbook", "text": "Roll back first"})
    return export(ada)


def test_an_export_round_trips_whole_and_holds_only_what_the_caller_sees(cast, file):
    assert json.loads(file.splitlines()[0])["version"] == 1
    assert b"Bob's" not in file
    assert cast.zed.post(f"/import?scope={COPY}", file) == {"added": 11, "skipped": 0}
    assert rows_of(export(cast.zed)) == rows_of(file)
    settle()
    (found, *_) = cast.zed.post("/recall", {"query": "postgres"})["results"]
    assert (found["author"], found["first_author"]["author"]) == ("person:zed", "person:bob")


def test_a_second_import_adds_nothing_even_after_an_erasure(cast, file):
    nothing = {"added": 0, "skipped": 11}
    assert cast.ada.post(f"/import?scope={BILLING}", file) == nothing
    cast.ada.post("/import?scope=org", file)
    assert cast.ada.post("/import?scope=org", file) == nothing
    cast.ada.post("/erasures", {"value": "Zorblat"})
    cast.ada.post("/erasures", {"scope": "org"})
    assert cast.ada.post("/import?scope=org", file) == nothing
    assert stored_anywhere("zorblat") == []


def test_what_upkeep_wrote_and_an_erasure_rewrote_can_be_imported(cast, monkeypatch):
    # It would leave only the newest of the details to summarise.
    monkeypatch.delitem(BACKGROUND_TASKS, "reconcile")
    write_details(cast.ada)
    pet = cast.ada.remember("Feed Zorblat", tags=["Zorblat"], labels={"pet": "Zorblat"})
    changes = {"version": 1, "text": "Feed the dog", "tags": None, "labels": None}
    cast.ada.patch(f"/memories/{pet['id']}", changes)
    cast.ada.post("/erasures", {"value": "Zorblat"})
    assert run(cast.ada, "summarize")["summaries"] == 1
    cast.zed.post(f"/import?scope={COPY}", export(cast.ada))
    assert summaries_of(cast.zed, "summary")
    assert cast.zed.texts() == cast.ada.texts()


def test_a_history_of_more_values_than_a_line_may_hold_round_trips(cast, monkeypatch):
    # Both at a twentieth, which keeps their proportion and saves twenty seconds.
    monkeypatch.setattr(limits, "JSON_VALUES", limits.JSON_VALUES // 20)
    monkeypatch.setattr(exporting, "LONGEST_INLINE_HISTORY", exporting.LONGEST_INLINE_HISTORY // 20)
    versions = 11
    metadata = {"ticks": [[]] * (limits.JSON_VALUES // 20)}
    memory = cast.ada.remember("Draft 0", metadata=metadata)
    for version in range(1, versions):
        cast.ada.patch(
            f"/memories/{memory['id']}", {"version": version, "text": f"Draft {version}"}
        )
    file = export(cast.ada)
    assert cast.zed.post(f"/import?scope={COPY}", file) == {"added": 1, "skipped": 0}
    assert rows_of(export(cast.zed)) == rows_of(file)
    (copy,) = cast.zed.get("/memories")["results"]
    history = cast.zed.get(f"/memories/{copy['id']}/history")["results"]
    assert {past["text"] for past in history} == {f"Draft {n}" for n in range(versions)}


def test_revision_lines_neither_undo_an_erasure_nor_run_ahead_of_their_memory(cast, monkeypatch):
    monkeypatch.setattr(exporting, "LONGEST_INLINE_HISTORY", 0)
    memory = cast.ada.remember("Feed Zorblat")
    cast.ada.patch(f"/memories/{memory['id']}", {"version": 1, "text": "Feed the dog"})
    *start, revision, end = export(cast.ada).splitlines(keepends=True)
    ahead = revision.replace(b'"version": 1', b'"version": 3')
    file = b"".join([*start, revision, ahead, end])
    cast.ada.post("/import?scope=org", file)
    (copy,) = cast.ada.get("/memories?scope=org")["results"]
    assert (
        cast.ada.patch(f"/memories/{copy['id']}", {"version": 2, "topic": "Pets"})["version"] == 3
    )
    cast.ada.post("/erasures", {"value": "Zorblat"})
    cast.ada.post("/import?scope=org", file)
    assert stored_anywhere("zorblat") == []


def test_an_edit_during_an_export_does_not_spoil_it(cast, monkeypatch):
    memory = cast.ada.remember("Launch in May")

    def edited_meanwhile(actor, memories):
        monkeypatch.undo()
        revise(actor=actor, memory_id=memory["id"], version=1, text="Launch in June")
        return access.revisions_of(actor, memories)

    monkeypatch.setattr(access, "revisions_of", edited_meanwhile)
    cast.zed.post(f"/import?scope={COPY}", export(cast.ada))
    assert (cast.ada.texts(), cast.zed.texts()) == (["Launch in June"], ["Launch in May"])


def test_two_memories_that_came_to_say_the_same_both_arrive(cast, monkeypatch):
    monkeypatch.setattr(importing, "BATCH", 1)
    cast.ada.remember("Launch in May", reason="The fair")
    other = cast.ada.remember("Launch in June", reason="The budget")
    cast.ada.patch(f"/memories/{other['id']}", {"version": 1, "text": "Launch in May"})
    assert cast.zed.post(f"/import?scope={COPY}", export(cast.ada))["added"] == 2


def test_an_import_grants_nothing(cast, file):
    cast.ada.post("/import?scope=org", file)
    everything = "scope=org&status=active,proposed"
    assert {"Ada's secret", "A proposal"} <= set(cast.ada.texts(everything))
    assert {"Ada's secret", "A proposal"}.isdisjoint(cast.cleo.texts(everything))


def test_an_imported_value_meets_the_scopes_own_by_date(cast, file):
    cast.zed.remember("Launch in August", key="launch")
    cast.zed.post(f"/import?scope={COPY}", file)
    assert cast.zed.texts("key=launch") == ["Launch in August"]


def test_a_file_as_windows_saves_it_imports_the_same(cast, file):
    saved = b"\xef\xbb\xbf" + file.replace(b"\n", b"\r\n\r\n")
    assert cast.zed.post(f"/import?scope={COPY}", saved)["added"] == 11


def test_a_damaged_file_names_the_cause_and_stores_nothing(cast, file):
    lines = file.splitlines(keepends=True)
    for damaged, cause in (
        (b"", "cut off"),
        (b"".join(lines[:-1]), "cut off"),
        (file[:-60], f"Line {len(lines) - 1}: The body is not valid JSON"),
        (b"".join(lines[1:]), "Line 1: this is not a Teamlore export"),
        (file.replace(b'"version": 1, "scope"', b'"version": 2, "scope"'), "version 1, not 2"),
        (file.replace(b'"kind": "decision"', b'"kind": "rumour"'), "kind: Choose one"),
        (file.replace(b'"type": "edge"', b'"type": ["edge"]'), "expected a row"),
        (file + file, f"Line {len(lines) + 1}"),
    ):
        assert cause in cast.zed.post(f"/import?scope={COPY}", damaged, status=400)["detail"]
    assert len(export(cast.zed).splitlines()) == 2


def test_an_import_that_broke_off_is_made_whole_by_the_next(cast, file):
    def until_the_edges():
        yield from takewhile(lambda row: row["type"] != "edge", read_export(io.BytesIO(file)))
        yield {"type": "edge"}
        raise ConnectionError

    with pytest.raises(ConnectionError):
        importing.import_rows(actor=cast.zed.actor, scope=COPY, rows=until_the_edges())
    as_if_committed()
    assert rows_of(export(cast.zed)) != rows_of(file)
    assert cast.zed.post(f"/import?scope={COPY}", file)["added"] == 0
    assert rows_of(export(cast.zed)) == rows_of(file)


def test_a_time_just_past_a_whole_second_round_trips(cast):
    cast.ada.remember("Launch in May", occurred_at="2020-05-01T10:00:00.000110Z")
    file = export(cast.ada)
    cast.zed.post(f"/import?scope={COPY}", file)
    assert rows_of(export(cast.zed)) == rows_of(file)
