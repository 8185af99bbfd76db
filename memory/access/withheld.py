"""When a memory is restricted, erased or no longer holds, the passages that it cites are hidden.

This is computed from citations on each read, so restoring or opening the memory undoes it.
"""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import NamedTuple
from uuid import UUID

from lorecore.statements import array, fetch
from memory.access.records import memories
from memory.models import Message
from permissions.actor import Actor

# A shorter passage, such as "No.", may mean something else where it comes again.
SHORTEST_REPEAT = 12

# A passage is not hidden if its memory was only archived by a job, was reworded by a memory that
# cites the same passage, was withdrawn by capture itself, or is as private as its conversation.
# This is a column for a query in which `wanted.key` is the id of a message that passed the gate.
SPANS = """ARRAY(
    SELECT ROW(cited.start, cited."end", memory.id, memory.restricted)
    FROM (SELECT * FROM memory_citation WHERE message_id = wanted.key OFFSET 0) AS cited,
    LATERAL (SELECT * FROM memory_memory WHERE id = cited.memory_id OFFSET 0) AS memory
    WHERE cited.start < cited."end" AND memory.kind NOT IN ('episode', 'summary')
    AND NOT memory.provenance ? 'form' AND CASE
        WHEN memory.status = 'archived'
            AND memory.provenance->>'withdrawn' IN ('reader', 'reworded')
            OR memory.provenance ? 'private' AND memory.version = 1 THEN false
        WHEN memory.restricted OR memory.status = 'erased' THEN true
        WHEN memory.status = 'resolved' AND memory.kind IN ('constraint', 'rejection') THEN true
        WHEN memory.status = 'superseded' THEN NOT EXISTS (
            SELECT FROM memory_citation AS again
            WHERE again.memory_id = memory.superseded_by_id AND again.message_id = cited.message_id
            AND again.start < cited."end" AND again."end" > cited.start
        )
        WHEN memory.status = 'archived' AND NOT EXISTS (
            SELECT FROM memory_revision WHERE memory_id = memory.id AND version = memory.version
            AND action = 'archived' AND job IN ('decay', 'summarize')
        ) THEN true
        WHEN memory.version > 1 THEN EXISTS (
            SELECT FROM memory_revision AS earlier JOIN memory_revision AS edit
                ON edit.memory_id = earlier.memory_id AND edit.version = earlier.version + 1
            WHERE earlier.memory_id = memory.id AND earlier.snapshot->>'text' <> memory.text
            AND edit.at > (
                SELECT least(at, created_at) FROM memory_message WHERE id = cited.message_id
            )
        )
    END
)"""
SPANS_BY_MESSAGE = f"SELECT key, {SPANS} FROM unnest(%s::uuid[]) AS wanted (key)"


class Span(NamedTuple):
    start: int
    end: int
    memory_id: UUID
    # Otherwise its memory was declined, archived, replaced, lifted or reworded.
    restricted: bool


def spans_in(message_ids: Iterable[UUID]) -> dict[UUID, list[Span]]:
    """For those of these messages that have any. They must have come through the gate."""
    wanted = set(message_ids)
    rows = fetch(SPANS_BY_MESSAGE, [array(wanted)], prepare=True) if wanted else []
    return {key: [Span(*span) for span in spans] for key, spans in rows if spans}


def hidden_from(actor: Actor, spans: dict[UUID, list[Span]]) -> dict[UUID, list[Span]]:
    """A transcript is a record of what was said, so it loses only what is restricted to others."""
    ids = {span.memory_id for some in spans.values() for span in some if span.restricted}
    if ids:
        ids -= set(memories(actor).filter(id__in=ids).values_list("id", flat=True))
    return {key: [span for span in some if span.memory_id in ids] for key, some in spans.items()}


def as_transcript(actor: Actor, messages: Sequence[Message]) -> list[Message]:
    hidden = hidden_from(actor, spans_in(message.id for message in messages))
    return [
        _with_content(one, masked(one.content, hidden[one.id])) if one.id in hidden else one
        for one in messages
    ]


def as_searched(messages: Iterable[Message]) -> list[Message]:
    """For the index and for episodes."""
    given = list(messages)
    spans = spans_in(message.id for message in given)
    return [
        _with_content(one, blanked(one.content, spans[one.id])) if one.id in spans else one
        for one in given
    ]


def masked(text: str, spans: Sequence[Span]) -> str:
    """Black out the spans. The length is kept, so that other citations' offsets stay right."""
    return "".join(
        "█" * len(piece) if span else piece for piece, span in _pieces(text, spans, len(text))
    )


def blanked(text: str, spans: Sequence[Span]) -> str:
    """Replace the spans with spaces. Gives an empty text if no word is left."""
    pieces = _pieces(text, spans, len(text))
    rest = "".join("\n".ljust(len(piece)) if span else piece for piece, span in pieces)
    return rest if any(map(str.isalnum, rest)) else ""


def marked(text: str, spans: Sequence[Span], until: int | None = None) -> str:
    """Replace each span with a notice, for an agent. `until` cuts the original text first."""
    return "".join(
        piece if span is None else "[restricted]" if span.restricted else "[no longer holds]"
        for piece, span in _pieces(text, spans, len(text) if until is None else until)
    )


def _pieces(text: str, spans: Sequence[Span], until: int) -> Iterator[tuple[str, Span | None]]:
    done = 0
    for span in sorted({*spans, *_repeats(text, spans)}):
        start, end = max(span.start, done), min(span.end, until)
        if start < end:
            yield text[done:start], None
            yield text[start:end], span
            done = end
    yield text[done:until], None


def _repeats(text: str, spans: Sequence[Span]) -> Iterator[Span]:
    """A citation names only the first place where its words stand."""
    for span in spans:
        words = text[span.start : span.end]
        start = text.find(words) if len(words) >= SHORTEST_REPEAT else -1
        while start >= 0:
            yield span._replace(start=start, end=start + len(words))
            start = text.find(words, start + len(words))


def _with_content(message: Message, content: str) -> Message:
    shown = copy(message)
    shown.content = content
    return shown
