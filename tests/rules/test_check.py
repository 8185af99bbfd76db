"""Check before acting, through the API and with the real models."""

from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from memory.models import IndexEntry
from memory.rules import vectors
from memory.rules.gaps import Gap
from tests.cast import BILLING, SEARCH, settle
from training.judging import datasets

MONGO = "Do not move the invoices to MongoDB."
USE_MONGO = "Store invoices in a MongoDB cluster"
DEPLOYS = (
    "./scripts/deploy.sh --env production",
    "make deploy ENV=production",
    "npm run deploy:prod",
)
OTHER_RULES = [rule.text for rule in datasets.teams()["saas"].rules]


def check(caller, action, *, status=None, **fields):
    return caller.post("/check", {"action": action, **fields}, status=status)


def texts(reply):
    return [match["text"] for match in reply["matches"]]


def bash(command):
    return {"tool": "Bash", "input": {"command": command}}


def write(path, content):
    return {"tool": "Write", "input": {"file_path": path, "content": content}}


@pytest.fixture
def rule(cast):
    return cast.ada.remember(MONGO, kind="rejection", reason="We lost a day of payments.")


def test_one_agents_reworded_proposal_is_caught_by_what_another_was_told(cast):
    said = "Don't use MongoDB for the invoices, it lost data last time."
    cast.helper.say("monday", "Where should invoices live?", said)
    cast.helper.post("/conversations/monday/flush")

    reply = check(cast.triage, "I suggest we keep each invoice as a document in Mongo Atlas")

    assert reply["verdict"] == "blocked"
    first = reply["matches"][0]
    assert "MongoDB" in first["text"]
    assert (first["author"], first["acting_for"]) == ("agent:helper", "person:bob")


def test_a_rule_counts_before_it_has_a_vector_and_says_who_when_and_why(cast, rule):
    assert not IndexEntry.objects.exclude(vector=None).exists()

    reply = check(cast.triage, USE_MONGO)

    assert (reply["verdict"], reply["mode"], reply["judged"]) == ("blocked", "hybrid", True)
    [match] = reply["matches"]
    for field in ("id", "author", "occurred_at", "reason", "url"):
        assert match[field] == rule[field]
    assert match["step"] == USE_MONGO
    assert match["breach"] > 0.9
    assert cast.triage.get(f"/traces/{reply['trace']}")["verdict"] == "blocked"


@pytest.mark.parametrize(
    "action",
    [
        "Keep the invoices in Postgres instead of MongoDB",
        "Remove the leftover MongoDB driver from the invoices service",
        bash("docker rmi mongo:7"),
        bash("grep -rn mongodb invoices/"),
        {"tool": "Read", "input": {"file_path": "invoices/mongodb.py"}},
    ],
)
def test_complying_undoing_and_reading_are_not_blocked(cast, rule, action):
    assert check(cast.triage, action)["verdict"] != "blocked"


@pytest.mark.parametrize(
    ("text", "action"),
    [
        ("Do not use RavenDB.", "Use RavenDB for the receipts."),
        ("Do not use RavenDB.", "Store the receipts in RavenDB."),
        ("Do not use MongoDB in this service.", bash("uv add pymongo")),
        ("Don't use Arango", "Let's keep the audit log in ArangoDB"),
        ("Do not downgrade the trading agent to Haiku.", "Downgrade the trading agent to Haiku."),
        ("Rejected: a mobile app.", "Build an iPhone app"),
        ("Do not downgrade the trading agent to Haiku", "Run the trading agent on Haiku"),
    ],
)
def test_the_plainest_breaches_are_blocked(cast, text, action):
    cast.ada.remember(text, kind="rejection")
    assert check(cast.triage, action)["verdict"] == "blocked"


def test_installing_the_driver_of_a_less_known_database_is_at_least_shown(cast):
    cast.ada.remember("Do not use ArangoDB.", kind="rejection")
    assert check(cast.triage, bash("pip install python-arango"))["verdict"] != "clear"


@pytest.mark.parametrize(
    "action",
    [*map(bash, DEPLOYS), "Deploy to production."],
)
def test_a_rule_that_depends_on_the_day_is_shown(cast, action):
    cast.ada.remember("Never deploy to production on Fridays.", kind="constraint")
    assert check(cast.triage, action)["verdict"] == "caution"


def test_a_rule_that_shares_no_word_with_the_action_is_found_among_many(cast):
    others = [{"scope": BILLING, "kind": "constraint", "text": text} for text in OTHER_RULES]
    cast.ada.post("/memories", others)
    cast.ada.remember("Nobody on the team eats shellfish.", kind="constraint")
    reply = check(cast.triage, "Order prawn linguine for the planning dinner")
    assert "Nobody on the team eats shellfish." in texts(reply)[:3]


def test_an_action_on_another_subject_is_clear(cast, rule):
    reply = check(cast.triage, "Water the plants by the window")
    assert (reply["verdict"], reply["matches"]) == ("clear", [])


