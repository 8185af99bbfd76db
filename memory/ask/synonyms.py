"""A small English thesaurus. It tells a paraphrase from a question about something else."""

from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

from memory.search.terms import WORDS, fold, terms

LONGEST_PHRASE = 3

Phrase = tuple[str, ...]


class Swap(NamedTuple):
    # The question's words, and the record's words for the same thing.
    asked: str
    said: str


@cache
def _synonyms() -> dict[Phrase, list[Phrase]]:
    found: dict[Phrase, list[Phrase]] = defaultdict(list)
    for line in Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            group = [_stems(WORDS.findall(entry)) for entry in line.split(",")]
            for phrase in group:
                found[phrase] += [other for other in group if other != phrase]
    return dict(found)


def swaps(question: str, missing: set[str], text: str) -> list[Swap]:
    """For the question's phrases that have one of these terms: a synonym that the text uses."""
    asked = _phrases(question)
    # A word that the question has too is spoken for.
    said = {phrase: words for phrase, words in _phrases(text).items() if phrase not in asked}
    found = []
    for phrase, words in asked.items():
        other = next((said[each] for each in _synonyms().get(phrase, []) if each in said), None)
        other = other or _spelt_out(words, said)
        if other and (explained := missing.intersection(terms(words))):
            found.append(Swap(words, other))
            missing = missing - explained
    return found


def _spelt_out(word: str, said: dict[Phrase, str]) -> str | None:
    """As "data protection officer" spells out DPO."""
    if not (len(word) == LONGEST_PHRASE and word.isupper()):
        return None
    initials = {"".join(stem[:1] for stem in phrase): words for phrase, words in said.items()}
    return initials.get(word.lower())


def _phrases(text: str) -> dict[Phrase, str]:
    """Each run of up to three words, by its stems, the longest first."""
    text = fold(text)
    words = list(WORDS.finditer(text))
    stems = _stems([word[0] for word in words])
    return {
        stems[at : at + size]: text[words[at].start() : words[at + size - 1].end()]
        for size in range(LONGEST_PHRASE, 0, -1)
        for at in range(len(words) - size + 1)
    }


def _stems(words: list[str]) -> Phrase:
    return tuple("".join(terms(word.lower(), keep_stop_words=True)[:1]) for word in words)
