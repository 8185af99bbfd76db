"""Finds one value in text, as whole words, in each of the ways that it gets written."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from memory.write.erasure.blanking import MARK, Span, merged, without
from memory.write.erasure.values import numbers
from memory.write.erasure.values.views import View

SHORTEST = 4
SHORTEST_UNSPACED = 2
# A shorter value that seems to be cut by a line break may well be parts of two words.
SHORTEST_WRAPPED = 8
# A value this long skips the whole-word test: it cannot match by chance, and the search stays
# linear.
UNMISTAKABLE = 200
PROBED_CHARACTERS = 12

# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han. And Hangul, whose particles join their noun.
UNSPACED = re.compile(
    "[\u0e00-\u109f\u1100-\u11ff\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af]"
)
KATAKANA = re.compile("[\u30a1-\u30fa\u30fc\uff66-\uff9f]{2}")
# White space, including Markdown's marks for quotation and emphasis.
GAP = re.compile(r"[\s*][\s*>]+|[^\S ]")
SPACE = re.compile(" ")
SPACED = re.compile(r"\s")
WRAP = re.compile(r"(?<![ \t])[ \t]*+\r?\n[ \t>]*+")
HYPHENATION = re.compile(r"-\r?\n[ \t>]*+")
EMAIL = re.compile(r"(?<![^\s@])[^\s@]+@[^\s@]+")
MORE_DOMAIN = re.compile(r"\.[a-z]{2}\b", re.IGNORECASE)
# Text that Postgres cannot rule out, so Python must check it: escapes and most non-ASCII.
OPAQUE = r"[^\u0001-\u007f\u2010-\u201f\u2026]|\\[nrtu]|%[0-9a-fA-F]{2}|&#?[0-9A-Za-z]{2,8};"


class Literal:
    def __init__(self, value: str, *, inside_words: bool = False) -> None:
        self.value = value.strip()
        folded = View(self.value).folded().text
        self.words = GAP.sub(" ", folded) if SPACED.search(folded) else folded
        self.inside_words = inside_words or len(self.words) >= UNMISTAKABLE
        self.number = numbers.parse(self.words)
        self.is_unspaced = bool(UNSPACED.search(self.value))
        self.is_email = bool(EMAIL.fullmatch(self.words))
        joints = [" ", "_", ".", "-", "+", *([""] if self.is_unspaced else [])]
        self.spellings = {self.words.replace(" ", joint) for joint in joints} - {""}

    @property
    def is_long_enough(self) -> bool:
        shortest = SHORTEST_UNSPACED if self.is_unspaced else SHORTEST
        return min(len(self.value), len(self.words)) >= shortest

    @property
    def probe(self) -> str:
        """A pattern for Postgres. It matches every text that holds the value, and few others."""
        core = self.number.national if self.number else self.words
        characters = re.findall("[0-9a-z]", core)[:PROBED_CHARACTERS]
        return "[^0-9A-Za-z]*".join(f"[{one}{one.upper()}]" for one in characters) + f"|{OPAQUE}"

    def spans(self, text: str) -> list[Span]:
        return merged(self._found(text))

    def is_in(self, value: Any) -> bool:
        """Whether the value is in a text, or in any key, string or number of a JSON value."""
        if isinstance(value, dict):
            return self.is_in([*value, *value.values()])
        if isinstance(value, list):
            return any(map(self.is_in, value))
        return any(self._found(_as_text(value)))

    def blanked(self, value: Any, longest: int | None = None) -> Any:
        """Replace the value with the mark. That can lengthen a string, so cut it to `longest`."""
        if isinstance(value, dict):
            return {self.blanked(key): self.blanked(item, longest) for key, item in value.items()}
        if isinstance(value, list):
            return [self.blanked(item, longest) for item in value]
        text = _as_text(value)
        spans = self.spans(text)
        return without(text, spans)[:longest] if spans else value

    def _found(self, text: str) -> Iterator[Span]:
        if not text:
            return
        stored = View(text)
        for source in {stored, stored.unescaped()}:
            for start, end in self._found_in(source):
                if not _is_mark(source.text, start, end):
                    yield source.span_in(stored, start, end)

    def _found_in(self, source: View) -> Iterator[Span]:
        folded = source.folded()
        views = {folded, folded.rewritten(HYPHENATION, "")}
        if self.is_unspaced or len(self.words) >= SHORTEST_WRAPPED:
            views.add(folded.rewritten(WRAP, ""))
        for view in views:
            spaced = view.rewritten(GAP, " ") if " " in self.words else view
            for spelling in self.spellings:
                yield from self._occurrences(spelling, spaced, source)
        if self.is_unspaced and " " not in self.words:
            # A family name and a given name are written both together and apart.
            yield from self._occurrences(self.words, folded.rewritten(SPACE, ""), source)
        if self.number:
            for span in self.number.spans(folded.text):
                yield folded.span_in(source, *span)

    def _occurrences(self, spelling: str, view: View, source: View) -> Iterator[Span]:
        at = view.text.find(spelling)
        while at >= 0:
            end = at + len(spelling)
            span = view.span_in(source, at, end)
            if not _continues(view.text[end : end + 1]) and self._is_whole(source.text, *span):
                yield span
                at = end - 1
            at = view.text.find(spelling, at + 1)

    def _is_whole(self, text: str, start: int, end: int) -> bool:
        if self.inside_words:
            return True
        before, after = text[max(start - 2, 0) : start], text[end : end + 2]
        if _joined(before[-1:], text[start]) or _joined(text[end - 1], after[:1]):
            return False
        if self.is_email:
            is_tail = before[-1:] == "." and before[:1].isalnum()
            return not is_tail and not MORE_DOMAIN.match(text, end)
        # 1234 is not in 3.1234, nor 10.0.0.1 in 10.0.0.1.5.
        sides = (before + text[start], text[end - 1] + after)
        return not any(re.fullmatch(r"\d\.\d", side) for side in sides)


def _as_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None or isinstance(value, bool) else str(value)


def _is_mark(text: str, start: int, end: int) -> bool:
    return text.find(MARK, max(end - len(MARK), 0), start + len(MARK)) >= 0


def _continues(character: str) -> bool:
    """Whether it modifies the letter before it, as an accent or a final Hangul consonant does."""
    return bool(character) and (
        unicodedata.category(character)[0] == "M" or "\u11a8" <= character <= "\u11ff"
    )


def _joined(left: str, right: str) -> bool:
    """Whether two neighbours are parts of one word."""
    pair = left + right
    if UNSPACED.search(pair):
        return bool(KATAKANA.match(pair))
    return len(pair) == 2 and all(
        one.isalpha() or one.isdecimal() or one == "\u00ad" or _continues(one) for one in pair
    )
