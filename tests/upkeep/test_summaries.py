from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from memory.models import Job
from tests.cast import BILLING, settle
from tests.language_model import Status
from tests.upkeep.helpers import ago, run, summaries_of, write_details

pytestmark = pytest.mark.usefixtures("unreconciled")

RULE = "Never write to the production database."
TWO_TOPICS = [
    ("user", "The checkout page times out when the orders database is busy."),
    ("assistant", "I could shard the orders database to spread the checkout load."),
    ("user", "The slow query on the orders table has no index on the customer column."),
    ("assistant", "An index on the customer column should make that database query fast."),
    ("user", "Something else: the office party needs a caterer with vegan food."),
    ("assistant", "Two caterers near the office offer a vegan buffet for a party."),
    ("user", "Forty guests are coming to the party, and the buffet starts at six."),
    ("assistant", "I will ask the caterer about a buffet dinner for forty guests."),
]
MESSAGES = [{"role": role, "content": content} for role, content in TWO_TOPICS]


def ids(memories):
    return sorted(memory["id"] for memory in memories)


def test_old_details_become_a_summary_of_their_own_sentences_that_links_to_them(cast):
    details = write_details(cast.ada)
    lone = cast.ada.remember("The office plants are watered by the landlord", occurred_at=ago(90))
    preview = run(cast.ada, "summarize", dry_run=True)
    assert len(cast.ada.texts()) == 7
    report = run(cast.ada, "summarize")
    (summary,) = summaries_of(cast.dan, "summary")
    assert report == preview | {"ids": preview["ids"] | {"summaries": [summary["id"]]}}
    assert (
        sorted(summary["provenance"]["derived_from"]) == preview["ids"]["archived"] == ids(details)
    )
    assert set(summary["text"].splitlines()) < {detail["text"] for detail in details}
    assert (summary["author"], summary["authority"]) == ("job:summarize", "inferred")
    assert cast.dan.texts() == sorted([summary["text"], lone["text"]])


def test_a_summary_grows_from_its_sources_and_rules_stay_verbatim_after_twenty_cycles(cast):
    rule = cast.ada.remember(RULE, kind="constraint", occurred_at=ago(400))
    details = write_details(cast.ada)
    for cycle in range(20):
        run(cast.ada, "summarize")
        run(cast.ada, "decay")
        details += write_details(cast.ada, 1, first=10 + cycle)
    run(cast.ada, "summarize")
    (summary,) = summaries_of(cast.ada, "summary")
    assert sorted(summary["provenance"]["derived_from"]) == ids(details)
    assert set(summary["text"].splitlines()) < {detail["text"] for detail in details}
    assert cast.ada.read(rule).items() >= {"text": RULE, "status": "active", "version": 1}.items()


@pytest.mark.parametrize(
    "fields",
    [{"pinned": True}, {"restricted": True}, {"kind": "decision"}, {"verbatim": True},
     {"importance": 0.9}, {"days": 10}],
    ids=str,
)  # fmt: skip
def test_these_are_never_summarised_away(cast, fields):
    write_details(cast.ada, **fields)
    assert run(cast.ada, "summarize")["archived"] == 0


def test_proposals_are_not_summarised(cast):
    write_details(cast.cleo)
    assert run(cast.ada, "summarize")["summaries"] == 0


@pytest.mark.parametrize(
    "wording", ["The contract with {} renews in spring", "{} renews its contract in spring"]
)
def test_a_detail_that_names_what_the_summary_would_not_stays_active(cast, wording):
    names = [f"{start}{end}" for start in ("Ald", "Brix", "Cam") for end in ("gate", "ton", "den")]
    for day, name in enumerate(names):
        cast.ada.remember(wording.format(name), occurred_at=ago(100 + day))
    run(cast.ada, "summarize")
    assert all(name in " ".join(cast.ada.texts()) for name in names)


def test_every_detail_that_a_summary_quotes_is_one_of_its_sources(cast):
    write_details(cast.ada)
    text = "Didn't the nightly backup of the ledger finish in 50 minutes on zorblat?"
    detail = cast.ada.remember(text, occurred_at=ago(99))
    run(cast.ada, "summarize")
    (summary,) = summaries_of(cast.ada, "summary")
    assert text in summary["text"]
    assert detail["id"] in summary["provenance"]["derived_from"]


def test_a_summary_that_grows_is_no_surer_than_its_new_source(cast):
    write_details(cast.ada)
    run(cast.ada, "summarize")
    write_details(cast.ada, 1, first=10, confidence=0.3)
    run(cast.ada, "summarize")
    assert [summary["confidence"] for summary in summaries_of(cast.ada, "summary")] == [0.3]


def test_changing_a_source_withdraws_the_summary_and_brings_the_rest_back(cast):
    first, *rest = write_details(cast.ada)
    run(cast.ada, "summarize")
    cast.ada.patch(f"/memories/{first['id']}", {"version": 2, "restricted": True})
    assert cast.dan.texts() == sorted(detail["text"] for detail in rest)
    run(cast.ada, "summarize")
    assert sorted(summaries_of(cast.dan, "summary")[0]["provenance"]["derived_from"]) == ids(rest)


