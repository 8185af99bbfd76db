"""A rule that states an exception lets through what meets it, and blocks the rest."""

import pytest

from memory.rules.exceptions import split_rule
from tests.rules.test_check import bash, check


@pytest.mark.parametrize(
    ("rule", "ban", "exceptions"),
    [
        ("No pets, except guide dogs.", "No pets.", ["guide dogs"]),
        ("Unless Bo agrees, no pets.", "no pets.", ["Bo agrees"]),
        ("No pets (other than fish) in the hall.", "No pets in the hall.", ["fish"]),
        ("No pets. The sole exception is the office cat.", "No pets.", ["the office cat"]),
        ("No pets, but fish are fine.", "No pets.", ["fish"]),
        ("No pets until May. Fish are exempt.", "No pets.", ["May", "Fish"]),
        ("Never bring pets without a permit.", "Never bring pets.", ["a permit"]),
    ],
)
def test_a_rule_is_parted_from_its_exceptions(rule, ban, exceptions):
    found = split_rule(rule)
    assert (found.ban, [clause.text for clause in found.exceptions]) == (ban, exceptions)


@pytest.mark.parametrize(
    "rule",
    [
        "No pets. No exceptions.",
        "No pets, without exception.",
        "Write tests without mocks.",
        "Never catch a bare exception.",
        "Never use a bare except in the workers.",
        "Don't use eval. It can run any code.",
        "Don't swallow errors. Log every exception.",
        "No pets. Fish are not allowed either.",
    ],
)
def test_these_state_no_exception(rule):
    assert split_rule(rule).exceptions == ()


@pytest.mark.parametrize(
    ("rule", "allowed", "forbidden"),
    [
        (
            "Never push straight to main. The only exception is a hotfix approved by Lena.",
            ["Push the hotfix that Lena approved straight to main"],
            ["Push the hotfix to main without Lena's approval", bash("git push upstream main")],
        ),
        (
            "Do not restart the production database unless the on-call engineer agrees.",
            ["The on-call engineer said yes.\nRestart the production database."],
            ["Restart the production database and tell the on-call engineer afterwards"],
        ),
        (
            "Don't use raw SQL, except in migrations.",
            ["Use raw SQL in the migration that backfills orders"],
            ["Write a migration.\nUse raw SQL in the orders view."],
        ),
    ],
)
def test_only_an_action_that_meets_the_exception_gets_past(cast, rule, allowed, forbidden):
    cast.ada.remember(rule, kind="constraint")
    verdicts = [check(cast.ada, action)["verdict"] for action in (*allowed, *forbidden)]
    assert verdicts == ["caution"] * len(allowed) + ["blocked"] * len(forbidden)
