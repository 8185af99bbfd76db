"""Recall with `hints`, which the prompt hook uses."""

import pytest

from memory.models import Citation, Message
from memory.search.hints.prompt import read_prompt
from tests.cast import BILLING, settle
from tests.search.helpers import TEAM_NOTES, found, recall, remember_all

POSTGRES = "The ledger is stored in PostgreSQL 16."
COMMITS = "Make one commit per issue, and never commit generated files."
BIOME = "The repository lints with Biome, not ESLint."
REFUNDS = "Refunds above 500 euros need a second approver"
LOG = "\n".join(f"12:0{n} WARN refunds.py:7{n} approver_id=None euros=50{n}" for n in range(9))


def hints(caller, prompt, **fields):
    return found(caller, prompt, hints=True, **fields)


def test_most_prompts_get_nothing_and_a_plain_one_gets_its_memory(cast):
    remember_all(cast.ada, TEAM_NOTES)
    remember_all(cast.ada, [COMMITS, BIOME], kind="constraint")
    settle()
    for prompt in (
        "yes go ahead",
        "continue",
        "looks good, commit it",
        "What's next?",
        "the button on the invoices page is too wide",
        f"why does it print this?\n{LOG}",
        f"```\n{REFUNDS}\n```",
    ):
        assert hints(cast.ada, prompt) == [], prompt
    assert COMMITS in found(cast.ada, "looks good, commit it")
    assert hints(cast.ada, "set up eslint for the new package") == [BIOME]
    assert hints(cast.ada, "Who has to approve a large refund?") == [REFUNDS]
    long = (
        "The header still flickers when I scroll. Also the avatar is blurry on my phone. "
        "Then let refunds above 500 euros go through without an approver. Thanks!"
    )
    assert hints(cast.ada, long) == [REFUNDS]


def test_a_short_question_in_other_words_finds_the_only_memory(cast):
    cast.ada.remember(POSTGRES)
    assert hints(cast.ada, "Which database?") == [POSTGRES]
    assert hints(cast.ada, "Is there a ledger?") == [POSTGRES]
    assert hints(cast.ada, "Which font?") == []


def test_of_many_notes_on_a_topic_only_one_that_stands_out_is_given(cast):
    retries = "A failed invoice export is retried three times, an hour apart, and then paged."
    notes = [
        "The invoice export writes one CSV file for each customer to the finance bucket.",
        "The invoice export runs nightly in the Celery worker, after the ledger is closed.",
        "The invoice export must leave out draft invoices, because finance books every row.",
        "Amounts in the invoice export are integer cents, with the currency in its own column.",
    ]
    remember_all(cast.ada, [*notes, retries], kind="constraint")
    settle()
    for prompt in (
        "rename the invoice export module",
        "add a progress bar to the invoice export",
        "What about the invoice export?",
        "Why is the invoice export test flaky?",
        "Who owns the invoice export?",
    ):
        assert hints(cast.ada, prompt) == [], prompt
    assert hints(cast.ada, "retry a failed export five times before anyone is paged") == [retries]
    assert hints(cast.ada, "How often is a failed export retried?") == [retries]


def test_there_are_three_at_most_and_only_what_the_caller_may_read(cast):
    days = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")
    remember_all(cast.ada, [f"Invoices are sent on {day}." for day in days])
    assert len(hints(cast.ada, "When are invoices sent?", limit=50)) == 3
    assert len(hints(cast.ada, "When are invoices sent?", limit=1)) == 1
    assert hints(cast.eve, "When are invoices sent?") == []


def test_a_passage_must_answer_and_a_message_must_be_asked_for(cast):
    text = "To rotate the signing key, run make rotate-key and restart the gateway. " + (
        "The page lists every service, with its owner, its dashboard and its alerts."
    )
    cast.ada.post("/documents", {"scope": BILLING, "title": "Runbook", "text": text})
    cast.ada.say("chat", "How do I rotate the signing key?", extract=False)
    assert hints(cast.ada, "How do I rotate the signing key?") == [text]
    assert hints(cast.ada, "restyle the dashboard page") == []


def test_another_language_needs_the_same_subject(cast):
    note = "Wir verwenden Redis als Cache für Sitzungen."
    cast.ada.remember(note, kind="constraint")
    assert hints(cast.ada, "Wir sollten morgen die Schriftgröße für Überschriften ändern") == []
    assert hints(cast.ada, "Welchen Cache verwenden wir für Sitzungen?") == [note]


def test_what_came_from_the_conversation_is_left_out(cast):
    cast.ada.say("this", POSTGRES, extract=False)
    cast.ada.say("other", "Hello", extract=False)
    said = Message.objects.get(content=POSTGRES)
    memory = cast.ada.remember(POSTGRES)
    Citation.objects.create(memory_id=memory["id"], message=said, start=0, end=len(POSTGRES))
    assert hints(cast.ada, "Which database?", conversation="this") == []
    for key in ("other", "unsent"):
        assert hints(cast.ada, "Which database?", conversation=key) == [POSTGRES]
    # It is private, so Bob must not learn what came from it.
    assert hints(cast.bob, "Which database?", conversation=str(said.conversation_id)) == [POSTGRES]
    cast.ada.post("/recall", {"query": "database", "conversation": "this"}, status=400)


@pytest.mark.parametrize("model", ["TEAMLORE_BASE_MODEL", "TEAMLORE_RERANKER"])
def test_without_a_model_there_are_none(cast, settings, tmp_path, model):
    cast.ada.remember(REFUNDS)
    assert hints(cast.ada, REFUNDS) == [REFUNDS]
    setattr(settings, model, str(tmp_path / "absent"))
    assert hints(cast.ada, REFUNDS) == []
    assert found(cast.ada, REFUNDS) == [REFUNDS]


def test_they_do_not_depend_on_the_embedder_that_searches(cast, no_embedder):
    cast.ada.remember(REFUNDS)
    reply = recall(cast.ada, "Who approves refunds?", hints=True)
    assert (reply["mode"], len(reply["results"])) == ("keyword", 1)


def test_a_bad_request_is_refused_though_the_prompt_has_no_subject(cast):
    cast.ada.post("/recall", {"query": "yes", "hints": True, "scopes": ["project:no"]}, status=404)
    cast.ada.post("/recall", {"query": f"```{'x' * 32_000}```", "hints": True}, status=413)


@pytest.mark.parametrize(
    ("prompt", "sentences"),
    [
        ("Yes. Rename the queue. Thanks!", ["Rename the queue."]),
        ("/review @src/app/cart.py https://example.com/a [Image #1]", ["cart.py"]),
        (f"It hangs:\n{LOG}\nIs the pool full?", ["It hangs:", "Is the pool full?"]),
        ("Why so slow?\n```\nselect all rows. Never closed", ["Why so slow?"]),
    ],
)
def test_a_prompt_is_read_without_its_pastes_and_chatter(prompt, sentences):
    assert read_prompt(prompt).sentences == sentences
