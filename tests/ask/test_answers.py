import re

import pytest

from memory.models import Memory
from memory.search.filters import Filters
from memory.search.pipeline import find
from tests.ask.helpers import ask, cited, ids, ledger_decision
from tests.cast import BILLING, SEARCH, settle
from tests.dashboard.visitors import Visitor

pytestmark = pytest.mark.django_db


def test_a_decision_comes_with_its_reason_author_date_alternatives_and_predecessor(cast):
    new, old = ledger_decision(cast.bob)
    reply = ask(cast.dan, "Why is the Ledger in Postgres?")
    assert reply["answer"] == (
        "The Ledger is stored in Postgres. Reason: We need transactional migrations. Alternatives "
        "considered: CockroachDB; Spanner. Decided by bob on 29 December 2026. [1]\n"
        "It replaced: The Ledger runs on MySQL. [2]"
    )
    assert (reply["answered"], reply["prose"]) == (True, False)
    assert [(c["id"], c["url"]) for c in reply["citations"]] == [
        (one["id"], one["url"]) for one in (new, old)
    ]


def test_a_rejection_that_names_itself_gets_no_second_label(cast):
    cast.bob.remember("Rejected: Offer a GraphQL API", kind="rejection")
    answer = ask(cast.dan, "Can we offer a GraphQL API?")["answer"]
    assert answer.startswith("Rejected: Offer a GraphQL API.")


def test_a_question_about_what_was_replaced_leads_with_what_holds_now(cast):
    new, old = ledger_decision(cast.bob)
    assert cited(ask(cast.dan, "Does the Ledger run on MySQL?")) == ids(new, old)


@pytest.mark.parametrize(
    "question",
    [
        "Who owns the Ledger?",
        "Which port does the Ledger listen on?",
        "Why is the Journal in Postgres?",
        "What is Abacus?",
        "Which version of Postgres is it?",
        "What changed in 2019?",
        "What was turned down this week?",
        "What changed about Abacus this week?",
        "???",
    ],
)
def test_what_nobody_recorded_is_declined(cast, question):
    ledger_decision(cast.bob)
    reply = ask(cast.dan, question)
    assert (reply["answered"], reply["citations"]) == (False, [])


def test_a_period_tells_each_kind_of_change_once(cast):
    new, old = ledger_decision(cast.bob)
    write = cast.ada.remember
    rule = write("No deploys in December", kind="constraint", occurred_at="2026-11-01")
    task = write("Send the audit pack", kind="task", occurred_at="2026-11-01")
    for memory in (rule, task):
        cast.ada.post(f"/memories/{memory['id']}/resolve")
    before = write("The fee is 2%", occurred_at="2026-02-01")
    fee = write("The fee is 3%", supersedes=[before["id"]])
    refusal = write("No Kafka", kind="rejection")
    lesson = write("Retries need jitter", kind="lesson")
    cast.cleo.remember("Only a proposal", kind="decision")
    cast.ada.delete(f"/memories/{write('Junk', kind='decision')['id']}")

    reply = ask(cast.ada, "What changed this week?")
    assert reply["answer"].startswith("6 changes from 28 December 2026 to 31 December 2026.")
    headings = re.findall(r"^(.+):$", reply["answer"], re.MULTILINE)
    assert headings == ["Decided", "Turned down", "Lifted", "Replaced", "Learnt", "Finished"]
    assert cited(reply) == ids(new, old, refusal, rule, fee, before, lesson, task)
    assert cited(ask(cast.ada, "What did we learn today?")) == ids(lesson)
    assert cited(ask(cast.ada, "What did Bob decide this week?")) == ids(new, old)
    assert cited(ask(cast.ada, "What changed about Kafka this week?")) == ids(refusal)
    assert "It was replaced on 29 December" in ask(cast.ada, "What happened in January?")["answer"]


def test_a_month_is_answered_by_a_later_record_only_if_that_names_it(cast):
    text = "The payroll run failed in February, because the 30th does not exist then"
    lesson = cast.ada.remember(text, kind="lesson", occurred_at="2026-03-02")
    settle()
    assert cited(ask(cast.ada, "What went wrong with the payroll run in February 2026?")) == ids(
        lesson
    )
    assert not ask(cast.ada, "What went wrong with the payroll run in June 2026?")["answered"]
    for year in (2025, 2027):
        question = f"What went wrong with the payroll run in February {year}?"
        assert not ask(cast.ada, question)["answered"]
    assert cited(ask(cast.ada, "Any incidents in March 2026?")) == ids(lesson)


def test_a_busy_period_is_cut_short_and_says_so(cast):
    for number in range(14):
        cast.ada.remember(f"Note {number}")
    decision = cast.ada.remember("Use Go", kind="decision", occurred_at="2026-12-28T01:00Z")
    reply = ask(cast.ada, "What changed this week?")
    assert "15 changes" in reply["answer"]
    assert (len(cited(reply)), cited(reply)[0]) == (10, decision["id"])


@pytest.mark.parametrize(("zone", "found"), [("UTC", 1), ("Asia/Tokyo", 0), ("+09:00", 0)])
def test_days_are_those_of_the_askers_time_zone(cast, zone, found):
    cast.ada.remember("Use Go", kind="decision", occurred_at="2026-12-30T22:00Z")
    assert len(cited(ask(cast.ada, "What changed yesterday?", time_zone=zone))) == found


def test_a_name_comes_with_what_is_known_and_a_kind_with_its_list(cast):
    task = cast.ada.remember("Move Abacus to the new cluster", kind="task")
    definition = cast.ada.remember("Abacus is the service that works out tax")
    cast.ada.remember("Lunch is at noon")
    assert cited(ask(cast.dan, "What is Abacus?")) == ids(definition, task)
    assert cited(ask(cast.dan, "Which tasks are open?")) == ids(task)


