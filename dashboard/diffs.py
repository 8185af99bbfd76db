"""The difference between two versions of a memory, word by word."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

# The matcher is quadratic, so longer texts are compared by line, and the longest not at all.
MOST_PIECES = 1_500
# A number, a version or a time is one word, or 1.0 to 0.5 would read as 10.05.
_WORDS = re.compile(r"\w+(?:[-.,:]\d\w*)*\s*|\W")


class Change(NamedTuple):
    field: str
    html: SafeString


def between(before: str, after: str) -> SafeString:
    old, new = _pieces(before, after)
    parts: list[str] = []
    for step, *span in SequenceMatcher(None, old, new).get_opcodes():
        removed, added = "".join(old[span[0] : span[1]]), "".join(new[span[2] : span[3]])
        if step == "equal":
            parts.append(escape(added))
            continue
        if removed:
            parts.append(format_html("<del>{}</del>", removed))
        if added:
            parts.append(format_html("<ins>{}</ins>", added))
    return mark_safe("".join(parts))


def changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[Change]:
    """The fields of `after` whose text differs in `before`."""
    pairs = ((name, _as_text(before.get(name)), _as_text(value)) for name, value in after.items())
    found = [
        Change(name.replace("_", " "), between(*pair))
        for name, *pair in pairs
        if pair[0] != pair[1]
    ]
    return sorted(found, key=lambda change: change.field != "text")


def _pieces(before: str, after: str) -> tuple[list[str], list[str]]:
    for split in (_WORDS.findall, lambda text: text.splitlines(keepends=True)):
        old, new = split(before), split(after)
        if max(len(old), len(new)) <= MOST_PIECES:
            return old, new
    return [before], [after]


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(str, value))
    if isinstance(value, dict):
        return ", ".join(f"{name}: {item}" for name, item in value.items())
    return "" if value is None else str(value)