def test_each_day_has_one_recap_which_never_keeps_a_superseded_value(cast):
    noon = (timezone.now() - timedelta(days=2)).replace(hour=12)
    that_day = {"occurred_at": noon.isoformat()}
    cast.ada.remember("The launch is in May", key="launch", **that_day)
    cast.ada.remember("We chose Postgres", kind="decision", **that_day)
    cast.ada.remember("The offer is 40 thousand", restricted=True, **that_day)
    run(cast.ada, "summarize")
    cast.ada.remember("Refunds take three days", **that_day)
    run(cast.ada, "summarize")
    assert run(cast.ada, "summarize")["recaps"] == 0
    (recap,) = summaries_of(cast.dan, "recap")
    assert recap["provenance"]["day"] == noon.date().isoformat()
    assert recap["text"].splitlines()[0] == "We chose Postgres"
    assert len(recap["text"].splitlines()) == 3
    assert "Refunds take" in cast.dan.post("/context", {"scope": BILLING, "tier": 2})["text"]
    cast.ada.remember("The launch is in June", key="launch")
    assert "May" not in str(cast.dan.texts())
    run(cast.ada, "summarize")
    assert len(summaries_of(cast.dan, "recap")[0]["text"].splitlines()) == 2


def test_a_conversation_is_cut_into_one_episode_for_each_topic_once(cast):
    served = "<teamlore-context>\nThe vault code is kept in the drawer.\n</teamlore-context>"
    cast.bob.say("day", served, *MESSAGES, shared=True, extract=False)
    for _ in range(2):
        run(cast.ada, "summarize")
    party, database = summaries_of(cast.dan, "episode")
    assert database["text"].splitlines() == [TWO_TOPICS[0][1], TWO_TOPICS[2][1]]
    assert party["text"].splitlines() == [TWO_TOPICS[4][1], TWO_TOPICS[6][1]]
    assert len(party["provenance"]["messages"]) == 4


def test_the_schedule_waits_for_a_conversation_to_go_quiet(cast):
    cast.bob.say("day", *MESSAGES, extract=False)
    for hours, episodes in ((0, 0), (2, 2)):
        with time_machine.travel(timezone.now() + timedelta(hours=hours)):
            Job.objects.create(name="summarize", scope=cast.billing)
            settle()
            assert len(summaries_of(cast.bob, "episode")) == episodes


def test_a_private_conversations_episodes_have_exactly_its_readers(cast):
    roleless = cast.agent("roleless", cast.bob, for_me=True)
    on_its_own = cast.bob.with_token(agent=cast.helper.actor.principal.slug)
    everyone = [cast.ada, cast.bob, cast.dan, cast.triage, cast.helper, roleless, on_its_own]
    for speaker in (cast.helper, cast.triage):
        speaker.say("day", *MESSAGES, extract=False)
    assert run(cast.ada, "summarize")["conversations"] == 1

    def counts(caller):
        found = caller.post("/recall", {"query": "party buffet", "kinds": ["episode"]})["results"]
        episodes = [caller.read(episode) for episode in summaries_of(caller, "episode")]
        assert {one["id"] for one in found} <= set(ids(episodes))
        return len(caller.get("/conversations")["results"]), len(episodes)

    assert [counts(caller) for caller in everyone] == [
        *((1, 2), (1, 2), (0, 0), (1, 2), (1, 2), (0, 0), (0, 0))
    ]
    assert summaries_of(cast.dan, "recap") == []
    (bobs,) = cast.ada.get(f"/grants?scope={BILLING}&principal=person:bob")["results"]
    cast.ada.delete(f"/grants/{bobs['id']}")
    assert counts(cast.bob) == counts(cast.helper) == (0, 0)


def test_repeated_choices_give_one_private_preference_that_cites_them_all(cast):
    def choose(service):
        return cast.bob.remember(f"Chose pytest to test the {service} service", kind="decision")

    choices = [choose(service) for service in ("ledger", "invoice", "refund")]
    cast.bob.remember("Chose blue for the logo", kind="decision")
    cast.ada.remember("Chose pytest to test the tax service", kind="decision")
    run(cast.ada, "summarize")
    choices.append(choose("payout"))
    run(cast.ada, "summarize")
    (profile,) = summaries_of(cast.helper, "profile")
    assert (profile["kind"], profile["acting_for"]) == ("preference", "person:bob")
    assert sorted(profile["provenance"]["derived_from"]) == ids(choices)
    assert "pytest" in profile["text"]
    assert summaries_of(cast.ada, "profile") == []


def test_with_a_model_a_summary_is_prose_that_cites_its_sources(cast, language_model):
    prose = "Ledger backups ran every night."
    language_model.script({"sentences": [{"sources": [1, 2], "text": prose}]})
    details = write_details(cast.ada)
    write_details(cast.ada, first=20, restricted=True)
    run(cast.ada, "summarize")
    (summary,) = summaries_of(cast.dan, "summary")
    assert (summary["text"], summary["provenance"]["summarizer"]) == (prose, "llm:stand-in")
    assert summary["provenance"]["cites"] == [[details[-1]["id"], details[-2]["id"]]]
    assert "in 60 minutes" not in language_model.heard


def test_a_failing_model_gives_way_to_original_sentences_and_the_report_says_so(
    cast, language_model
):
    language_model.script(Status(400))
    write_details(cast.ada)
    assert run(cast.ada, "summarize")["notices"]
    assert summaries_of(cast.dan, "summary")[0]["provenance"]["summarizer"] == "local"