def test_documents_and_messages_answer_too(cast):
    text = "The office is closed in August. " * 30 + "The Vault listens on port 8200."
    document = cast.ada.post("/documents", {"scope": BILLING, "title": "Handbook", "text": text})
    said = ["Who owns the Gateway?", "The Gateway is owned by Priya."]
    cast.ada.say("chat", *said, extract=False)
    settle()
    [citation] = ask(cast.ada, "Which port does the Vault listen on?")["citations"]
    start, end = map(int, re.findall(r"=(\d+)", citation["url"]))
    assert (citation["id"], citation["text"]) == (document["id"], text[start:end])
    assert "8200" in citation["text"]
    [citation] = ask(cast.ada, said[0])["citations"]
    assert (citation["source"], citation["text"]) == ("message", said[1])
    assert not ask(cast.dan, said[0])["answered"]


def test_what_is_disputed_or_stale_is_said_to_be(cast):
    first = cast.ada.remember("The Launch is on 3 March", key="launch")
    rival = cast.triage.remember("The Launch is on 9 April", key="launch")
    reply = ask(cast.dan, "When is the Launch?")
    assert "It is disputed." in reply["answer"]
    assert set(cited(reply)) == set(ids(first, rival))

    fact = cast.ada.remember("Abacus is configured in tax.yml")
    cast.ada.post(f"/memories/{fact['id']}/feedback", {"signal": "stale"})
    assert "It may be stale." in ask(cast.dan, "What is Abacus?")["answer"]
    Memory.objects.filter(id=fact["id"]).update(gone=["tax.yml"])
    assert "Gone from the code: tax.yml." in ask(cast.dan, "What is Abacus?")["answer"]


def test_hidden_records_change_no_type_of_answer(cast):
    ledger_decision(cast.bob)
    questions = [
        *("What changed this week?", "What did Ada decide today?", "What is the Ledger?"),
        *("Which decisions are there?", "Why is the Ledger in Postgres?", "Who owns the Ledger?"),
    ]
    before = [ask(cast.dan, question) for question in questions]
    hidden = cast.ada.remember("Priya owns the Ledger", kind="decision", restricted=True)
    cast.cleo.remember("The Ledger is owned by Cleo", kind="decision")
    cast.eve.remember("Eve owns the Ledger", scope=SEARCH, kind="decision")
    cast.ada.remember("Pat owns the Ledger", subject="pat", kind="decision")
    assert [ask(cast.dan, question) for question in questions] == before
    assert hidden["id"] in cited(ask(cast.ada, questions[1]))


def test_a_skill_or_a_refusal_answers_in_other_words_and_its_neighbour_does_not(cast):
    skill = cast.bob.remember(
        "Rotating the signing key: generate a pair, publish it, then remove the old one.",
        kind="skill",
    )
    refusal = cast.bob.remember("We will not keep invoices in MongoDB.", kind="rejection")
    assert cited(ask(cast.dan, "How do I swap out the signing key?")) == ids(skill)
    assert cited(ask(cast.dan, "Did anybody pitch Mongo as the invoice store?")) == ids(refusal)
    assert not ask(cast.dan, "How do I order a key for the office door?")["answered"]
    assert not ask(cast.dan, "Was printing invoices on paper turned down?")["answered"]


def test_near_copies_do_not_crowd_out_an_answer_in_other_words(cast):
    for number in range(35):
        cast.bob.remember(f"Ticket {number} about the company card page was closed.")
    skill = cast.bob.remember("Claiming expenses: upload the receipt to Pleo.", kind="skill")
    settle()
    question = "How do I get reimbursed if I had no company card?"
    filters = Filters(sources=["memory"])
    plain, varied = (
        find(actor=cast.dan.actor, query=question, filters=filters, floor=0.1, fusion=fusion).hits
        for fusion in ("score", "varied")
    )
    assert skill["id"] not in [str(hit.id) for hit in plain]
    assert skill["id"] in [str(hit.id) for hit in varied]


def test_without_the_models_the_words_must_match(cast, settings, tmp_path):
    settings.TEAMLORE_QA_MODEL = str(tmp_path / "absent")
    new, _ = ledger_decision(cast.bob)
    assert cited(ask(cast.dan, "Where is the Ledger stored?"))[0] == new["id"]
    reply = ask(cast.dan, "Who owns the Ledger?")
    assert not reply["answered"]
    assert "A model is not available" in reply["answer"]


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"question": " "}, 400, "question"),
        ({"question": "why " * 300}, 413, "question"),
        ({"time_zone": "../etc/passwd"}, 400, "time_zone"),
        ({"time_zone": "+25:00"}, 400, "time_zone"),
        ({"scopes": ["project:absent"]}, 404, "project:absent"),
    ],
)
def test_bad_input_is_refused_with_its_cause(cast, fields, status, cause):
    assert cause in cast.ada.post("/ask", {"question": "Why?", **fields}, status=status)["detail"]


def test_the_search_page_answers_above_its_results(cast):
    memory = cast.ada.remember("Abacus is <b>the</b> tax service")
    visitor = Visitor(cast.dan)
    page = visitor.get("/search?q=What+is+Abacus%3F").content.decode()
    answer = page[page.index('aria-label="Answer"') : page.index('class="hit"')]
    assert f'href="/memories/{memory["id"]}"' in answer
    assert "&lt;b&gt;the" in answer
    assert b"Nothing that you can see" in visitor.get("/search?q=Who+is+Zork%3F").content
    assert b'aria-label="Answer"' not in visitor.get("/search?q=Abacus&kind=task").content
