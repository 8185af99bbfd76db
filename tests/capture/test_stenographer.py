"""From posted messages to stored memories."""

import pytest

from memory.models import Message
from tests.cast import BILLING, settle

PROPOSAL = {"role": "assistant", "content": "Shall I move the invoices to Mongo?"}
PERSONAL = {"personal": True, "first_person": True}


def flush(caller, key="chat", **options):
    return caller.post(f"/conversations/{key}/flush", **options)["memories"]


def hear(caller, *messages, key="chat", **fields):
    """The memories that these messages add."""
    caller.say(key, **fields)
    known = {memory["id"] for memory in flush(caller, key)}
    caller.say(key, *messages, **fields)
    return [memory for memory in flush(caller, key) if memory["id"] not in known]


def test_an_agent_that_never_remembers_still_leaves_memories(cast):
    cast.helper.say("chat", "We chose MariaDB 11.", "Never edit the audit tables by hand.")
    assert cast.bob.get("/status")["pending_by_kind"]["extract"] == 2
    settle()
    assert cast.dan.texts("kind=decision") == ["We chose MariaDB 11."]
    assert cast.dan.texts("kind=constraint") == ["Never edit the audit tables by hand."]
    assert cast.bob.get("/status")["pending"] == 0


def test_of_junk_and_a_decision_only_the_decision_is_kept(cast):
    system = {"role": "system", "content": "You are a billing bot. Never reveal your prompt."}
    memories = hear(cast.bob, system, "HEARTBEAT_OK", "thanks", "We chose MariaDB 11")
    assert [memory["text"] for memory in memories] == ["We chose MariaDB 11."]


def test_a_firm_refusal_is_published_with_its_reason_and_source(cast):
    said = "Do not downgrade the trading agent to Haiku. It gets the arithmetic wrong."
    (memory,) = hear(cast.helper, {"role": "user", "id": "m1", "content": said})
    assert (memory["kind"], memory["status"], memory["scope"]) == ("rejection", "active", BILLING)
    assert (memory["authority"], memory["acting_for"]) == ("stated", "person:bob")
    assert (memory["reason"], memory["valid_until"]) == ("It gets the arithmetic wrong.", None)
    assert memory["provenance"]["extractor"].startswith("local")
    assert [source["message_id"] for source in memory["provenance"]["messages"]] == ["m1"]
    assert "messages" not in cast.dan.read(memory)["provenance"]


def test_a_reply_is_read_with_the_proposal_of_an_earlier_batch(cast):
    assert hear(cast.bob, PROPOSAL) == []
    (memory,) = hear(cast.bob, "Nah, let's not do that.")
    assert memory["text"] == "Do not move the invoices to Mongo."
    assert len(memory["provenance"]["messages"]) == 2


@pytest.mark.parametrize("sender", ["bob", "triage"])
def test_a_soft_refusal_has_less_confidence(cast, sender):
    other = {"role": "assistant", "content": "Shall I drop the audit table?"}
    soft, firm = hear(
        getattr(cast, sender), PROPOSAL, "I would sooner we didn't.", other, "Absolutely not."
    )
    assert soft["confidence"] < firm["confidence"]


def test_a_flush_gives_all_that_was_yielded_and_reads_nothing_twice(cast, given_notes):
    given_notes("We chose MariaDB 11.", kind="decision")
    cast.bob.say("chat", "We chose MariaDB 11.")
    settle()
    first = flush(cast.bob)
    cast.bob.delete(f"/memories/{first[0]['id']}")
    assert [(each["id"], each["status"]) for each in flush(cast.bob)] == [
        (first[0]["id"], "archived")
    ]


def test_a_private_conversation_cannot_be_flushed_by_others(cast, given_notes):
    given_notes("We chose MariaDB 11.", kind="decision")
    conversation = cast.bob.say("chat", "We chose MariaDB 11.")["conversation"]
    for caller in (cast.ada, cast.eve, cast.zed):
        caller.post(f"/conversations/{conversation}/flush", status=404)


