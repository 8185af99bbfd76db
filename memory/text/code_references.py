"""The files and names in the code that a memory relies on, and which of them are gone."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from lorecore import limits
from memory.kinds import SUMMARY_KINDS, Kind
from memory.models import Memory
from memory.text import files

LONGEST_READ = 10_000
MOST_IN_A_TEXT = 30

_SENTENCE_END = re.compile(r"[.!?](?=\s)|\n")
_CLAUSE_END = re.compile(r";|, (?:but |and )?(?=(?:use|call|import|prefer|always)\b)", re.I)
# What follows one of these is banned, so its absence is what the memory asks for.
_BAN = re.compile(
    r"\b(?:never|not|no|nobody|avoid\w*|stop|without|instead of|rather than|over)\b|n['’]t\b", re.I
)
# Such a clause is as true, or more so, once what it names has gone.
_ABSENCE = re.compile(
    r"\b(?:(?:remov|delet|renam|replac|retir|deprecat|migrat|mov|phas)(?:e|ed|ing|al)"
    r"|drop(?:ped|ping)?|gone|obsolete|formerly|no longer|used to|ban(?:ned)?|forbidden|prohibited"
    r"|off[- ]limits|(?:must|should|may) (?:not|never) be|not allowed)\b",
    re.I,
)
_WORD = re.compile(r"`([^`\n]{1,200})`|[^\s`]++")
_IDENTIFIER = re.compile(r"(?<!\w)[A-Za-z_]\w{3,99}+(?!\w)", re.ASCII)
# Outside backticks a name must look like code. Two capitalised words may be a product: GitHub.
_LOOKS_LIKE_CODE = re.compile(
    r"_*+[A-Za-z0-9]++_\w|[a-z]{2,}+[A-Z][a-z]|(?:[A-Z][a-z0-9]++){3}"
    r"|[A-Z][a-z0-9]++(?:Client|Service|Error|Exception|Handler|Controller|Repository|Factory"
    r"|Provider|Builder|Adapter|Model|View|Store|Config|Job|Worker|Mixin|Serializer)$"
)

# By a reference's hash: for each repository that has had it, whether it still does.
Sightings = Mapping[str, Mapping[str, bool]]


class Reference(NamedTuple):
    kind: Literal["glob", "file", "name"]
    text: str

    @property
    def hash(self) -> str:
        return hashlib.sha256(f"{self.kind} {self.text}".encode()).hexdigest()[:16]


def of_memory(memory: Memory) -> list[Reference]:
    """A rejection's words name what is unwanted, and a summary's only quote other memories."""
    found = [Reference("glob", glob) for glob in memory.paths if not glob.startswith("!")]
    if memory.kind != Kind.REJECTION and memory.kind not in SUMMARY_KINDS:
        cited = dict.fromkeys(_cited(f"{memory.text}\n{memory.body}"[:LONGEST_READ]))
        found += list(cited)[:MOST_IN_A_TEXT]
    return found


def columns(cited: Sequence[Reference], sightings: Sightings) -> dict:
    """A memory's `sightings` and `gone`. Gone is what every repository that had it has lost."""
    seen = {one: sightings[one.hash] for one in cited if sightings.get(one.hash)}
    gone = (one.text for one, places in seen.items() if not any(places.values()))
    return {
        "sightings": {one.hash: places for one, places in seen.items()},
        "gone": list(dict.fromkeys(gone)),
    }


def _cited(text: str) -> Iterator[Reference]:
    for sentence in _SENTENCE_END.split(text):
        for clause in _CLAUSE_END.split(sentence):
            # The words inside backticks are code, so `git stash drop` says nothing of absence.
            prose = _WORD.sub(lambda word: "_" * len(word[0]) if word[1] else word[0], clause)
            if not _ABSENCE.search(prose):
                ban = _BAN.search(prose)
                yield from _in_clause(clause[: ban.start()] if ban else clause)


def _in_clause(clause: str) -> Iterator[Reference]:
    for found in _WORD.finditer(clause):
        is_one_name = bool(found[1]) and " " not in found[1]
        for word in (found[1] or found[0][: limits.PATH]).split():
            if named := files.named_in(word):
                is_local = named[0].form is not files.Form.UNROOTED and "*" not in word
                yield from (Reference("file", file.path) for file in named if is_local)
            elif "/" not in word:
                for name in _IDENTIFIER.findall(word):
                    if is_one_name or f"{name}(" in word or _LOOKS_LIKE_CODE.match(name):
                        yield Reference("name", name)
