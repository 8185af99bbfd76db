"""Reads an agent's memory file: each top-level bullet or paragraph becomes one memory."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, time
from typing import Any

from teamlore_client.importers.outline import Node, as_markdown, outline, title_of
from teamlore_client.importers.records import ImportedMemory
from teamlore_client.importers.rules import wording
from teamlore_client.importers.rules.context import Context
from teamlore_client.importers.rules.labels import NEGATIVE, PROHIBITIONS, Polarity, read_label

MAX_MEMORY_LENGTH = 4000
_RULE = re.compile(r"\W*(important\W+)?(never|always|do not|don['’]t|(you )?must)\b", re.IGNORECASE)
# What is left of a title without these words names the subject of the whole file.
_NO_SUBJECT = re.compile(
    r"\b(?:memory(?:\.md)?|memories|notes?|log|daily|journal|index|long-term|session|progress"
    r"|agent|your|my|auto|(?:mon|tues|wednes|thurs|fri|satur|sun)day|\d{4}-\d\d-\d\d)\b",
    re.IGNORECASE,
)
_KIND_ALONE = re.compile(
    r"(?:(?:open|key|general|important|recent) )?\S+|lessons learn\w+|next steps|to do|ruled out",
    re.IGNORECASE,
)
_NOT_SPACE = re.compile(r"\S")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_CLOCK = re.compile(r"(?:^\W*|\()([01]?\d|2[0-3]):([0-5]\d)\b(?:\s*([ap]m)\b)?", re.IGNORECASE)


def is_personal(front_matter: dict[str, Any]) -> bool:
    """Claude Code marks the notes that are about its user."""
    return front_matter.get("type") == "user"


def read_notes(
    text: str,
    name: str,
    front_matter: dict[str, Any],
    *,
    with_title: bool = True,
    is_filed: bool = False,
) -> Iterator[ImportedMemory]:
    """`is_filed` says that it is one of a folder of notes."""
    day = _day_of(name)
    nodes = outline(text)
    title = title_of(nodes)
    # As in Obsidian, the name of a file that has no title is its subject.
    is_untitled = not (title or front_matter or day or name.endswith("MEMORY.md"))
    stem = re.sub(r"[-_]", " ", name.rpartition(".")[0]) if is_untitled and is_filed else ""
    top = Context(topics=_subject(str(front_matter.get("title") or stem)))
    if title and not with_title and not read_label(title.text).kind:
        title.text = ""
    for node, context in _blocks(nodes, top, title):
        body = quote = as_markdown(node)
        fields = {"occurred_at": _entry_time(day, body, *reversed(context.topics))} if day else {}
        if node.ticked is not None:
            kind, body = ("episode", f"Done: {body}") if node.ticked else ("task", body)
        else:
            is_a_ban = context.polarity in PROHIBITIONS and node.type != "code"
            kind = "constraint" if is_a_ban else _kind(body, context, front_matter, day)
            if context.polarity in NEGATIVE and node.type == "code":
                body = f"Bad example, do not imitate:\n{body}"
            elif context.polarity:
                own, words = context.of_item(node.text)
                body = own.worded(words) + body[len(node.text) :]
        if stem and top.topics and top.topics[0].lower() in body.lower():
            context = replace(context, topics=context.topics[1:])
        for part in _split_text(body):
            own_words = quote if part == body else part
            yield ImportedMemory(context.headed(part), kind, node.line, node.end, own_words, fields)


def _blocks(
    nodes: list[Node], context: Context, title: Node | None
) -> Iterator[tuple[Node, Context]]:
    has_items = any(node.type == "item" for node in nodes)
    for node in nodes:
        if node.type not in ("heading", "lead-in"):
            is_commentary = has_items and node.type == "paragraph"
            yield node, replace(context, polarity=None) if is_commentary else context
            continue
        label = read_label(node.text)
        written = wording.plain(node.text).rstrip(":： ")
        # "Decisions" is said by the kind, but "Heron decisions" and "Still to build" say more.
        if label.kind and node.type == "heading" and _KIND_ALONE.fullmatch(written):
            label = replace(label, topic="")
        if node is title and not label.polarity:
            label = replace(label, topic="".join(_subject(label.topic)))
        elif node.type == "lead-in":
            label = replace(label, kind=None, topic=label.topic if label.polarity else written)
        yield from _blocks(node.children, context.under(label), title)


def _subject(title: str) -> tuple[str, ...]:
    subject = " ".join(_NO_SUBJECT.sub("", title[:200].split(" (")[0]).split()).strip(" :-–—")
    return (subject,) if any(map(str.isalpha, subject)) and subject.lower() != "project" else ()


def _kind(body: str, context: Context, front_matter: dict[str, Any], day: date | None) -> str:
    if not context.is_binding or context.polarity in (Polarity.BAD_EXAMPLE, Polarity.GOOD_EXAMPLE):
        return "episode" if day else "fact"
    if context.kind:
        return context.kind
    if context.polarity is Polarity.PITFALL:
        return "lesson"
    if day:
        return "episode"
    if _RULE.match(body) or context.polarity or any(map(_RULE.match, context.topics[-1:])):
        return "constraint"
    return "preference" if front_matter.get("type") == "feedback" else "fact"


def _day_of(name: str) -> date | None:
    try:
        return date.fromisoformat(name[:10]) if _DAY.match(name) else None
    except ValueError:
        return None


def _entry_time(day: date, *texts: str) -> str:
    """Return the local time in an entry or its heading, or else noon UTC of its day."""
    moment = datetime.combine(day, time(12), UTC)
    if clock := next(filter(None, (_CLOCK.search(text.split("\n")[0]) for text in texts)), None):
        hour = int(clock[1])
        if clock[3]:
            hour = hour % 12 + (12 if clock[3].lower() == "pm" else 0)
        # A day at either end of the calendar has no local time.
        with suppress(ValueError, OverflowError, OSError):
            moment = datetime.combine(day, time(hour, int(clock[2]))).astimezone(UTC)
    return min(moment, datetime.now(UTC)).isoformat()


def _split_text(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > MAX_MEMORY_LENGTH:
        last = start + MAX_MEMORY_LENGTH
        middle = last - MAX_MEMORY_LENGTH // 2
        breaks = (text.rfind(mark, middle, last) for mark in ("\n", ". ", " "))
        end = next((place + 1 for place in breaks if place > 0), last)
        yield text[start:end].strip()
        start = word.start() if (word := _NOT_SPACE.search(text, end)) else len(text)
    yield text[start:]
