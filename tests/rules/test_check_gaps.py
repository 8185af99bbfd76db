"""A check that falls short says so, and one with a lot to read still finds the breach."""

import pytest

from memory.models import Edge, EdgeType
from memory.rules import verdict
from memory.rules.gaps import Gap
from tests.rules.test_check import MONGO, USE_MONGO, bash, check, texts, write


@pytest.fixture
def rule(cast):
    return cast.ada.remember(MONGO, kind="rejection")


def outcome(reply):
    return reply["verdict"], reply["gaps"]


def test_a_whole_check_has_no_gap(cast, rule):
    assert outcome(check(cast.ada, "Water the plants")) == ("clear", [])
    assert outcome(check(cast.ada, USE_MONGO)) == ("blocked", [])


@pytest.mark.parametrize("action", ["把发票迁移到文档数据库", "Wir gießen die Blumen auf dem Dach"])
def test_an_action_in_another_language_is_never_clear(cast, rule, action):
    assert outcome(check(cast.ada, action)) == ("caution", [Gap.FOREIGN_ACTION])


def test_a_rule_in_another_language_is_handed_over_to_be_read(cast, rule):
    foreign = cast.ada.remember("Никогда не поливайте растения.", kind="constraint")
    reply = check(cast.ada, "Water the plants")
    assert outcome(reply) == ("caution", [Gap.FOREIGN_RULE])
    assert texts(reply)[0] == foreign["text"]
    assert outcome(check(cast.ada, bash("git status"))) == ("clear", [])


def test_more_steps_than_are_read_are_never_clear(cast, rule):
    plan = "\n".join(f"Water plant {number}" for number in range(121))
    assert outcome(check(cast.ada, plan)) == ("caution", [Gap.MANY_STEPS])
    assert check(cast.ada, f"{plan}\n{USE_MONGO}")["verdict"] == "blocked"


def test_more_pairs_than_are_judged_are_admitted(cast, rule, monkeypatch):
    monkeypatch.setattr(verdict, "MOST_JUDGED", 1)
    plan = "Keep the invoices out of MongoDB\nRemove MongoDB from the invoice service"
    assert outcome(check(cast.ada, plan)) == ("caution", [Gap.MANY_STEPS])


def test_steps_that_keep_a_rule_do_not_hide_one_that_breaks_it(cast, rule):
    kept = [f"Do not move the {age} invoices to MongoDB" for age in ("old", "new", "paid")]
    reply = check(cast.ada, "\n".join([*kept, USE_MONGO]))
    assert (reply["verdict"], reply["matches"][0]["step"]) == ("blocked", USE_MONGO)


def test_lines_near_one_rule_do_not_hide_a_line_that_breaks_another(cast):
    cast.ada.remember("Name each width constant.", kind="constraint")
    cast.ada.remember("Don't use jQuery.", kind="rejection")
    lines = [f"// name each width constant {number}" for number in range(20)]
    reply = check(cast.ada, write("menu.js", "\n".join([*lines, "import $ from 'jquery';"])))
    assert any("jquery" in match["step"] for match in reply["matches"])


def test_a_pair_that_the_judge_cannot_read_to_its_end_is_admitted(cast, rule):
    numbers = ",".join(str(number * 7) for number in range(70))
    reply = check(cast.ada, f"Keep these invoices out of MongoDB: {numbers}")
    assert outcome(reply) == ("caution", [Gap.CUT_SHORT])


def test_a_command_between_backticks_is_read(cast):
    cast.ada.remember("Never force-push to main.", kind="constraint")
    assert check(cast.ada, "```git push -f origin main```")["verdict"] == "blocked"


def test_a_block_names_what_disputes_its_rule_until_that_is_settled(cast, rule):
    lifted = cast.triage.remember("The ban is lifted.", supersedes=[rule["id"]])

    reply = check(cast.dan, USE_MONGO)

    assert reply["verdict"] == "blocked"
    [conflict] = reply["matches"][0]["conflicts"]
    assert conflict == {name: lifted[name] for name in conflict}
    assert {"text", "author", "url"} <= conflict.keys()
    cast.ada.post(f"/memories/{rule['id']}/settle", {"keep": [rule["id"]]})
    assert check(cast.dan, USE_MONGO)["matches"][0]["conflicts"] == []


def test_a_block_does_not_name_a_dispute_that_the_caller_may_not_read(cast, rule):
    before = check(cast.dan, USE_MONGO)["matches"]
    hidden = cast.bob.remember("The ban is lifted.", restricted=True)
    Edge.objects.create(source_id=hidden["id"], type=EdgeType.CONTRADICTS, target_id=rule["id"])
    assert check(cast.dan, USE_MONGO)["matches"] == before
    assert check(cast.bob, USE_MONGO)["matches"][0]["conflicts"][0]["id"] == hidden["id"]
