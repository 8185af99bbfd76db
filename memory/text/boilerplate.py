"""Telling routine statements, which are worded like many others, from those that stand out."""

import re
from collections import Counter
from collections.abc import Sequence

# A run of words that this many texts share is boilerplate.
BOILERPLATE = 5
# A text with this share of it is routine.
ROUTINE_SHARE = 0.3
_WORD = re.compile(r"[^\W\d]+")


def boilerplate_shares(texts: Sequence[str]) -> list[float]:
    """For each text, how much of its wording is boilerplate among these, from 0 to 1."""
    phrases = list(map(_phrases, texts))
    uses = Counter(phrase for some in phrases for phrase in some)
    return [sum(uses[one] >= BOILERPLATE for one in own) / max(len(own), 1) for own in phrases]


def _phrases(text: str) -> set[tuple[str, ...]]:
    """Every run of three words, apart from a heading that a file's rules share."""
    words = _WORD.findall(text.rpartition(": ")[2].lower())
    return set(zip(words, words[1:], words[2:], strict=False))
