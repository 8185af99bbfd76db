"""A careful reader on a document: what it is given, what is filed, and what becomes of that."""

import pytest

from memory.capture.careful import leases
from memory.models import Memory
from tests.capture.answers import answer, change, note, ref_of
from tests.cast import BILLING, settle
from tests.dashboard.visitors import Visitor
from tests.database import stored_anywhere
from tests.documents.files import upload

CHOSEN = "We keep the ledger in Postgres, since it has transactions."
DESIGN = (
    f"# Design\n\n## 2025-02-11 Storage\n\n{CHOSEN}\n\n## Money\n\nNever store money as floats.\n"
)
DECISION = note("The ledger is kept in Postgres.", (1, "ledger in Postgres"), kind="decision")
RULE = note("Never store money as floats.", (2, "money as floats"))


def queue(caller, text=DESIGN, key="design", **query):
    return upload(caller, "design.md", text, key=key, read=True, **query)


def lease(caller, document, status=None):
    return caller.post(f"/documents/{document['id']}/readings", status=status)


def read(caller, *notes, text=DESIGN, key="design"):
    return answer(caller, lease(caller, queue(caller, text, key)), *notes)


def test_nothing_reads_a_document_unless_that_is_asked_for(cast, language_model):
    document = upload(cast.bob, "design.md", DESIGN, key="design")
    settle()
    lease(cast.bob, document, 204)
    assert (cast.bob.texts("status=active,proposed"), language_model.requests) == ([], [])


def test_a_decision_cites_its_passage_and_a_rule_waits_for_a_person(cast):
    document = queue(cast.ada)
    reading = lease(cast.bob, document)
    lease(cast.ada, document, 204)
    answer(cast.cleo, reading, DECISION, status=404)
    decision, rule = answer(cast.bob, reading, DECISION, RULE)["added"]
    assert (decision["status"], decision["authority"]) == ("active", "external")
    assert (rule["status"], rule["authority"]) == ("proposed", "external")
    assert decision["occurred_at"].startswith("2025-02-11")
    (source,) = decision["provenance"]["documents"]
    assert (source["id"], source["section"]) == (document["id"], "2025-02-11 Storage")
    assert DESIGN[source["start"] : source["end"]] == CHOSEN
    assert "Design 2025-02-11 Storage" in Visitor(cast.dan).read(f"/memories/{decision['id']}")
    assert not queue(cast.ada)["awaits_reading"]
    lease(cast.bob, document, 204)


def test_an_answer_is_only_a_draft(cast):
    task = cast.bob.remember("Move the ledger", kind="task")
    reading = lease(cast.bob, queue(cast.bob))
    invented = note("The ledger is kept in Postgres.", (1, "we all love Postgres"), kind="decision")
    ending = change("end", ref_of(reading, "Move"), (1, "ledger in Postgres"))
    filed = answer(cast.bob, reading, invented, DECISION | {"kind": "fact"}, changes=[ending])
    assert (filed["added"], len(filed["dropped"])) == ([], 3)
    assert cast.bob.read(task)["status"] == "active"


def test_it_disputes_a_persons_word_and_never_replaces_it(cast):
    said = cast.bob.remember("The ledger is in Mongo", kind="decision", occurred_at="2024-01-01")
    reading = lease(cast.bob, queue(cast.bob))
    filed = answer(cast.bob, reading, DECISION | {"replaces": [ref_of(reading, "Mongo")]})
    assert [one["id"] for one in filed["conflicts"]] == [said["id"]]
    assert cast.bob.read(said)["status"] == "active"


def test_a_second_reading_notes_no_passage_again_even_if_its_note_was_declined(cast):
    _, rule = read(cast.bob, DECISION, RULE)["added"]
    cast.bob.post(f"/memories/{rule['id']}/decline")
    reworded = [DECISION | {"text": "Postgres keeps the ledger."}, RULE | {"text": "No floats."}]
    rewrapped = DESIGN.replace("# Design", "# The design").replace("since it", "since\nit")
    filed = read(cast.bob, *reworded, text=rewrapped)
    assert filed["added"] == []
    assert all("already noted" in one["why"] for one in filed["dropped"])
    assert cast.bob.texts() == [DECISION["text"]]


def test_only_what_was_added_at_the_end_is_read_again(cast):
    read(cast.bob, DECISION)
    reading = lease(cast.bob, queue(cast.bob, DESIGN + "\n## Queues\n\nWe use Celery.\n"))
    assert [one["section"] for one in reading["input"]["passages"]] == ["Queues"]


