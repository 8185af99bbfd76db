"""Compares texts that differ only in case or spacing. `-D` is not `-d`, and `Mb` is not `MB`."""

import re
from collections.abc import Iterator

from memory.text.normalising import normalised

PUNCTUATION = "\"'“”‘’()[],;:!?.。"
PLAIN_WORD = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*")
LONGEST_UNIT = 4
NO_UNITS = re.compile(r"[ap]m|utc|is|are|was|and|or|of|on|in|at|to|for|by|the|from|with|per|days?")


def is_repeat(first: str, second: str) -> bool:
    """Spacing, a final stop, a sentence's first capital and typing all in one case are ignored."""
    ours, theirs = _words(first), _words(second)
    if not _have_same_letters(ours, theirs):
        return False
    if _indents(first) != _indents(second) and first.count("\n") == second.count("\n"):
        return False
    places = list(_differences(ours, theirs))
    if any(_is_code(ours, place) for place in places):
        return False
    is_typed_in_one_case = any(
        text.isupper() or (0 in places and text.islower()) for text in (first, second)
    )
    return is_typed_in_one_case or all(
        ours[place][1:] == theirs[place][1:] and (not place or ours[place - 1][-1] in ".!?")
        for place in places
    )


def differ_only_in_case(first: str, second: str) -> bool:
    """Whether they differ only in case or indentation, which may matter but models ignore."""
    return _have_same_letters(_words(first), _words(second)) and not is_repeat(first, second)


def differ_in_code(first: str, second: str) -> bool:
    """Whether a difference of case falls in a flag, a unit or an identifier."""
    ours, theirs = _words(first), _words(second)
    return any(
        _is_code(ours, place) or ours[place][1:] != theirs[place][1:]
        for place in _differences(ours, theirs)
    )


def _have_same_letters(ours: list[str], theirs: list[str]) -> bool:
    return [word.casefold() for word in ours] == [word.casefold() for word in theirs]


def _words(text: str) -> list[str]:
    words = normalised("NFC", text).split()
    # The dots of `cd ..` end no sentence.
    if words and (bare := words[-1].rstrip(".。")):
        words[-1] = bare
    return words


def _indents(text: str) -> list[str]:
    return [line[: len(line) - len(line.lstrip())] for line in text.split("\n")[1:] if line.strip()]


def _differences(ours: list[str], theirs: list[str]) -> Iterator[int]:
    return (place for place, word in enumerate(ours) if word != theirs[place])


def _is_code(words: list[str], place: int) -> bool:
    word = words[place].strip(PUNCTUATION)
    is_unit = place > 0 and words[place - 1][-1].isdigit() and len(word) <= LONGEST_UNIT
    return not PLAIN_WORD.fullmatch(word) or (is_unit and not NO_UNITS.fullmatch(word.lower()))
