"""What a rule asks for. An instruction file is full of such rules, and routine work is near them.

So being on the subject of "Run the tests with `uv run pytest`" is no reason for a warning, as being
on the subject of "Never deploy on Fridays" is.
"""

import re
from functools import lru_cache

from memory.rules import commands, exceptions
from memory.rules.actions import Step
from memory.rules.banned_commands import CODE, Command, as_command, commands_in, runs
from memory.rules.judge_input import REFUSES
from memory.search.terms import terms

# Whether such a rule is kept depends on something that the action does not show.
CONDITION = re.compile(
    r"\b(?:ask|confirm\w*|reviewed|unless|until|without|(?<!use )only(?! use\b))\b(?![,.;]|$)"
    rf"|{exceptions.CONSENT.pattern}",
    re.IGNORECASE,
)
FORBIDS = re.compile(
    rf"{REFUSES.pattern}|\b(?:off[- ]limits|frozen|prohibited|disallowed|deprecated)\b",
    re.IGNORECASE,
)
ONLY = re.compile(r"(?i)\bonly\b")
BEFORE = re.compile(r"(?i)\bbefore ([^.;]+)")
SENTENCE_END = re.compile(r"[.!;] |, (?=use )")
# The start of the second half of "Use uv, never pip".
CONTRAST = re.compile(
    r"(?:, |\(| [-–] |— ?)(?:and |but )?(?:not|never|no|do not|don['’]t|avoid)\b"
    r"| instead of | rather than ",
    re.IGNORECASE,
)
USED = re.compile(r"(?i)\b(?:use|run|with)(?: only)? ([\w-]{1,30})")
WRITTEN = re.compile(r": (?:add|replace .{0,400}? with) (.*)")


def needs_breach(kind: str, rule: str, step: Step) -> bool:
    """Whether the rule is worth showing only if the judge finds that the step breaks it."""
    if kind == "rejection" or _has_condition(rule):
        return False
    asked, lines = _asked_for(rule), commands_in(step)
    if any(runs(line, command) for line in lines for command in asked) or _writes(step, rule):
        return True
    # Plain `pytest`, where the rule asks for `uv run pytest`. The judge sees no difference.
    wrapped = [command[2:3] for command in asked if command[1:2] in (("run",), ("exec",), ("-m",))]
    if any(runs(line, program) for line in lines for program in wrapped if program):
        return False
    if step.is_prose or _restricts(rule) or commands.is_risky(step.text):
        return False
    # "Run the linter before you commit" is a reminder for a commit, and for nothing else.
    return set(terms(" ".join(BEFORE.findall(rule)))).isdisjoint(terms(step.text))


def _writes(step: Step, rule: str) -> bool:
    """Whether it is an edit that adds the `anyio` of "Use anyio, not asyncio"."""
    written = WRITTEN.search(step.text) if step.files else None
    names = (name for part in _wanted(rule) for name in CODE.findall(part) + USED.findall(part))
    return bool(written and set(terms(written[1])).intersection(terms(" ".join(names))))


@lru_cache(maxsize=4096)
def _has_condition(rule: str) -> bool:
    return bool(CONDITION.search(CODE.sub("code", rule)))


@lru_cache(maxsize=4096)
def _restricts(rule: str) -> bool:
    words = CODE.sub("code", rule)
    return bool(FORBIDS.search(words) or ONLY.search(words))


@lru_cache(maxsize=4096)
def _asked_for(rule: str) -> tuple[Command, ...]:
    names = []
    for part in _wanted(rule):
        plain = commands.PROGRAMS.intersection(USED.findall(CODE.sub("code", part)))
        names += [*CODE.findall(part), *plain - commands.ORDINARY_WORDS]
    return tuple(filter(None, map(as_command, names)))


@lru_cache(maxsize=4096)
def _wanted(rule: str) -> tuple[str, ...]:
    """The parts of the rule that forbid nothing."""
    sentences = SENTENCE_END.split(CODE.sub(_without_stops, rule))
    parts = (CONTRAST.split(sentence)[0] for sentence in sentences)
    return tuple(part for part in parts if not FORBIDS.search(CODE.sub("", part)))


def _without_stops(code: re.Match[str]) -> str:
    """The dot of `ruff check . --fix` ends no sentence, and any other path would do as well."""
    return re.sub(r" \.(?=[ `])", "", code[0])
