"""Divides a document's text into its pages, or into what stands under each heading.

Markdown is scanned line by line, not parsed into a tree: this runs in a request, on up to ten
million characters.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

PAGE_BREAK = "\f"
# The rest of a document with more is one section without a label.
MOST_SECTIONS = 20_000
LONGEST_HEADING = 120
MOST_LEVELS_SHOWN = 3
SEPARATOR = " > "

_LINE = re.compile(r"[^\n]*\n?")
_FENCE = re.compile(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})")
_HASHES = re.compile(r" {0,3}(#{1,6})[ \t]")
_UNDERLINE = re.compile(r"([=\-~^])\1{2,}")
_FRONT_MATTER = re.compile(r"---\n(?=\w+:).{0,10000}?\n---\n", re.DOTALL)
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)")


class Section(NamedTuple):
    start: int
    # "page 3", or the headings above it. Empty before the first heading.
    label: str


class Heading(NamedTuple):
    start: int
    end: int
    level: int
    text: str


def sections(text: str, format: str) -> list[Section]:
    """In order. Each runs to the start of the next."""
    found = _pages(text) if format == "pdf" else _under_headings(text, format)
    kept = list(islice(found, MOST_SECTIONS + 1))
    if len(kept) > MOST_SECTIONS:
        kept[-1] = Section(kept[-1].start, "")
    return kept


def title_in(text: str, format: str) -> str:
    """The first heading, if it is of the top level."""
    first = next(_headings(text, format), None) if format == "markdown" else None
    return first.text if first and first.level == 1 else ""


def _pages(text: str) -> Iterator[Section]:
    yield Section(0, "page 1")
    for number, found in enumerate(re.finditer(PAGE_BREAK, text), start=2):
        yield Section(found.end(), f"page {number}")


def _under_headings(text: str, format: str) -> Iterator[Section]:
    headings = list(islice(_headings(text, format), 2 * MOST_SECTIONS))
    # A heading that stands over the whole document says nothing about where a passage is.
    has_title = all(one.level > headings[0].level for one in headings[1:])
    above: list[Heading] = []
    start = None
    for heading, following in zip(headings, [*headings[1:], None], strict=False):
        above = [*(one for one in above if one.level < heading.level), heading]
        start = heading.start if start is None else start
        # A heading with nothing under it but a subheading joins that one's section.
        is_bare = following and not text[heading.end : following.start].strip()
        if not (is_bare and following and following.level > heading.level):
            shown = above[1:] if has_title and len(above) > 1 else above
            yield Section(start, SEPARATOR.join(one.text for one in shown[-MOST_LEVELS_SHOWN:]))
            start = None


def _headings(text: str, format: str) -> Iterator[Heading]:
    """Plain text has only underlined headings, since a `#` there often starts a comment."""
    is_markdown = format == "markdown"
    underlines = "=-" if is_markdown else "=-~^"
    front_matter = _FRONT_MATTER.match(text)
    fence = ""
    # The line before, if it began a paragraph.
    opening: re.Match[str] | None = None
    is_in_paragraph = False
    for found in _LINE.finditer(text, front_matter.end() if front_matter else 0):
        line = found[0].rstrip()
        before, opening = opening, None
        was_in_paragraph, is_in_paragraph = is_in_paragraph, False
        if fence:
            if line.lstrip().startswith(fence) and not line.lstrip().strip(fence[0]):
                fence = ""
        elif is_markdown and (marks := _FENCE.match(line)):
            fence = marks[1]
        elif is_markdown and (marks := _HASHES.match(line)):
            if words := _plain(line[marks.end() :]):
                yield Heading(found.start(), found.end(), len(marks[1]), words)
        elif _UNDERLINE.fullmatch(line) and line[0] in underlines:
            if before and (words := _plain(before[0])):
                yield Heading(before.start(), found.end(), underlines.index(line[0]) + 1, words)
        elif line:
            is_in_paragraph = True
            if not was_in_paragraph and not line.startswith(("- ", "* ", ">", "|", "    ")):
                opening = found


def _plain(heading: str) -> str:
    words = _LINK.sub(r"\1", heading[: 4 * LONGEST_HEADING]).replace("**", "").replace("`", "")
    return " ".join(word for word in words.split() if word.strip("#"))[:LONGEST_HEADING]
