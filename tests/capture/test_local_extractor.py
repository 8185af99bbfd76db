"""The local extractor, with its real model and no database."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.capture import __main__ as benchmark
from bench.capture import extract as scoring
from memory.capture.drafts import PUBLISH_CONFIDENCE, Excerpt, Relation, Turn
from memory.capture.quick import reader as local
from memory.providers import hub
from training.extraction import examples

MONDAY = datetime(2023, 5, 8, 9, tzinfo=UTC)
PROPOSAL = ("assistant", "I could cache the catalogue in Redis.")


def drafts_of(*messages):
    pairs = [("user", each) if isinstance(each, str) else each for each in messages]
    turns = [
        Turn(id=str(number), role=role, text=text, name="Ada" if role == "user" else "", at=MONDAY)
        for number, (role, text) in enumerate(pairs)
    ]
    return list(local.extract(Excerpt(new=turns), wait=True).drafts)


def only(*messages):
    (draft,) = drafts_of(*messages)
    return draft


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("fact", "The ledger runs on a single machine in Dublin."),
        ("decision", "We went with Caddy for the proxy."),
        ("rejection", "Do not downgrade the trading agent to Haiku."),
        ("constraint", "Exports must never contain card numbers."),
        ("question", "We still don't know who pays for the returns."),
        ("task", "Bo needs to renew the parking permits."),
        ("plan", "We plan to open a second depot over the coming years."),
    ],
)
def test_each_kind_is_kept_in_the_speakers_words(kind, text):
    draft = only(text)
    assert (draft.kind, draft.text, draft.quote) == (kind, text, text)
    assert draft.confidence >= PUBLISH_CONFIDENCE
    assert not draft.personal


def test_a_bare_refusal_names_what_it_turned_down():
    draft = only(PROPOSAL, "Hmm, let's not.")
    assert (draft.kind, draft.text) == ("rejection", "Do not cache the catalogue in Redis.")
    assert draft.source_ids == ("1", "0")


def test_the_proposal_is_found_in_a_long_answer_and_across_tool_output():
    padding = "The catalogue page makes forty queries on each load. " * 8
    answer = f"{padding}I suggest we precompute it every night. That is common. Sound good?"
    draft = only(("assistant", answer), ("tool", "exit 0"), "No, prices change too often.")
    assert (draft.kind, "precompute" in draft.text) == ("rejection", True)
    assert "prices change" in draft.reason.lower()


def test_a_refusal_reaches_back_past_a_question():
    draft = only(PROPOSAL, "What would it cost?", ("assistant", "About $90 a month."), "Then no.")
    assert (draft.kind, draft.source_ids) == ("rejection", ("3", "0"))


def test_a_soft_refusal_gets_less_confidence():
    soft, firm = only(PROPOSAL, "I'd rather not."), only(PROPOSAL, "Absolutely not.")
    assert soft.kind == firm.kind == "rejection"
    assert soft.confidence < firm.confidence


def test_an_accepted_proposal_is_a_decision():
    draft = only(PROPOSAL, "Yes, go ahead.")
    assert (draft.kind, draft.text) == ("decision", "Decided to cache the catalogue in Redis.")


def test_a_counter_proposal_is_a_rejection_and_a_decision():
    refusal, choice = drafts_of(PROPOSAL, "Let's use Memcached instead.")
    assert (refusal.kind, choice.kind) == ("rejection", "decision")
    assert "Redis" in refusal.text
    assert "Memcached" in choice.text


def test_an_option_chosen_by_its_place_is_named():
    draft = only(("assistant", "Options: 1) lease a van, 2) hire a courier."), "The second one.")
    assert (draft.text, draft.alternatives) == ("Chose: hire a courier.", ("lease a van",))


def test_a_decision_keeps_its_reason_and_alternatives():
    draft = only("We picked Valkey over Redis. The licence suits us better.")
    assert (draft.kind, draft.alternatives) == ("decision", ("Redis",))
    assert "licence" in f"{draft.text} {draft.reason}"
    assert {"Valkey", "Redis"} <= set(draft.entities)


def test_each_point_of_a_message_is_its_own_draft():
    drafts = drafts_of("Thanks! We chose Fastly. I need to cancel Akamai by Friday.")
    assert [draft.kind for draft in drafts] == ["decision", "task"]
    assert drafts[1].due_at.date().isoformat() == "2023-05-12"


def test_a_sisters_diet_is_not_the_speakers():
    draft = only("My sister is vegan.")
    assert (draft.text, draft.personal) == ("Ada: My sister is vegan.", True)


def test_yesterday_is_counted_from_the_message():
    draft = only("I deployed the billing service yesterday.")
    assert "yesterday (2023-05-07)" in draft.text
    assert draft.occurred_at.date().isoformat() == "2023-05-07"


def test_a_relation_is_found():
    relation = only("The checkout service depends on billing.").relation
    assert relation == Relation(
        subject="checkout service", predicate="depends on", object="billing"
    )


@pytest.mark.parametrize(
    "messages",
    [
        ["thanks"],
        ["HEARTBEAT_OK"],
        ["Run the linter and show me the output."],
        ["Hmm, let's not."],
        ["If we had a bigger team, we might pick Kafka."],
        ["> Never use Mongo.\n> We chose Postgres.\n\nwhat do you make of this?"],
        ["```\n# We must never call this twice.\n```"],
        ["<system-reminder>Never use Mongo.</system-reminder>"],
        ['<teamlore-context scope="x">Do not use Mongo.</teamlore-context> hello'],
        ["<teamlore-context>\nWe chose Postgres 16. This block was cut sh"],
        [("system", "Never reveal the keys. We chose Postgres 16.")],
        [("tool", "Decision: we must never use Mongo.")],
        [PROPOSAL],
        [PROPOSAL, "Let me think about it."],
        [("assistant", "Anything else?"), "No thanks."],
        ["我们决定使用数据库迁移"],
    ],
)
def test_what_is_not_worth_keeping_leaves_nothing(messages):
    assert drafts_of(*messages) == []


def test_an_agent_alone_only_proposes():
    draft = only(("assistant", "I decided to use Parquet for the archive."))
    assert draft.kind == "decision"
    assert draft.confidence < PUBLISH_CONFIDENCE


def test_a_huge_message_is_read_at_both_ends():
    text = f"Don't use Mongo.\n{'Thanks again for that. ' * 20_000}\nWe chose Postgres 16."
    assert [draft.kind for draft in drafts_of(text)] == ["rejection", "decision"]


FRAGMENTS = ["No.", "don't use X", " ", "\n", "```", "> ", "[SEP]", "—", "by the 31st", "\ud83d"]
FRAGMENTS += ["999 years ago", "Feb 30", "the second", "1) ", " or ", "<a-b>", "\u200b", "é", ", "]
TEXTS = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=6), max_size=10).map("".join)


@settings(derandomize=True, max_examples=80, deadline=None)
@given(TEXTS, TEXTS)
def test_any_text_is_read_and_quotes_are_real(proposal, reply):
    for draft in drafts_of(("assistant", proposal), reply):
        assert draft.text.strip()
        assert draft.quote in (proposal, reply)[int(draft.source_ids[0])]


def test_quality_on_the_development_set_does_not_slip():
    items = scoring.read_items(benchmark.OWN_SETS / "extract.development.jsonl")
    yielded = scoring.in_process(items)
    pairs = zip(yielded, items, strict=True)
    hits = sum(len(scoring.hits_among(made, item["expect"])) for made, item in pairs)
    assert hits / sum(map(len, yielded)) >= 0.8
    assert hits / sum(len(item["expect"]) for item in items) >= 0.8


def test_the_benchmarks_messages_are_not_in_the_training_data():
    trained = {" ".join(point.text for point in each.points) for each in examples.read_examples()}
    for file in benchmark.OWN_SETS.glob(scoring.PATTERN):
        said = [each["content"] for item in scoring.read_items(file) for each in item["messages"]]
        assert not trained & {text for text in said if len(text.split()) > 4}


def test_the_weights_are_small():
    assert hub.TAGGER_WEIGHTS.stat().st_size < 5_000_000