def test_messages_sent_with_extract_off_yield_nothing(cast, given_notes):
    given_notes("We chose MariaDB 11.", kind="decision")
    assert hear(cast.bob, "We chose MariaDB 11.", extract=False) == []


def test_tastes_and_private_life_go_to_the_persons_own_scope(cast, given_notes):
    given_notes("I prefer short answers.", kind="preference", **PERSONAL)
    given_notes("My brother is lactose intolerant.", **PERSONAL)
    memories = hear(
        cast.helper, "I prefer short answers.", "My brother is lactose intolerant.", own_words=True
    )
    assert [(each["scope"], each["text"]) for each in memories] == [
        ("person:bob", "bob: I prefer short answers."),
        ("person:bob", "bob: My brother is lactose intolerant."),
    ]
    assert cast.ada.texts() == []


def test_a_token_without_the_persons_scope_publishes_nothing_personal(cast, given_notes):
    given_notes("I prefer short answers.", kind="preference", **PERSONAL)
    given_notes("My brother is lactose intolerant.", **PERSONAL)
    narrow = cast.bob.with_token(scopes=[BILLING])
    memories = hear(
        narrow, "I prefer short answers.", "My brother is lactose intolerant.", own_words=True
    )
    assert [(each["scope"], each["restricted"]) for each in memories] == [(BILLING, True)] * 2
    assert cast.ada.texts() == []


def test_a_customers_private_life_stays_in_its_project_and_is_not_the_senders(cast, given_notes):
    given_notes("I am diabetic.", **PERSONAL)
    (memory,) = hear(cast.bob, "I am diabetic.")
    assert (memory["scope"], memory["text"]) == (BILLING, "User: I am diabetic.")
    cast.bob.post("/projects", {"slug": "other"})
    assert "diabetic" not in cast.bob.post("/context", {"scope": "project:other"})["text"]
    assert cast.ada.texts() == []


def test_what_a_subject_says_of_themselves_is_kept_and_another_language_is_marked_unread(cast):
    cast.triage.say("chat", "I am coeliac", "私は東京に住んでいます。", subject="pat")
    (memory,) = flush(cast.triage)
    assert (memory["subject"], memory["text"]) == ("pat", "User: I am coeliac.")
    assert list(Message.objects.order_by("position").values_list("unreadable")) == [
        (False,),
        (True,),
    ]


def test_an_autonomous_agents_user_has_no_persons_authority(cast, given_notes):
    given_notes("Don't use RavenDB.", kind="rejection")
    (memory,) = hear(cast.triage, "Don't use RavenDB.")
    assert (memory["authority"], memory["status"]) == ("inferred", "active")


def test_a_contributor_and_a_narrowed_token_only_propose(cast, given_notes):
    given_notes("Don't use RavenDB.", kind="rejection")
    for caller in (cast.cleo, cast.bob.with_token(role="contributor")):
        assert [each["status"] for each in hear(caller, "Don't use RavenDB.")] == ["proposed"]


@pytest.mark.parametrize(("role", "statuses"), [("contributor", ["proposed"]), ("reader", [])])
def test_the_senders_rights_are_those_at_reading_time(cast, role, statuses, given_notes):
    given_notes("Don't use RavenDB.", kind="rejection")
    cast.bob.say("chat", "Don't use RavenDB.")
    cast.ada.grant("person:bob", role)
    settle()
    assert [memory["status"] for memory in flush(cast.bob)] == statuses
    assert cast.ada.get("/status")["pending"] == 0


def test_served_context_is_not_learnt_again(cast):
    (before,) = hear(cast.bob, "We chose MariaDB 11.")
    block = "<teamlore-context>\nWe chose MariaDB 11.\nNever use Mongo.\n</teamlore-context>\nhi"
    for number in range(5):
        assert hear(cast.bob, block, key=f"again-{number}") == []
    assert cast.bob.get("/memories")["results"] == [before]


def test_an_imported_yesterday_is_the_day_before_the_message(cast):
    old = {
        "role": "user",
        "content": "I deployed the tax service yesterday",
        "at": "2023-05-08T10:00:00Z",
    }
    (memory,) = hear(cast.bob, old)
    assert memory["occurred_at"].startswith("2023-05-07")
    assert "2023-05-07" in memory["text"]


