"""Finds where a query quotes texts that are being erased, or uses a name from them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from memory.search.terms import CJK, LETTER, fold
from memory.write.erasure.blanking import Span
from memory.write.traces import LONGEST_QUERY

WORD = re.compile(rf"[{CJK}]|{LETTER}+")
SENTENCE_END = re.compile(r"(?<=[.!?])\s|[\n。！？]")
# Minimum sizes, in words and bytes. Anything shorter could match by chance.
SHORTEST_TEXT = (3, 12)
SHORTEST_SENTENCE = (5, 24)
OPENING = SHORTEST_TEXT[0]
FEWEST_DIGITS = 5


class Quotations:
    """Matches queries against texts, ignoring case, spacing and punctuation."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.whole_texts: set[tuple[str, ...]] = set()
        self.phrases: set[tuple[str, ...]] = set()
        self.lengths: dict[tuple[str, ...], set[int]] = defaultdict(set)
        self.words: set[str] = set()
        self.names: set[str] = set()
        for text in texts:
            self._learn(text[:LONGEST_QUERY])

    def spans(self, query: str) -> list[Span]:
        """The spans of the query that quote a whole text, or a long sentence of one."""
        found = list(WORD.finditer(query))
        words = tuple(_plain(word[0]) for word in found)
        spans, at = [], 0
        while at < len(words):
            lengths = self.lengths.get(words[at : at + OPENING], ())
            fitting = (one for one in lengths if at + one <= len(words))
            length = max(
                (one for one in fitting if words[at : at + one] in self.phrases), default=0
            )
            if length == len(words):
                return [(0, len(query))]
            if length:
                spans.append((found[at].start(), found[at + length - 1].end()))
            at += length or 1
        return spans

    def is_one_of_them(self, query: str) -> bool:
        return _words(query) in self.whole_texts

    def shared_names(self, query: str) -> Iterator[re.Match[str]]:
        """The query's words that also occur in the texts, and look like a name or an identifier."""
        named = set(_names(query))
        for word in WORD.finditer(query):
            plain = _plain(word[0])
            if plain in self.names or (plain in named and plain in self.words):
                yield word

    def _learn(self, text: str) -> None:
        if not (words := _words(text)):
            return
        self.whole_texts.add(words)
        self.words.update(words)
        self.names.update(_names(text))
        parts = [(sentence, SHORTEST_SENTENCE) for sentence in SENTENCE_END.split(text)]
        for part, (fewest_words, fewest_bytes) in [(text, SHORTEST_TEXT), *parts]:
            phrase = _words(part)
            if len(phrase) >= fewest_words and len(part.encode()) >= fewest_bytes:
                self.phrases.add(phrase)
                self.lengths[phrase[:OPENING]].add(len(phrase))


def _plain(word: str) -> str:
    return fold(word).casefold()


def _words(text: str) -> tuple[str, ...]:
    return tuple(map(_plain, WORD.findall(text)))


def _names(text: str) -> Iterator[str]:
    for sentence in SENTENCE_END.split(text):
        for place, word in enumerate(WORD.findall(sentence)):
            is_capitalised = place and len(word) > 2 and word[0].isupper()
            if is_capitalised or (len(word) >= FEWEST_DIGITS and not word.isalpha()):
                yield _plain(word)
