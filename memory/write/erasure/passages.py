"""Blanks passages of messages, a batch of messages at a time."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import accumulate
from uuid import UUID

from django.db import connection

from memory import wakeups
from memory.access.withheld import SHORTEST_REPEAT
from memory.models import Citation, Memory, Message
from memory.search import index
from memory.write.erasure import blanking
from memory.write.erasure.blanking import MARK, Span
from permissions.actor import Actor

# Few, since one message may have millions of characters.
BATCH = 50
# Django's `bulk_update` takes longer to build its statement than Postgres takes to run it.
STORE = """
    UPDATE memory_message SET content = new.content, name = new.name
    FROM (VALUES {rows}) AS new (id, content, name) WHERE memory_message.id = new.id
"""


def blank_passages(actor: Actor, memories: Sequence[Memory], sparing: Collection[int] = ()) -> None:
    """Blank the cited passages, or search would find them and capture would extract them again."""
    cited = Citation.objects.filter(memory__in=memories).exclude(id__in=sparing)
    ids = sorted(set(cited.values_list("message", flat=True)))
    for start in range(0, len(ids), BATCH):
        messages = locked(ids[start : start + BATCH])
        own = cited.filter(message__in=messages)
        spans = defaultdict(list)
        for key, begin, end in own.values_list("message", "start", "end"):
            spans[key].append((begin, end))
        own.delete()
        blank(actor, {one: _with_repeats(one.content, spans[one.id]) for one in messages})


def locked(ids: Sequence[UUID]) -> list[Message]:
    rows = Message.objects.filter(id__in=ids).prefetch_related("conversation__person")
    return list(rows.order_by("id").select_for_update(no_key=True))


def blank(actor: Actor, spans: Mapping[Message, Sequence[Span]]) -> None:
    """Blank the spans of these locked messages, shift later citations, and store their names."""
    if not (messages := list(spans)):
        return
    moves = {}
    for message in messages:
        if merged := blanking.merged(spans[message]):
            message.content = blanking.without(message.content, merged)
            moves[message.id] = _mover(merged)
    _move_citations(moves)
    with connection.cursor() as cursor:
        cursor.execute(
            STORE.format(rows=", ".join(["(%s, %s, %s)"] * len(messages))),
            [value for one in messages for value in (one.id, one.content, one.name)],
        )
    index.add_stored_messages(messages)
    blanking.withdraw(actor, blanking.citing(messages))
    wakeups.after_commit("embed")


def _with_repeats(content: str, spans: list[Span]) -> list[Span]:
    """A citation points only to the first occurrence, so blank the others too."""
    passages = {content[start:end] for start, end in spans}
    return spans + [
        found.span()
        for words in passages
        if len(words) >= SHORTEST_REPEAT
        for found in re.finditer(re.escape(words), content)
    ]


def _mover(spans: list[Span]) -> Callable[[int], int]:
    """Maps a place in a text to where it is once these merged spans are blanked."""
    starts = [start for start, _ in spans]
    shifts = list(accumulate(len(MARK) - (end - start) for start, end in spans))

    def moved(place: int) -> int:
        last = bisect_left(starts, place) - 1
        return place if last < 0 else max(place, spans[last][1]) + shifts[last]

    return moved


def _move_citations(moves: Mapping[UUID, Callable[[int], int]]) -> None:
    rows = Citation.objects.filter(message__in=list(moves))
    if not (cited := list(rows)):
        return
    # Recreate them, since two citations may now be equal and break the unique constraint.
    rows.delete()
    for citation in cited:
        moved = moves[citation.message_id]
        citation.start, citation.end = moved(citation.start), moved(citation.end)
    Citation.objects.bulk_create(cited, ignore_conflicts=True)
