"""Picks the few sentences that say most of what many say. Pure."""

import re
from collections import Counter
from collections.abc import Sequence

from memory.search.terms import terms
from memory.text.served import SERVED_TEXT

LONGEST_SENTENCE = 400
NOT_SPEECH = re.compile(r"```.*?(?:```|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
SENTENCE = re.compile(r"\S[^\n]*?(?:[.!?](?=\s|$)|[。！？]|$)", re.MULTILINE)
CAPITALISED = re.compile(r"(?<=[\w,] )[A-Z][^\W\d_]+\b")
# Any capitalised first word of a sentence may be a name, unless it looks like a verb.
OPENING = re.compile(r"(?:^|(?<=[.!?:] ))(?![^\W\d_]{3,}(?:ed|ing)\b)[^\W\d_]+", re.MULTILINE)


def spans_of(text: str) -> list[tuple[int, int]]:
    """Where its sentences are. Code, quotations and context that Teamlore served are left out."""
    for pattern in (SERVED_TEXT, NOT_SPEECH):
        text = pattern.sub(lambda found: "\n" * len(found[0]), text)
    found = SENTENCE.finditer(text)
    return [one.span() for one in found if len(one[0]) <= LONGEST_SENTENCE]


def words_of(text: str) -> set[str]:
    """Its terms, without numbers, so that routine reports that differ only in numbers are equal."""
    return {term for term in terms(text) if not any(map(str.isdigit, term))}


def names_in(text: str) -> set[str]:
    return words_of(" ".join(CAPITALISED.findall(text)))


def possible_names_in(text: str) -> set[str]:
    openings = [word for word in OPENING.findall(text) if word[0].isupper()]
    return names_in(text) | words_of(" ".join(openings))


def choose(texts: Sequence[str], most: int) -> list[int]:
    """Greedily choose up to `most` texts that cover the most words. Returns their sorted indexes.

    A word weighs more the more texts use it, and a name more still. The later text wins a tie.
    """
    words = [words_of(text) for text in texts]
    uses = Counter(word for found in words for word in found)
    names = set().union(*map(names_in, texts))
    unsaid = {word: count**0.5 * (3 if word in names else 1) for word, count in uses.items()}
    chosen: list[int] = []

    def gain(place: int) -> float:
        added = sum(unsaid.get(word, 0) for word in words[place])
        return added / (len(words[place]) + 4) ** 0.5

    while len(chosen) < most and texts:
        best = max(reversed(range(len(texts))), key=gain)
        if chosen and not gain(best):
            break
        chosen.append(best)
        for word in words[best]:
            unsaid.pop(word, None)
    return sorted(chosen)
