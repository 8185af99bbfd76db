"""Transformed views of a text, each of which maps its positions back to the original."""

import html
import re
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from urllib.parse import unquote

from memory.write.erasure.blanking import Span

# The start and end of a replaced piece of the source text, and the length of its replacement.
Change = tuple[int, int, int]

INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]")
PLAIN = {"İ": "i", "ı": "i"} | {
    fancy: plain
    for plain, group in {"'": "‘’ʼ", '"': "“”„", "-": "‐‑‒–—−"}.items()
    for fancy in group
}
NOT_ASCII = re.compile(r"[^\0-\x7f]")
ESCAPE = re.compile(
    r"""\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2} | \\u[0-9a-fA-F]{4}
    | \\[nrt"'\\/] | &\#?[0-9A-Za-z]{2,8};
    | %[0-7][0-9a-fA-F] | %[c-fC-F][0-9a-fA-F](?:%[89abAB][0-9a-fA-F]){1,3}""",
    re.VERBOSE,
)


class View:
    def __init__(
        self, text: str, of: "View | None" = None, changes: Callable[[], Iterable[Change]] = tuple
    ) -> None:
        self.text, self._of, self._changes = text, of, changes

    def rewritten(self, pattern: re.Pattern[str], new: str | Callable[[str], str]) -> "View":
        def changes() -> Iterator[Change]:
            for found in pattern.finditer(self.text):
                yield *found.span(), len(new if isinstance(new, str) else new(found[0]))

        text = pattern.sub(new if isinstance(new, str) else lambda found: new(found[0]), self.text)
        return self if text == self.text else View(text, self, changes)

    def unescaped(self) -> "View":
        """Decode JSON, HTML and URL escapes."""
        return self.rewritten(ESCAPE, _unescape)

    def folded(self) -> "View":
        """Normalise case, width, accents, digits, quotes and dashes."""
        if self.text.isascii():
            return View(self.text.lower(), self)

        def changes() -> Iterator[Change]:
            for found in NOT_ASCII.finditer(self.text):
                yield *found.span(), len(_FOLDS[ord(found[0])])

        return View(self.text.translate(_FOLDS), self, changes)

    def span_in(self, origin: "View", start: int, end: int) -> Span:
        """Map a span back to a view that this one was made from."""
        if self is origin or self._of is None:
            return start, end
        old_starts, old_ends, starts, ends = self._places
        first, last = bisect_right(starts, start) - 1, bisect_left(starts, end) - 1
        start = old_starts[first] if start < ends[first] else start + old_ends[first] - ends[first]
        end = old_ends[last] + max(end - ends[last], 0)
        return self._of.span_in(origin, start, end)

    @cached_property
    def _places(self) -> list[array]:
        """Few texts hold a match, so this is worked out only for those that do."""
        columns = [array("q", [0]) for _ in range(4)]
        shift = 0
        for start, end, length in self._changes():
            if length != 1 or end - start != 1:
                row = (start, end, start + shift, start + shift + length)
                for column, place in zip(columns, row, strict=True):
                    column.append(place)
                shift += length - (end - start)
        return columns


class _Folds(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        if INVISIBLE.match(character):
            folded = ""
        elif character.isdecimal():
            folded = str(unicodedata.decimal(character))
        else:
            folded = PLAIN.get(character) or unicodedata.normalize("NFKD", character).casefold()
        self[code] = folded
        return folded


_FOLDS = _Folds()


def _unescape(escape: str) -> str:
    if escape[0] == "%":
        return unquote(escape)
    if escape[0] == "&":
        return html.unescape(escape)
    if escape[1] == "u":
        return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be", "replace")
    return {"n": "\n", "r": "\r", "t": "\t"}.get(escape[1], escape[1])
