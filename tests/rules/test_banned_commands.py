import pytest

from memory.rules.actions import steps_of
from memory.rules.banned_commands import is_banned


def bans(rule, command):
    return any(is_banned(rule, step) for step in steps_of({"tool": "Bash", "input": command}))


@pytest.mark.parametrize(
    ("rule", "command"),
    [
        ("Use only uv, never pip", "pip install pendulum"),
        ("Packages: use uv for everything, NEVER pip.", "cd api && python3 -m pip install -e ."),
        ("Use pnpm (not npm or yarn)", "sudo yarn add left-pad"),
        ("Use uv instead of pip", ".venv/bin/pip3 install pendulum"),
        ("Do not use `npm install <name>`, global installs", "CI=1 npm install left-pad"),
        ("Never run `git push --force`", "git push origin topic --force"),
        ("yarn is banned here; we are a bun shop", "yarn add react"),
        ("Tooling: `npm install` and pip are not allowed.", "npm install"),
    ],
)
def test_a_command_that_a_rule_names_is_banned(rule, command):
    assert bans(rule, command)


@pytest.mark.parametrize(
    ("rule", "command"),
    [
        ("Use only uv, never pip", "uv pip list"),
        ("Use only uv, never pip", "git commit -m 'Drop pip; pip install is slow'"),
        ("Never use pip, use uv", "uv add pendulum"),
        ("Use pnpm, never npm", "pnpm install"),
        ("Do not use `pytest`. Use `uv run pytest`", "uv run pytest -k ledger"),
        ("Never run `git push --force`", "git push --force-with-lease"),
        ("Never run `git push` without asking", "git push"),
        ("Never use pip unless uv is missing", "pip install pendulum"),
        ("In Dockerfiles, never use npm", "npm test"),
        ("Production: never run `rails db:reset`", "rails db:reset"),
        ("Never use npm instead of pnpm", "pnpm install"),
        ("Use `python -m pytest`, not `pytest`", "python -m pytest"),
        ("Use pip3, not pip", "pip3 install pendulum"),
        ("Prefer pnpm instead of npm", "npm test"),
        ("Do not test, and never make", "make lint"),
        ("curl is forbidden in scripts", "curl localhost"),
        ("Publishing with npm is forbidden", "npm test"),
    ],
)
def test_anything_less_plain_is_left_to_the_judge(rule, command):
    assert not bans(rule, command)


def test_check_blocks_a_banned_command_among_similar_rules(cast):
    for text in (
        "Add packages with `uv add`",
        "Python: ONLY use uv, NEVER pip",
        "Pin each package",
    ):
        cast.ada.remember(text, kind="constraint")
    checked = cast.triage.post("/check", {"action": "pip install pendulum"})
    assert (checked["verdict"], checked["matches"][0]["text"][:6]) == ("blocked", "Python")
    assert cast.triage.post("/check", {"action": "uv add pendulum"})["verdict"] != "blocked"


def test_a_sentence_that_uses_a_banned_program_is_blocked_and_one_that_drops_it_is_not(cast):
    cast.ada.remember("Use only uv, never pip", kind="constraint")
    verdicts = {
        "Install requests with pip": "blocked",
        "Install requests with uv": "clear",
    }
    for action, verdict in verdicts.items():
        assert cast.triage.post("/check", {"action": action})["verdict"] == verdict
    assert cast.triage.post("/check", {"action": "Stop using pip"})["verdict"] != "blocked"
