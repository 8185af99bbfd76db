"""Cut a long text into passages that an embedder can read whole."""

import math
import re

LONGEST_PASSAGE = 800
# Best first: a paragraph, a line, a sentence, a clause, a word.
BREAKS = [
    re.compile(pattern)
    for pattern in (r"\n\s*\n", r"\n", r"[.!?]\s+|[。！？]", r"[,;]\s+|[、，；]", r"\s+")
]
# Markdown's bold, code marks, rules, headings, bullets and quotes.
MARKUP = re.compile(r"\*{2,}|`+|[-=_]{3,}|^[ \t]*(?:#{1,6}|[-*+>])[ \t]", re.MULTILINE)


def passages(text: str, longest: int = LONGEST_PASSAGE) -> list[tuple[int, int]]:
    """Give the (start, end) of each passage. Together they cover the text, without overlap."""
    spans: list[tuple[int, int]] = []
    start = 0
    while True:
        room = _room(text[start : start + longest], longest)
        remaining = len(text) - start
        if remaining <= room:
            return [*spans, (start, len(text))]
        # Divide the rest evenly, so that the last passage is not tiny.
        even_share = remaining // math.ceil(remaining / room)
        end = _best_break(text, start + even_share // 2, start + min(room, even_share * 5 // 4))
        spans.append((start, end))
        start = end


def without_markup(passage: str) -> str:
    """A model takes as long over each mark as over a word."""
    plain = MARKUP.sub(" ", passage)
    return plain if plain.strip() else passage


def _room(window: str, longest: int) -> int:
    """Count in UTF-8 bytes: a CJK character costs a model about what three Latin ones do."""
    size = len(window.encode("utf-8", "replace"))
    return longest * len(window) // size if size else longest


def _best_break(text: str, earliest: int, latest: int) -> int:
    for pattern in BREAKS:
        if ends := [match.end() for match in pattern.finditer(text, earliest, latest)]:
            return ends[-1]
    return latest
