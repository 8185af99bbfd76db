"""Texts that make a given pattern go over the same characters again and again."""

import functools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from re import _compiler, _parser
from re import _constants as op

ALPHABET = " a\nA1.-_/,\"'<(`*#:\\\té中"
# No class of characters runs through all of this to the end of the text.
MISFIT = "\0! a\n1"
REPEATS = (op.MAX_REPEAT, op.MIN_REPEAT, op.POSSESSIVE_REPEAT)
CHARACTERS = (op.IN, op.ANY, op.NOT_LITERAL, op.LITERAL)
# A repeat with a lower limit than this costs a small constant at each position.
LONG = 1000


@dataclass(frozen=True)
class Attack:
    start: str
    repeated: str
    end: str = ""

    def __call__(self, size: int) -> str:
        # So that quadratic work, the repeats times the length, is the same whatever is repeated.
        repeats = round(size / math.sqrt(len(self.repeated)))
        return self.start + self.repeated * repeats + self.end


def attacks_on(pattern: re.Pattern) -> list[Attack]:
    """For each repeat: run it long and then fail, or reach it anew from every position."""
    found = []
    for lead, body in _repeats(_parser.parse(pattern.pattern, pattern.flags), ""):
        found += [Attack(lead, body), Attack(lead, body, MISFIT), Attack(f"x {lead}", body, MISFIT)]
        found += [Attack("", lead + body), Attack("", f"{lead}{body} ", MISFIT)]
        found += [Attack("", lead, MISFIT)] if lead else []
    return list(dict.fromkeys(found))


def _repeats(items, lead: str) -> Iterator[tuple[str, str]]:
    """Each long repeat's bodies, with a text that leads up to it."""
    for kind, value in items:
        if kind in REPEATS and value[1] >= LONG:
            yield from ((lead, body) for body in _bodies(value[2]) if body)
        for inner in _inside(kind, value):
            yield from _repeats(inner, lead)
        lead += _sample([(kind, value)])


def _bodies(items) -> Iterator[str]:
    yield _sample(items)
    yield _sample(items, least=1)
    for at, (kind, value) in enumerate(items):
        if kind in CHARACTERS:
            choices = _characters(kind, value)
        else:
            choices = [body for inner in _inside(kind, value) for body in _bodies(inner)]
        before, after = _sample(items[:at]), _sample(items[at + 1 :])
        yield from (before + choice + after for choice in choices)


def _inside(kind, value) -> list:
    if kind in (*REPEATS, op.SUBPATTERN, op.ASSERT, op.ASSERT_NOT):
        return [value[-1]]
    if kind is op.GROUPREF_EXISTS:
        return [branch for branch in value[1:] if branch]
    return value[1] if kind is op.BRANCH else [value] if kind is op.ATOMIC_GROUP else []


def _sample(items, least: int = 0) -> str:
    """A short text that these items match, lookarounds aside."""
    text = ""
    for kind, value in items:
        if kind in CHARACTERS:
            choices = _characters(kind, value)
            text += "a" if "a" in choices else choices[:1]
        elif kind in REPEATS:
            text += _sample(value[2], least) * max(value[0], least)
        elif kind not in (op.ASSERT, op.ASSERT_NOT) and (inner := _inside(kind, value)):
            text += _sample(inner[0], least)
    return text


def _characters(kind, value) -> str:
    return (
        chr(value)
        if kind is op.LITERAL
        else _members(kind, tuple(value) if kind is op.IN else value)
    )


@functools.cache
def _members(kind, value) -> str:
    state = _parser.State()
    state.flags = re.UNICODE
    matcher = _compiler.compile(_parser.SubPattern(state, [(kind, value)]))
    named = [
        item if sort is op.LITERAL else item[0]
        for sort, item in (value if kind is op.IN else ())
        if sort in (op.LITERAL, op.RANGE)
    ]
    return "".join(filter(matcher.match, dict.fromkeys(ALPHABET + "".join(map(chr, named[:4])))))
