"""Groups memories under headings that the team would recognise. Nothing here reads the database.

A heading is the topic that somebody set, the heading that a rule had in its file, a name that
several memories share, a usual area of work, or a noun that several use.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Protocol, TypeVar

from memory.briefings.areas import AREA_OF
from memory.text.common_words import FUNCTION_WORDS, GENERAL_TERMS, is_among
from memory.text.entities import entity_key

MOST_TOPICS = 40
FEWEST_MEMBERS = 2
# A noun is the least sure sign, so it takes more memories.
FEWEST_WITH_A_NOUN = 3
# How well each sort of heading tells what its memories are about.
NAME, AREA, NOUN = 1.5, 1.2, 0.7

_FILE_HEADING = re.compile(r"([A-Z][\w&,/()— -]{2,60}): (?=\S)")
_WORD = re.compile(r"(?<![\w./`-])[^\W\d_][\w-]*(?![\w/`]|\.\w)")
# Such as "the invoices are" and "each driver.", where the word ends its phrase.
_NOUN = re.compile(
    r"\b(?:the|an?|our|each|every|all|their|per) ([^\W\d_]{4,})"
    r"(?=[.,;]|['’]s| (?:is|are|was|were|has|have|must|can|and|or|of|in|for|to|with|on|from)\b)",
    re.IGNORECASE,
)
_FILLER = re.compile(r"(?: (?:and|&))? (?:guidelines|rules|conventions|standards|tips|practices)$")
_SAME = {"tests": "testing", "coding style": "code style", "coding": "code style"}
# These say what sort of statement follows, or suit any subject.
_VAGUE = frozenset(
    """
    anti-pattern case change code critical day decided decision default dos end example fact file
    first general guideline hour idea important instruction last lesson list minute month name next
    number other overview part people person place point problem project proposed question reason
    rejected reminder rest result same second start summary task team thing time tip update user
    value warning way week whole work year
    """.split()  # noqa: SIM905
)


class Statement(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def topic(self) -> str: ...
    @property
    def entities(self) -> Sequence[str]: ...
    @property
    def weight(self) -> float: ...


Member = TypeVar("Member", bound=Statement)


def by_topic(
    statements: Sequence[Member], *, not_topics: Collection[str] = ()
) -> tuple[dict[str, list[Member]], list[Member]]:
    """Each heading with its statements, in the order given, and those that fit under none."""
    nouns = {_key(noun) for one in statements for noun in _NOUN.findall(one.text)}
    excluded = set(map(_key, not_topics))
    fits: dict[str, dict[int, float]] = defaultdict(dict)
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    chosen: dict[int, str] = {}
    in_files = Counter(_key(file_heading(one.text)) for one in statements)
    for place, one in enumerate(statements):
        in_file = file_heading(one.text)
        is_shared = in_files[_key(in_file)] >= FEWEST_MEMBERS and _key(in_file) not in excluded
        if topic := " ".join(one.topic.split()) or (in_file if is_shared else ""):
            chosen[place] = _key(topic)
            spellings[_key(topic)][_capitalised(topic)] += len(statements)
            continue
        for heading, strength in _headings(one, nouns):
            if (key := _key(heading)) not in excluded:
                fits[key][place] = max(fits[key].get(place, 0), strength)
                spellings[key][heading] += 1 if strength == NOUN else 10
    for key in sorted(set(chosen.values()) & fits.keys()):
        chosen |= {place: key for place in fits.pop(key) if place not in chosen}
    for _ in range(MOST_TOPICS):
        fits = _still_open(fits, chosen)
        if not fits:
            break
        key = min(fits, key=lambda key: (-_appeal(fits[key], statements), key))
        chosen |= dict.fromkeys(fits.pop(key), key)
    groups: dict[str, list[Member]] = defaultdict(list)
    for place in sorted(chosen):
        groups[spellings[chosen[place]].most_common(1)[0][0]].append(statements[place])
    return groups, [one for place, one in enumerate(statements) if place not in chosen]


def file_heading(text: str) -> str:
    """The heading that an imported statement begins with, if it names a subject."""
    heading = _FILE_HEADING.match(text)
    return heading[1] if heading and not all(map(_is_vague, heading[1].split())) else ""


def is_same_heading(one: str, other: str) -> bool:
    return _key(one) == _key(other)


def _headings(statement: Statement, nouns: Collection[str]) -> Iterator[tuple[str, float]]:
    yield from ((_capitalised(name), NAME) for name in statement.entities)
    for word in _WORD.findall(statement.text.lower()):
        if word in AREA_OF:
            yield AREA_OF[word], AREA
        elif _key(word) in nouns and not _is_vague(word):
            yield word.capitalize(), NOUN


def _still_open(
    fits: dict[str, dict[int, float]], chosen: Collection[int]
) -> dict[str, dict[int, float]]:
    """The headings that enough of the remaining statements fit."""
    remaining = {}
    for key, members in fits.items():
        free = {place: strength for place, strength in members.items() if place not in chosen}
        is_a_noun = max(free.values(), default=0) <= NOUN
        if len(free) >= (FEWEST_WITH_A_NOUN if is_a_noun else FEWEST_MEMBERS):
            remaining[key] = free
    return remaining


def _appeal(members: dict[int, float], statements: Sequence[Statement]) -> float:
    """Size counts for less than fit, or a word that is everywhere would take everything."""
    weight = sum(statements[place].weight for place in members)
    return weight**0.5 * sum(members.values()) / len(members)


def _is_vague(word: str) -> bool:
    return any(is_among(word, words) for words in (_VAGUE, FUNCTION_WORDS, GENERAL_TERMS))


def _capitalised(name: str) -> str:
    """Not a name from the code, in which case matters."""
    is_words = " " in name and name.replace(" ", "").isalpha()
    return name[0].upper() + name[1:] if is_words or (name.isalpha() and name.islower()) else name


def _key(heading: str) -> str:
    """Equal for "Testing" and "Testing Guidelines", and for a singular and its plural."""
    key = entity_key(heading)
    bare = _FILLER.sub("", key) if " " in key else key
    return _SAME.get(bare, bare).removesuffix("s")
