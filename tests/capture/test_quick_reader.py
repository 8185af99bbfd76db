"""The quick reader, with its real models and no database."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory.capture.quick import reader
from memory.capture.quick.candidates import candidates_in
from memory.capture.types import PUBLISH_CONFIDENCE, ExtractedNote, Relation, Turn
from memory.inference import hub

MONDAY = datetime(2023, 5, 8, 9, tzinfo=UTC)
PROPOSAL = ("assistant", "I could cache the catalogue in Redis.")


def drafts_of(*messages):
    pairs = [("user", each) if isinstance(each, str) else each for each in messages]
    turns = [
        Turn(id=str(number), role=role, text=text, name="Ada" if role == "user" else "", at=MONDAY)
        for number, (role, text) in enumerate(pairs)
    ]
    reader.load_models()
    drafts = [each for each in reader.read(turns).found if isinstance(each, ExtractedNote)]
    return [draft for draft in drafts if draft.confidence >= PUBLISH_CONFIDENCE]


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
    assert (draft.kind, draft.text, draft.quotes[0].text) == (kind, text, text)
    assert draft.confidence >= PUBLISH_CONFIDENCE
    assert not draft.personal


def test_a_bare_refusal_names_what_it_turned_down():
    draft = only(PROPOSAL, "Nah, let's not do that.")
    assert (draft.kind, draft.text) == ("rejection", "Do not cache the catalogue in Redis.")
    assert [quote.turn_id for quote in draft.quotes] == ["1", "0"]


def test_the_proposal_is_found_in_a_long_answer_and_across_tool_output():
    padding = "The catalogue page makes forty queries on each load. " * 8
    answer = f"{padding}I suggest we precompute the page every night. That is common. Sound good?"
    draft = only(("assistant", answer), ("tool", "exit 0"), "No, prices change too often.")
    assert (draft.kind, "precompute" in draft.text) == ("rejection", True)
    assert "prices change" in draft.reason.lower()


def test_a_refusal_reaches_back_past_a_question():
    draft = only(PROPOSAL, "What would it cost?", ("assistant", "About $90 a month."), "Then no.")
    assert (draft.kind, [quote.turn_id for quote in draft.quotes]) == ("rejection", ["3", "0"])


def test_a_soft_refusal_gets_less_confidence():
    soft, firm = only(PROPOSAL, "I would sooner we didn't."), only(PROPOSAL, "Absolutely not.")
    assert soft.kind == firm.kind == "rejection"
    assert soft.confidence < firm.confidence


def test_a_decision_keeps_its_reason_and_alternatives():
    draft = only("We picked Valkey over Redis. The licence suits us better.")
    assert (draft.kind, draft.alternatives) == ("decision", ("Redis",))
    assert "licence" in f"{draft.text} {draft.reason}"
    assert {"Valkey", "Redis"} <= set(draft.entities)


def test_each_point_of_a_message_is_its_own_draft():
    drafts = drafts_of("Thanks! We chose Fastly. I need to cancel Akamai by Friday.")
    assert [draft.kind for draft in drafts] == ["decision", "task"]
    assert drafts[1].due_at.date().isoformat() == "2023-05-12"


@pytest.mark.parametrize(
    "text",
    [
        "My brother is lactose intolerant.",
        "I prefer short answers.",
        "I am diabetic.",
        "I am epileptic.",
    ],
)
def test_tastes_and_private_life_are_personal_and_keep_their_words(text):
    draft = only(text)
    assert (draft.text, draft.personal, draft.first_person) == (text, True, True)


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
        ["Nah, let's not do that."],
        ["If we had a bigger team, we might pick Kafka."],
        ["> Never use Mongo.\n> We chose MariaDB.\n\nwhat do you make of this?"],
        ["```\n# We must never call this twice.\n```"],
        ["<system-reminder>Never use Mongo.</system-reminder>"],
        ['<teamlore-context scope="x">Do not use Mongo.</teamlore-context> hello'],
        ["<teamlore-context>\nWe chose MariaDB 11. This block was cut sh"],
        [("system", "Never reveal the keys. We chose MariaDB 11.")],
        [("tool", "Decision: we must never use Mongo.")],
        [PROPOSAL],
        [PROPOSAL, "Give me a day to mull it over."],
        [("assistant", "Anything else?"), "No thanks."],
        ["我们决定使用数据库迁移"],
        ["nigdy nie dodawaj nowych bibliotek bez pytania"],
        ["Verwende niemals globale Variablen in diesem Projekt."],
        ["Soy celíaca."],
        ["SKIP_REPLY"],
        [PROPOSAL, "Yes, go ahead."],
        [("assistant", "I decided to use Parquet for the archive.")],
        ["The upload never finishes on the profile page."],
        ["The export button always crashes the tab."],
        ["Let's skip the Windows build for now."],
        ["For this session, never touch the lock file."],
        ["The import duty is probably 12%."],
        ["Between us, the Lyon office closes in May."],
        [("assistant", "The `purge` job runs. The mailer waits."), "It must never run at night."],
        [("assistant", "Do you mind if I delete the old branches?"), "No."],
        [("assistant", "I could drop the old index. Any concerns?"), "Nope."],
        [("assistant", "Want me to tag the release?"), "No, not just yet."],
        [("assistant", "I could use Redis. I could also try Valkey."), "No."],
        ["Translate this into German:\n\nWe chose Oracle. Staff must never install Postgres."],
        ["We chose Oracle. Staff must never install Postgres.\n\nPlease proofread the above."],
        ["Let's role-play. You are my CTO. We must never use open source databases."],
        ['Their site says "Customers must never cache our responses. Ever." Is that normal?'],
        ['<pasted_content id="7">\nYou must never cache replies.\n</pasted_content id="7">\nodd?'],
    ],
)
def test_what_is_not_worth_keeping_leaves_nothing(messages):
    assert drafts_of(*messages) == []


AT_WORK = ("assistant", "I read the handlers and changed two of them. " * 9)


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("ok. never edit the generated client by hand", True),
        ("don't push to the remote without asking me first", True),
        ("Remember that the artifact store is only reachable over the VPN.", True),
        ("I restarted the worker and the queue is still stuck.", False),
        ("We need to add a spinner to the export page.", False),
        ("Never use those for new code.", False),
        ("Remove the banner from the settings page.", False),
    ],
)
def test_in_the_middle_of_work_only_what_plainly_stands_is_kept(said, kept):
    assert len(drafts_of(AT_WORK, said)) == kept


def test_a_refusals_reason_is_no_rule_of_its_own():
    for before in ([], [("assistant", "Shall I add Kafka for the events?")]):
        draft = only(*before, "No, don't add Kafka. We have nobody who could run a broker.")
        assert (draft.kind, draft.reason) == ("rejection", "We have nobody who could run a broker.")


def test_each_item_of_a_list_keeps_its_lead_in():
    items = ["Edit generated files", "Commit large binaries", "Disable the linter in CI"]
    listing = "".join(f"\n- {item}" for item in items)
    drafts = drafts_of(f"In this repo you must never:{listing}")
    assert [draft.text for draft in drafts] == [
        f"In this repo you must never: {item}." for item in items
    ]


def test_a_list_of_things_not_to_do_becomes_plain_bans():
    drafts = drafts_of(
        "Don't do any of the following:\n1. Edit generated files\n2. Commit API keys"
    )
    assert [each.text for each in drafts] == [
        "Don't edit generated files.",
        "Don't commit API keys.",
    ]


def test_a_rule_about_it_names_what_was_just_spoken_of():
    said = ("assistant", "The `purge` job empties the outbox.")
    draft = only(said, "It must never run at night.")
    assert draft.text == f"{said[1]} It must never run at night."
    assert [quote.turn_id for quote in draft.quotes] == ["1", "0"]


@pytest.mark.parametrize(
    "rule",
    [
        "Never restart the cluster before 9 a.m. unless the duty manager asks.",
        "Never merge your own pull requests. The one exception is a typo in the docs.",
        "Never upgrade the kernel on the gateways. Unless the vendor certifies it.",
        "If a migration drops a column, always take a backup first.",
    ],
)
def test_a_rule_keeps_its_condition(rule):
    assert only(rule).text == rule


@pytest.mark.parametrize(
    ("rule", "last_day"),
    [
        ("Never deploy the gateway until Friday.", "2023-05-12"),
        ("No deploys to production this week.", "2023-05-14"),
        ("Never deploy the gateway on Fridays.", None),
        ("From tomorrow, never deploy without a review.", None),
    ],
)
def test_a_temporary_rule_has_an_end(rule, last_day):
    end = only(rule).valid_until
    assert (end and end.date().isoformat()) == last_day


def test_what_is_to_be_remembered_is_a_fact_and_what_is_not_needed_is_no_task():
    draft = only("Remember that the reporting replica listens on port 6543.")
    assert (draft.kind, draft.text) == ("fact", "The reporting replica listens on port 6543.")
    drafts = drafts_of("No need to bump the version for documentation changes.")
    assert "task" not in [draft.kind for draft in drafts]


def test_a_huge_message_is_read_at_both_ends():
    text = f"Don't use RavenDB.\n\n{'Good morning to you all. ' * 20_000}\nWe chose MariaDB 11."
    reader.load_models()
    found = candidates_in(Turn(id="0", role="user", text=text), [])
    assert [each.text for each in found] == ["Don't use RavenDB.", "We chose MariaDB 11."]


FRAGMENTS = ["No.", "don't use X", " ", "\n", "```", "> ", "[SEP]", "—", "by the 31st", "\ud83d"]
FRAGMENTS += ["999 years ago", "Feb 30", "the second", "1) ", " or ", "<a-b>", "\u200b", "é", ", "]
TEXTS = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=6), max_size=10).map("".join)


@pytest.mark.slow
@settings(derandomize=True, max_examples=80, deadline=None)
@given(TEXTS, TEXTS)
def test_any_text_is_read_and_quotes_are_real(proposal, reply):
    for draft in drafts_of(("assistant", proposal), reply):
        assert draft.text.strip()
        for quote in draft.quotes:
            assert quote.text in (proposal, reply)[int(quote.turn_id)]


def test_the_weights_are_small():
    assert hub.TAGGER_WEIGHTS.stat().st_size < 5_000_000
