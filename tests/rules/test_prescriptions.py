"""Rules that say what to do, as most in an instruction file do, leave routine work alone."""

import pytest

from memory.rules.actions import steps_of
from memory.rules.prescriptions import needs_breach
from tests.cast import BILLING
from tests.rules.test_check import bash, check, texts

PYTEST = "Testing: Use `uv run pytest` to run the tests"
LINT = "Format with `uv run ruff format .` before committing"


def edit(old, new):
    return {"tool": "Edit", "input": {"file_path": "a.py", "old_string": old, "new_string": new}}


def is_quiet(rule, action):
    return all(needs_breach("constraint", rule, step) for step in steps_of(action))


@pytest.mark.parametrize(
    ("rule", "action"),
    [
        (PYTEST, bash("CI=1 uv run pytest -k refund")),
        (PYTEST, bash("uv add --dev pytest-cov")),
        (LINT, bash("uv run ruff format src")),
        (LINT, bash("uv run ruff check")),
        ("ONLY use uv, NEVER pip", bash("uv lock")),
        ("Never use npm, use pnpm", bash("pnpm test")),
        ("Migrate with `pnpm db:migrate`", bash("pnpm db:migrate")),
        ("Tests use anyio, not asyncio", edit("import asyncio", "import anyio")),
    ],
)
def test_obeying_a_rule_or_working_near_it_is_no_reason_to_show_it(rule, action):
    assert is_quiet(rule, action)


@pytest.mark.parametrize(
    ("rule", "action"),
    [
        (PYTEST, bash("python -m pytest")),
        (LINT, bash("git commit -m Tidy")),
        ("Ask before you run `git push`", bash("git push")),
        ("Run `terraform apply` only on Tuesdays", bash("terraform apply")),
        ("`make release` needs Lena's approval", bash("make release")),
        ("`make release` is deprecated", bash("make release")),
        ("Never run `make seed` on staging", bash("make seed")),
        ("Deploys go through CI", bash("kubectl apply -f web.yaml")),
        ("Tests use anyio, not asyncio", edit("import anyio", "import asyncio")),
        ("Invoices are kept in Postgres", "Keep the invoices in a spreadsheet"),
    ],
)
def test_a_rule_that_may_be_broken_unseen_is_still_shown_when_it_is_near(rule, action):
    assert not is_quiet(rule, action)


def test_a_check_is_clear_for_obedient_commands_and_lists_only_the_rule_at_stake(cast):
    rules = (PYTEST, "Run tools with `uv run`", "Always run `uv sync` after pulling")
    cast.ada.post("/memories", [{"scope": BILLING, "kind": "constraint", "text": t} for t in rules])
    for command in ("uv sync", "uv run pytest -q", "uv run mypy src"):
        assert check(cast.triage, bash(command))["verdict"] == "clear"

    reply = check(cast.triage, bash("pytest tests/ledger"))

    assert (reply["verdict"], texts(reply)) == ("caution", [PYTEST])


def test_a_files_name_does_not_hide_the_breach_of_a_rule_for_that_file(cast):
    cast.ada.remember("Never call the network", kind="constraint", paths=["tests/unit/**"])
    action = "Call the network in tests/unit/test_pay.py"

    reply = check(cast.triage, action)

    assert (reply["verdict"], reply["matches"][0]["step"]) == ("blocked", action)
    assert check(cast.triage, "Call the network in src/pay.py")["verdict"] == "clear"


def test_a_rule_that_itself_says_where_is_held_against_the_whole_sentence(cast):
    cast.ada.remember("No raw SQL, except in migrations", kind="constraint", paths=["app/**"])
    cast.ada.remember("Never call the network", kind="constraint", paths=["app/**"])
    assert check(cast.triage, "Write raw SQL in app/migrations/0002.py")["verdict"] != "blocked"