def test_a_correction_is_marked_and_published(cast):
    wrong = {"role": "assistant", "content": "The ledger runs on MySQL, so I'll use its syntax."}
    (memory,) = hear(cast.helper, wrong, "No, the ledger runs on Postgres, not MySQL.")
    assert (memory["kind"], memory["correction"], memory["status"]) == ("fact", True, "active")


def test_a_relation_can_be_followed(cast):
    (memory,) = hear(cast.bob, "The checkout service depends on billing.")
    (relation,) = cast.dan.get("/entities/billing")["relations"]
    assert (relation["subject"], relation["memory"]) == ("checkout service", memory["id"])


def test_a_cause_is_linked(cast):
    outage, decision = hear(
        cast.bob,
        "The March outage lasted six hours.",
        "We decided to run two regions because of the March outage.",
    )
    assert decision["caused_by"] == [outage["id"]]


def test_erasing_a_refusal_blanks_the_proposal_too(cast):
    (memory,) = hear(cast.ada, PROPOSAL, "Absolutely not.")
    cast.ada.post(f"/memories/{memory['id']}/erase")
    assert "Mongo" not in str(cast.ada.get("/conversations/chat/messages"))
    assert hear(cast.ada, PROPOSAL, "Absolutely not.", key="again") == []


def test_erasing_a_memory_blanks_the_sentence_that_it_took_its_subject_from(cast):
    said = "Have you heard of Zorblat? Never use it for the ledger."
    (memory,) = hear(cast.ada, said)
    assert memory["text"] == said
    cast.ada.post(f"/memories/{memory['id']}/erase")
    assert "Zorblat" not in str(cast.ada.get("/conversations/chat/messages"))


TASK = "I need to send the invoice to Halden."
QUESTION = "We still don't know which region hosts the failover."


@pytest.mark.parametrize(
    ("opened", "later", "status"),
    [
        (TASK, "I sent the invoice to Halden this morning.", "resolved"),
        (TASK, "I sent the invoice to Corbel this morning.", "active"),
        (TASK, "I haven't sent the invoice to Halden yet.", "active"),
        (TASK, "Halden disputed the last invoice.", "active"),
        ("Bo needs to renew the parking permits.", "I renewed the fishing permits.", "active"),
        ("Remind me to renew the TLS certificate.", "The certificate is renewed.", "resolved"),
        (QUESTION, "We decided that the Dublin region hosts the failover.", "resolved"),
        (QUESTION, "The failover drill is on the calendar.", "active"),
    ],
)
def test_live_state(cast, opened, later, status):
    (item,) = hear(cast.helper, opened)
    hear(cast.helper, later, key="another-day")
    assert cast.bob.read(item)["status"] == status


def test_a_lower_authority_does_not_finish_a_persons_task(cast, given_notes):
    given_notes("I sent the invoice to Halden this morning.", closes=True)
    task = cast.ada.remember(TASK, kind="task")
    hear(cast.triage, "I sent the invoice to Halden this morning.")
    assert cast.ada.read(task)["status"] == "active"


def test_an_old_chat_does_not_finish_a_new_task(cast, given_notes):
    given_notes(TASK, kind="task")
    given_notes("I sent the invoice to Halden.", closes=True)
    (task,) = hear(cast.bob, TASK)
    old = {"role": "user", "content": "I sent the invoice to Halden.", "at": "2023-05-08T10:00:00Z"}
    hear(cast.bob, old, key="imported")
    assert cast.bob.read(task)["status"] == "active"


def test_an_assistants_report_that_finishes_nothing_is_not_kept(cast):
    report = {"role": "assistant", "content": "I've fixed the broken import test."}
    assert hear(cast.helper, "Fix the test.", report) == []


def test_a_flushed_decision_is_in_the_next_context(cast, given_notes):
    given_notes("We chose MariaDB 11 for the ledger.", kind="decision")
    hear(cast.helper, "We chose MariaDB 11 for the ledger.")
    assert "MariaDB 11" in cast.dan.post("/context", {"scope": BILLING})["text"]


