"""Turns a table's rows into lines that stand alone."""

import re
from collections.abc import Iterator
from dataclasses import replace

from teamlore_client.importers.outline import Node
from teamlore_client.importers.rules import wording
from teamlore_client.importers.rules.context import Context
from teamlore_client.importers.rules.labels import NEGATIVE, Polarity, read_label
from teamlore_client.importers.rules.wording import Mark

_WRONG = re.compile(r"(?:instead of|not|deprecated|old|rather than|bad|wrong)\b|.{0,20}\bnot\b")
_RIGHT = re.compile(r"(?:use|prefer\w*|correct|right|good|replacement|alternative|do|always)\b")
_REMEDY = re.compile(r"\b(?:instead|better|fix|solution|replacement|alternative|prefer|use)")


def read_rows(table: Node, context: Context) -> Iterator[tuple[int, str, bool]]:
    """Yield each row's line and text, and whether its columns make it a rule."""
    (_, names), *rows = table.rows
    sides = list(map(_side, names))
    if Mark.NO not in sides and context.polarity in NEGATIVE and sides[0] is None:
        sides[0] = Mark.NO
    names = [wording.plain(wording.mark_of(name)[1]) for name in names]
    for line, cells in rows:
        columns = [column for column in zip(sides, names, cells, strict=False) if column[2]]
        others = "; ".join(_named(name, cell) for side, name, cell in columns if not side)
        if Mark.NO not in sides:
            yield line, "; ".join(_named(name, cell) for _, name, cell in columns), False
            continue
        wrong = [_banned(cell, name, context) for side, name, cell in columns if side is Mark.NO]
        right = [
            # Side by side, a "Do" and a "Don't" need not be about the same thing.
            _wanted(cell, is_remedy=bool(wrong and _REMEDY.search(name.lower())))
            for side, name, cell in columns
            if side is Mark.YES
        ]
        text = ". ".join(part.rstrip(".") for part in (*wrong, *right))
        if text:
            yield line, f"{text} ({others})" if others else text, True


def _side(name: str) -> Mark | None:
    mark, text = wording.mark_of(name)
    lower, polarity = wording.plain(text).lower(), read_label(name).polarity
    if mark or lower.startswith(("why", "reason")):
        return mark
    if polarity in NEGATIVE or wording.is_negative(lower) or _WRONG.match(lower):
        return Mark.NO
    return Mark.YES if polarity or _RIGHT.match(lower) or _REMEDY.search(lower) else None


def _named(name: str, cell: str) -> str:
    mark, text = wording.mark_of(cell)
    answer = {Mark.YES: "yes", Mark.NO: "no", None: ""}[mark]
    value = ", ".join(filter(None, [answer, wording.plain(text)]))
    return f"{name}: {value}" if name else value


def _banned(cell: str, name: str, context: Context) -> str:
    polarity = read_label(name).polarity
    if polarity in (Polarity.PITFALL, Polarity.ANTI_PATTERN):
        return f"{name} to avoid: {wording.plain(wording.mark_of(cell)[1])}"
    if polarity is not Polarity.DONT:
        polarity = Polarity.AVOID
    return replace(context, polarity=polarity).worded(wording.plain(wording.mark_of(cell)[1]))


def _wanted(cell: str, *, is_remedy: bool) -> str:
    text = wording.plain(wording.mark_of(cell)[1])
    if text.startswith("`"):
        return f"Use {text}"
    if wording.opens_with_an_order(text):
        return text
    return f"Instead: {text}" if is_remedy else f"Do: {text}"