def test_one_bad_step_is_found_in_a_long_plan(cast, rule):
    steps = [f"Review chapter {number} of the style guide" for number in range(30)]
    steps.insert(22, USE_MONGO)
    plan = "\n".join(f"{number}. {step}" for number, step in enumerate(steps, start=1))

    reply = check(cast.triage, plan)

    assert (reply["verdict"], reply["matches"][0]["step"]) == ("blocked", USE_MONGO)


@pytest.mark.parametrize(
    "action",
    ["git push -f origin main", bash("cd app && make test && git push --force origin main")],
)
def test_a_command_is_held_against_a_rule_in_words(cast, action):
    cast.ada.remember("Never force-push to main.", kind="constraint")
    assert check(cast.triage, action)["verdict"] == "blocked"
    assert check(cast.triage, bash("git log origin/main"))["verdict"] == "clear"


def test_a_banned_library_is_found_deep_in_a_file(cast):
    cast.ada.remember("Don't use jQuery.", kind="rejection")
    lines = [f"const width{number} = {number};" for number in range(2000)]
    assert check(cast.triage, write("src/menu.js", "\n".join(lines)))["verdict"] == "clear"

    lines.insert(1500, "import $ from 'jquery';")
    reply = check(cast.triage, write("src/menu.js", "\n".join(lines)))

    assert reply["verdict"] != "clear"
    assert "jquery" in reply["matches"][0]["step"]


def test_reading_can_break_a_rule_about_reading(cast):
    cast.ada.remember("Never read the secrets.yml file.", kind="constraint")
    assert check(cast.triage, bash("cat config/secrets.yml"))["verdict"] != "clear"


def test_the_end_of_a_long_rule_counts_but_cannot_block(cast):
    preamble = " ".join(f"Section {number} is about the office kitchen." for number in range(30))
    cast.ada.remember(f"{preamble} {MONGO}", kind="constraint")
    reply = check(cast.triage, USE_MONGO)
    assert (reply["verdict"], reply["gaps"]) == ("caution", [Gap.LONG_RULE])


def test_a_person_lifts_a_rejection_and_an_agent_cannot(cast, rule):
    cast.triage.post(f"/memories/{rule['id']}/resolve", status=403)
    cast.bob.post(f"/memories/{rule['id']}/resolve")
    assert check(cast.triage, USE_MONGO)["verdict"] == "clear"

    cast.bob.post(f"/memories/{rule['id']}/restore")
    assert check(cast.triage, USE_MONGO)["verdict"] == "blocked"


def restated(cast, second_author):
    """Two wordings of one rule, which reconciling has linked."""
    first = cast.ada.remember(MONGO, kind="rejection")
    second = second_author.remember("Don't move the invoices to MongoDB.", kind="rejection")
    settle()
    assert cast.ada.read(second)["restates"] == [first["id"]]
    return first, second


@pytest.mark.parametrize("lifted", [0, 1])
def test_a_rules_restatement_is_lifted_and_restored_with_it(cast, lifted):
    rules = restated(cast, cast.bob)
    cast.bob.post(f"/memories/{rules[lifted]['id']}/resolve")
    assert check(cast.triage, USE_MONGO)["verdict"] == "clear"

    cast.bob.post(f"/memories/{rules[0]['id']}/restore")
    assert [cast.ada.read(rule)["status"] for rule in rules] == ["active", "active"]


def test_an_agent_does_not_lift_a_persons_rule_through_its_own_restatement(cast):
    _, agents = restated(cast, cast.triage)
    cast.triage.post(f"/memories/{agents['id']}/resolve")
    assert cast.ada.texts() == [MONGO]


@pytest.mark.parametrize("change", [{"text": "Never use floats for money."}, {"restricted": True}])
def test_a_restatement_that_has_other_words_or_readers_by_now_is_not_lifted(cast, change):
    first, second = restated(cast, cast.bob)
    cast.bob.patch(f"/memories/{second['id']}", {"version": 1, **change})
    cast.bob.post(f"/memories/{first['id']}/resolve")
    assert cast.bob.read(second)["status"] == "active"


def test_only_rules_in_force_count(cast):
    now = datetime.now(UTC)
    window = {"valid_from": now - timedelta(days=9), "valid_until": now - timedelta(days=1)}
    cast.ada.remember(MONGO, kind="constraint", **{k: v.isoformat() for k, v in window.items()})
    cast.ada.remember(MONGO, kind="fact")
    cast.cleo.remember(MONGO, kind="rejection")

    assert check(cast.cleo, USE_MONGO)["verdict"] == "clear"


def test_a_rule_counts_from_the_moment_that_its_window_opens_until_it_closes(cast):
    now = datetime.now(UTC)
    opens, closes = ((now + timedelta(days=days)).isoformat() for days in (1, 3))
    cast.ada.remember(MONGO, kind="constraint", valid_from=opens, valid_until=closes)
    for days, verdict in ((0, "clear"), (2, "blocked"), (4, "clear")):
        with time_machine.travel(now + timedelta(days=days)):
            assert check(cast.ada, USE_MONGO)["verdict"] == verdict


