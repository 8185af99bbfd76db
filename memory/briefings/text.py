"""An overview as text for a model, within a token budget. Stored text is escaped."""

from collections import defaultdict
from itertools import zip_longest
from typing import NamedTuple

from memory.briefings.entries import Entry, title_of
from memory.briefings.overview import Overview
from memory.context import render, tokens

DEFAULT_BUDGET = 2_000
SMALLEST_BUDGET = 200
ABOUT_HEADING = "What it is"
LONGEST_TITLE_TOKENS = 20
EMPTY = "Nothing is remembered here yet. Use `remember` for the first rules and decisions.\n"
MORE = "For the rest, ask for the overview with a heading as its `topic`, or use `recall`.\n"
MORE_OF_A_TOPIC = "For the rest, ask for the next `page`, or give a larger `budget`.\n"


class Rendered(NamedTuple):
    text: str
    tokens: int
    entries: list[Entry]


def counts_in_words(counts: dict[str, int]) -> str:
    def counted(part: str, count: int) -> str:
        plural = "open items" if part == "open work" else part
        return f"{count:,} {plural[:-1] if count == 1 else plural}"

    return ", ".join(counted(part, count) for part, count in counts.items() if count)


def within_budget(overview: Overview, budget: int, *, of_a_topic: bool = False) -> Rendered:
    """The sections take turns, so that a small budget gives the best line of each."""
    title = render.inert(tokens.cut(title_of(overview.scope), LONGEST_TITLE_TOKENS))
    counts = counts_in_words(overview.counts)
    opening = f"{render.OPENING}# {title}\n" + (f"In force: {counts}.\n" if counts else "")
    more = MORE_OF_A_TOPIC if of_a_topic else MORE
    room = tokens.room_in(budget) - tokens.count(opening + more + render.CLOSING)
    sections = [(f"## {ABOUT_HEADING}\n", overview.about)] + [
        (f"## {render.inert(one.heading)} ({one.total})\n", one.entries)
        for one in overview.sections
    ]
    names = [f"{one.heading} ({one.total})" for one in overview.more_topics]
    listed = tokens.cut(render.inert(", ".join(names)), room // 8)
    others = f"More topics: {listed[: listed.rfind(')') + 1]}\n" if ")" in listed else ""
    room -= tokens.count(others)
    admitted: dict[int, list[Entry]] = defaultdict(list)
    for turn in zip_longest(*(entries for _, entries in sections)):
        for place, entry in enumerate(turn):
            if entry is None:
                continue
            heading = "" if place in admitted else sections[place][0]
            if (cost := tokens.count(heading + _line(entry, overview))) <= room:
                admitted[place].append(entry)
                room -= cost
    body = "".join(
        sections[place][0] + "".join(_line(entry, overview) for entry in admitted[place])
        for place in sorted(admitted)
    )
    shown = [entry for place in sorted(admitted) for entry in admitted[place]]
    total = len(overview.about) + sum(s.total for s in (*overview.sections, *overview.more_topics))
    ending = more if len(shown) < total else "" if total or counts else EMPTY
    text = opening + body + others + ending + render.CLOSING
    return Rendered(text, tokens.reported(tokens.count(text)), shown)


def _line(entry: Entry, overview: Overview) -> str:
    marks = [entry.label.lower(), *([entry.scope] if entry.scope != overview.scope.label else [])]
    return f"- [{entry.id}] ({', '.join(marks)}) {render.inert(entry.in_words)}\n"