def test_a_long_document_is_read_whole_in_parts(cast):
    lines = [f"Paragraph {number} says little. " * 30 for number in range(170)]
    document, seen = queue(cast.bob, "\n\n".join(lines)), []
    while reading := lease(cast.bob, document):
        seen.append("\n\n".join(one["text"] for one in reading["input"]["passages"]))
        answer(cast.bob, reading)
    assert len(seen) == 2 and max(map(len, seen)) < leases.CHARACTERS
    assert " ".join(seen).split() == " ".join(lines).split()


def test_an_answer_to_a_text_that_was_since_replaced_is_refused(cast):
    document = queue(cast.bob)
    reading = lease(cast.bob, document)
    upload(cast.bob, "design.md", DESIGN.replace("We keep", "We do not keep"), key="design")
    assert answer(cast.bob, reading, DECISION, status=409)["code"] == "stale_reading"
    assert lease(cast.bob, document)


@pytest.mark.parametrize(("is_confirmed", "status"), [(False, "archived"), (True, "active")])
def test_a_memory_ends_with_its_passage_unless_a_person_confirmed_it(cast, is_confirmed, status):
    (decision,) = read(cast.bob, DECISION)["added"]
    if is_confirmed:
        cast.bob.post(f"/memories/{decision['id']}/confirm")
    document = upload(cast.bob, "design.md", DESIGN.replace(CHOSEN, "Undecided."), key="design")
    assert cast.bob.read(decision)["status"] == status
    cast.bob.delete(f"/documents/{document['id']}")
    assert cast.bob.read(decision)["status"] == "erased"


def test_erasing_a_document_spares_what_a_person_or_another_document_said(cast):
    cast.bob.remember(RULE["text"], kind="constraint")
    read(cast.bob, DECISION, RULE)
    read(cast.bob, DECISION, key="copy")
    for left in ([RULE["text"], DECISION["text"]], [RULE["text"]]):
        cast.bob.delete(f"/documents/{cast.bob.get('/documents')['results'][0]['id']}")
        assert cast.bob.texts() == left


def test_an_export_keeps_the_key_the_citation_and_what_was_read(cast):
    read(cast.bob, DECISION)
    export = b"".join(cast.ada.send("GET", f"/export?scope={BILLING}").streaming_content)
    assert cast.zed.post(f"/import?scope={BILLING}", export)["added"] == 2
    (memory,) = cast.zed.get("/memories")["results"]
    assert memory["provenance"]["documents"][0]["section"] == "2025-02-11 Storage"
    document = queue(cast.zed)
    assert (document["outcome"], document["awaits_reading"]) == ("unchanged", False)
    cast.zed.delete(f"/documents/{document['id']}")
    assert cast.zed.post(f"/import?scope={BILLING}", export)["added"] == 0
    assert Memory.objects.get(id=memory["id"]).text == ""


def test_the_servers_model_reads_it_unless_the_project_forbids_that(cast, language_model):
    language_model.script({"notes": [DECISION]})
    cast.ada.patch("/projects/billing", {"outside_models": False})
    queue(cast.bob)
    settle()
    assert not language_model.requests
    cast.ada.patch("/projects/billing", {"outside_models": True})
    settle()
    (memory,) = cast.bob.get("/memories")["results"]
    assert (memory["author"], memory["authority"]) == ("job:read", "external")
    assert cast.bob.get("/documents?waiting=true")["results"] == []


def test_removing_a_document_ends_its_unconfirmed_notes_and_bars_no_import(cast):
    decision, rule = read(cast.bob, DECISION, RULE)["added"]
    cast.bob.post(f"/memories/{rule['id']}/approve")
    (document,) = cast.bob.get("/documents")["results"]
    cast.triage.post(f"/documents/{document['id']}/remove", status=403)
    cast.bob.post(f"/documents/{document['id']}/remove", status=204)
    assert [cast.bob.read(one)["status"] for one in (decision, rule)] == ["archived", "active"]
    assert stored_anywhere("since it has transactions") == []
    assert queue(cast.bob, unless_erased=True)["outcome"] == "created"


def test_an_agent_erases_with_its_document_nothing_that_a_person_approved(cast):
    decision, rule = read(cast.triage, DECISION, RULE)["added"]
    cast.bob.post(f"/memories/{rule['id']}/approve")
    cast.triage.delete(f"/documents/{decision['provenance']['documents'][0]['id']}")
    assert [cast.bob.read(one)["status"] for one in (decision, rule)] == ["erased", "active"]


def test_an_export_cannot_forge_a_memorys_documents(cast):
    read(cast.bob, DECISION)
    export = b"".join(cast.ada.send("GET", f"/export?scope={BILLING}").streaming_content)
    forged = export.replace(b'"via"', b'"documents": "x", "via"')
    assert forged != export
    cast.zed.post(f"/import?scope={BILLING}", forged)
    (memory,) = cast.zed.get("/memories")["results"]
    assert [one["title"] for one in memory["provenance"]["documents"]] == ["Design"]