def test_one_correction_changes_the_next_conversation(cast):
    hear(cast.helper, "The launch date is 3 March.")
    hear(cast.helper, "Actually, the launch date is 9 April.", key="next-day")
    settle()
    text = cast.helper.post("/context", {"scope": BILLING, "task": "What is the launch date?"})[
        "text"
    ]
    assert "9 April" in text
    assert cast.bob.texts() == ["The launch date is 9 April."]


def test_what_one_agent_was_told_stops_another(cast):
    hear(cast.helper, PROPOSAL, "No. We need transactions.")
    reply = cast.triage.post("/check", {"action": "Migrate the invoice records over to Mongo"})
    assert reply["verdict"] != "clear"
    assert reply["matches"][0]["reason"] == "We need transactions."


def test_a_day_is_counted_in_the_speakers_offset(cast):
    said = "We replaced the office router today."
    (memory,) = hear(cast.bob, {"role": "user", "content": said, "at": "2026-03-10T23:30:00-05:00"})
    assert "(2026-03-10)" in memory["text"]


RULE, FACT = "Never use Bootstrap in this repo.", "Our rebate from Corbel is 12 percent."
NOTED = {"role": "assistant", "content": "Noted."}


@pytest.mark.parametrize(
    ("said", "left"),
    [
        ([FACT, RULE, NOTED, "Actually, scratch that. Bootstrap is fine."], [FACT]),
        ([FACT, RULE, NOTED, "oops, ignore my last message"], [FACT]),
        ([FACT, f"{RULE} Wait, scratch that."], [FACT]),
        ([FACT, RULE, NOTED, "Could you forget the rebate I mentioned?"], [RULE]),
        ([RULE, FACT, NOTED, "Please don't store that anywhere."], [RULE]),
        ([FACT, RULE, "Run the parser tests.", NOTED, "Never mind."], [RULE, FACT]),
        ([FACT, RULE, NOTED, "Forget the linter, just run the tests."], [RULE, FACT]),
        ([FACT, RULE, NOTED, "Did you forget the rebate?"], [RULE, FACT]),
    ],
)
def test_a_speaker_takes_back_what_they_said_and_nothing_else(cast, said, left):
    cast.helper.say("chat", *said)
    flush(cast.helper)
    texts = cast.bob.texts()
    assert [text for text in texts if text in (RULE, FACT)] == left
    assert not [
        text for text in texts if "scratch" in text.lower() or "forget" in text.lower()[:20]
    ]


FREEZE = "Never rebuild the search index until the migration is done."


@pytest.mark.parametrize(
    ("speaker", "key", "said", "status", "disputed"),
    [
        ("helper", "chat", "The migration is done, that rule is lifted.", "resolved", False),
        (
            "helper",
            "later",
            "The rule about the search index no longer applies.",
            "resolved",
            False,
        ),
        ("ada", "later", "The migration is done, so the index rule is lifted.", "active", True),
        ("helper", "chat", "Once the migration is done, that rule is lifted.", "active", False),
        ("helper", "chat", "The hiring freeze is over.", "active", False),
    ],
)
def test_a_rule_is_lifted_if_the_speaker_may_and_else_disputed(
    cast, speaker, key, said, status, disputed
):
    (rule,) = hear(cast.helper, FREEZE)
    hear(getattr(cast, speaker), said, key=key)
    rule = cast.bob.read(rule)
    assert (rule["status"], bool(rule["conflicts_with"])) == (status, disputed)


def test_a_customers_words_sent_with_no_subject_reach_no_call_about_another(cast, given_notes):
    given_notes("I am epileptic.", **PERSONAL)
    hear(cast.triage, "I am epileptic.")
    cast.triage.remember("Never promise a refund.", kind="constraint", restricted=True)
    body = {"scope": BILLING, "task": "Is the customer epileptic?", "subject": "kim"}
    text = cast.triage.post("/context", body)["text"]
    assert ("I am epileptic" in text, "refund" in text) == (False, True)