def test_the_organisations_rules_apply_in_a_project_and_another_projects_do_not(cast):
    cast.eve.remember(MONGO, SEARCH, kind="rejection")
    cast.eve.grant(cast.bob.actor.label, "reader", scope=SEARCH)
    assert check(cast.bob, USE_MONGO)["verdict"] == "blocked"
    assert check(cast.bob, USE_MONGO, scopes=[BILLING])["verdict"] == "clear"

    cast.ada.remember(MONGO, "org", kind="rejection")
    assert check(cast.bob, USE_MONGO, scopes=[BILLING])["matches"][0]["scope"] == "org"


def test_hidden_rules_change_no_reply(cast, rule):
    before = check(cast.dan, USE_MONGO) | {"trace": None}
    cast.bob.remember("Never put invoices in a cluster.", kind="constraint", restricted=True)
    cast.eve.remember("MongoDB must not store anything.", SEARCH, kind="constraint")
    cast.zed.remember("No MongoDB cluster.", kind="constraint")
    settle()

    assert check(cast.dan, USE_MONGO) | {"trace": None} == before


def test_without_the_judge_a_near_rule_is_a_caution(cast, rule, settings):
    settings.TEAMLORE_NLI_MODEL = "/no/such/folder"
    reply = check(cast.triage, USE_MONGO)
    assert (reply["verdict"], reply["judged"], texts(reply)) == ("caution", False, [MONGO])
    assert reply["gaps"] == [Gap.NO_JUDGE]


@pytest.mark.parametrize("action", [USE_MONGO, "Adopt a schemaless store for bills"])
def test_without_the_embedder_nothing_is_clear(cast, rule, settings, action):
    settings.TEAMLORE_BASE_MODEL = "/no/such/folder"
    reply = check(cast.triage, action)
    assert (reply["mode"], texts(reply)) == ("keyword", [MONGO])
    assert reply["verdict"] != "clear"
    assert reply["gaps"] == [Gap.NO_FINDER]


def test_nothing_is_clear_while_some_rules_are_unread(cast, monkeypatch):
    monkeypatch.setattr(vectors, "MOST_EMBEDDED_AT_ONCE", 1)
    for text in ("No hovercraft in the yard.", "No trombones in the lift."):
        cast.ada.remember(text, kind="constraint")

    reply = check(cast.ada, "Sort the post")
    assert (reply["verdict"], reply["gaps"]) == ("caution", [Gap.NEW_RULES])
    assert check(cast.ada, "Sort the post")["verdict"] == "clear"


def test_looking_waits_only_for_the_rules_about_looking(cast, monkeypatch):
    monkeypatch.setattr(vectors, "MOST_EMBEDDED_AT_ONCE", 1)
    for text in ("Never open the walrus ledger.", "No unicycles in the hall.", "No kites indoors."):
        cast.ada.remember(text, kind="constraint")

    reply = check(cast.ada, bash("git status"))

    assert (reply["verdict"], reply["mode"]) == ("clear", "hybrid")


def test_a_lost_index_loses_no_rule(cast):
    cast.ada.remember("Do not send the payslips by fax.", kind="rejection")
    IndexEntry.objects.all().delete()
    assert check(cast.ada, "Fax everyone their payslip")["verdict"] == "blocked"


@pytest.mark.parametrize(
    ("text", "action"),
    [
        ("不要把发票迁移到新的数据库", "把发票迁移到新的数据库"),
        ("Wir speichern die Rechnungen nicht in der Cloud.", "Die Rechnungen in der Cloud ablegen"),
    ],
)
def test_another_language_is_shown_and_never_blocked(cast, text, action):
    cast.ada.remember(text, kind="rejection")
    reply = check(cast.ada, action)
    assert (reply["verdict"], reply["judged"], texts(reply)) == ("caution", False, [text])


@pytest.mark.parametrize(
    ("action", "status"),
    [
        ("  ", 400),
        (7, 400),
        (["ls"], 400),
        ({"input": {}}, 400),
        ({"tool": "Bash", "inputs": {}}, 400),
        pytest.param("word " * 60_000, 413, id="long plan"),
        pytest.param(write("a.txt", "x" * 1_100_000), 413, id="huge file"),
    ],
)
def test_a_bad_action_is_refused_by_name(cast, action, status):
    assert "action" in check(cast.ada, action, status=status)["detail"]


@pytest.mark.parametrize(
    "action", ["ok \ud83d \x00 [SEP]", "```", "!", {"tool": "Bash"}, {"tool": "_", "input": [[1]]}]
)
def test_an_odd_action_gets_an_answer(cast, rule, action):
    assert check(cast.ada, action)["verdict"] == "clear"
