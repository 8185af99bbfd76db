"""Leases a part of a document to a careful reader, and files its answer.

A document is read from its start. `read_until` moves on in the transaction that files an answer.
"""

import hashlib
import re
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from lorecore.errors import Conflict
from memory import access
from memory.capture.careful import leases
from memory.capture.careful.document_filing import DocumentFiler
from memory.capture.careful.evidence import Verifier
from memory.capture.careful.excerpt import MEMORIES_SHARE, MESSAGES_SHARE, memory_entry, related
from memory.capture.filing import Outcome
from memory.capture.types import DOCUMENT_ROLE, Turn
from memory.inference import llm
from memory.inference.prompts.extraction import Answer
from memory.models import Document, Memory, Reading
from memory.search.passages import passages
from memory.write import document_notes, locks
from permissions.actor import Actor
from permissions.roles import Role

LONGEST_PASSAGE = 6_000
MOST_PASSAGES = 400
OPENING = 1_000
_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b")


@dataclass(frozen=True)
class Part:
    start: int
    end: int
    # By their numbers. Each one's id is its offset in the text, and its name is its section.
    turns: dict[int, Turn]
    content_hash: str


def waiting(documents: QuerySet[Document]) -> QuerySet[Document]:
    return documents.filter(
        awaits_reading=True, scope__outside_models=True, scope__archived_at=None
    )


def lease(
    *, actor: Actor, document: Document, characters: int = leases.CHARACTERS
) -> leases.Lease | None:
    """The next unread part, if the document waits for a reader and no other has it."""
    _require_writer(actor, document)
    as_read = waiting(
        access.documents(actor).filter(id=document.id, read_until=document.read_until)
    )
    if not as_read.exists() or leases.is_leased(document=document):
        return None
    part = _part(document, characters)
    memories = _memories_for(actor, document, part, characters)
    with transaction.atomic():
        locks.lock(document.id.bytes)
        # Another reader may have taken the part, or even answered it, while this was made ready.
        if not as_read.exists() or leases.is_leased(document=document):
            return None
        reading = leases.grant(
            {"document": document},
            memories,
            messages=[],
            next_position=part.end,
            characters=characters,
            content_hash=part.content_hash,
            rereading=False,
        )
    return leases.Lease(reading, _input(document, part, memories), [document, *memories.values()])


def answer(*, actor: Actor, reading: Reading, answer: Answer, reader: str) -> Outcome:
    """The caller is in a transaction."""
    assert reading.document_id
    locks.lock_scopes([access.get_document(actor, reading.document_id).scope_id])
    leases.consume(reading)
    document = access.get_document(actor, reading.document_id)
    part = _part(document, reading.characters)
    if part.content_hash != reading.content_hash:
        raise Conflict("This document has changed. Ask for a new reading.", code="stale_reading")
    memories = leases.memories_shown(actor, reading)
    filer = DocumentFiler(actor, document, Verifier(part.turns, memories.values()), memories)
    filer.file(answer, reader=reader)
    document_notes.mark_read(document, until=part.end)
    return filer.outcome


def _require_writer(actor: Actor, document: Document) -> None:
    access.get_scope(actor, document.scope.label, need=Role.WRITER)
    access.require_own_subject(actor, document)


def _part(document: Document, characters: int) -> Part:
    """As many whole passages as fit, from where the last reading ended."""
    text, start = document.text, document.read_until
    room = int(characters * MESSAGES_SHARE)
    end = start
    turns: dict[int, Turn] = {}
    for first, last in _spans(document, start, start + room + LONGEST_PASSAGE, room):
        if turns and (last > start + room or len(turns) == MOST_PASSAGES):
            break
        end = last
        if text[first:last].strip():
            section = document.section_at(first)
            turns[len(turns) + 1] = Turn(
                id=str(first),
                role=DOCUMENT_ROLE,
                text=text[first:last],
                name=section,
                at=_date_in(section) or document.updated_at,
            )
    shown = f"{start} {document.title}\0{text[:OPENING]}\0{text[start:end]}"
    return Part(start, end, turns, hashlib.sha256(shown.encode()).hexdigest())


def _spans(document: Document, start: int, stop: int, room: int) -> list[tuple[int, int]]:
    starts, stop = document.section_starts, min(stop, len(document.text))
    inner = starts[bisect_right(starts, start) : bisect_right(starts, stop - 1)]
    return [
        (edge + first, edge + last)
        for edge, following in zip([start, *inner], [*inner, stop], strict=True)
        for first, last in passages(document.text[edge:following], min(LONGEST_PASSAGE, room))
    ]


def _date_in(heading: str) -> datetime | None:
    """A commit, a release or a meeting is dated by its heading."""
    if found := _DATE.search(heading):
        with suppress(ValueError):
            day = datetime.fromisoformat(found[0]).replace(tzinfo=UTC)
            return day if day.year >= 1970 and day <= timezone.now() else None
    return None


def _memories_for(
    actor: Actor, document: Document, part: Part, characters: int
) -> dict[str, Memory]:
    found = related(
        actor,
        [document.scope],
        Q(subject="", labels={}),
        queries=[turn.text for turn in part.turns.values()],
        own=access.document_citations(actor).filter(document=document).values("memory"),
        room=int(characters * MEMORIES_SHARE),
    )
    return {f"m{n}": one for n, one in enumerate(llm.may_send(document.scope, found), start=1)}


def _input(document: Document, part: Part, memories: dict[str, Memory]) -> dict[str, Any]:
    return {
        "title": document.title,
        **({"opening": document.text[: min(OPENING, part.start)]} if part.start else {}),
        "memories": [memory_entry(ref, memory) for ref, memory in memories.items()],
        "passages": [
            {"number": number, "section": turn.name, "text": turn.text.strip()}
            for number, turn in part.turns.items()
        ],
    }
