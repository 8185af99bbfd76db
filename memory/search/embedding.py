"""Gives entries their vectors, in the background.

An entry is pending while its `embedder` is not the current one. So changing the embedder needs no
step of its own: every entry becomes pending, and is found by keyword until its turn comes.
"""

import logging
import random
from collections.abc import Sequence
from itertools import groupby
from uuid import UUID

import numpy as np
from django.db import connection, transaction
from django.db.models import Q

from memory import access, queues, wakeups
from memory.access import withheld
from memory.inference import Embedder, ModelUnavailable, get_embedder, message_embedder
from memory.inference.embedder import RemoteEmbedder
from memory.models import IndexEntry
from memory.search import entries, vector_index
from memory.search.entries import Record
from memory.search.vectors import embedder_code, halfvec
from permissions.actor import Actor
from permissions.models import Organisation, Scope

logger = logging.getLogger(__name__)

# Each claim is an advisory lock, and Postgres has room for some thousands in all.
LARGEST_CLAIM = 256
# About half a second of a local model's time.
SLICE_CHARACTERS = 32_000
# After this many failures an entry is sent alone, so that one bad text cannot hold back a batch.
SHARED_ATTEMPTS = 3
# This many failures in one round show that the embedder is at fault, not a text.
FAILURES_TO_GIVE_UP = 3
LOCK_BASE = 0x7E << 56

# Advisory locks, unlike row locks, hold up no writer, and unlike a lease they end with the worker.
# The range keeps the scope in the order, so that Postgres never walks the primary key instead.
CLAIM = """
    SELECT id, "end" - start FROM (
        SELECT id, start, "end" FROM memory_indexentry
        WHERE embedder = %(made_by)s AND bulk = %(bulk)s
            AND scope_id BETWEEN %(scope_id)s AND %(scope_id)s AND {due}
        ORDER BY scope_id {direction}, id {direction} OFFSET 0
    ) AS pending
    WHERE pg_try_advisory_xact_lock(%(lock_base)s + id) LIMIT %(limit)s
"""
# Entries that were put off go last, or enough of them would keep the rest from ever being tried.
DUE_IN_ORDER = ("retry_at IS NULL", "retry_at <= clock_timestamp()")
# A locked entry is being replaced. Waiting for it could deadlock with its writer.
UNLOCKED = "SELECT id FROM memory_indexentry WHERE id = ANY(%(ids)s) FOR UPDATE SKIP LOCKED"
SAVE = f"""
    WITH free AS MATERIALIZED ({UNLOCKED})
    UPDATE memory_indexentry AS entry
    SET vector = made.vector, embedder = %(code)s, attempts = 0, retry_at = NULL
    FROM unnest(%(ids)s::bigint[], %(vectors)s::halfvec[]) AS made (id, vector)
    WHERE entry.id = made.id AND entry.id = ANY(ARRAY(SELECT id FROM free))
"""
BACK_OFF = f"""
    UPDATE memory_indexentry
    SET attempts = least(attempts + 1, 100),
        retry_at = clock_timestamp() + least(2 * 2 ^ attempts, 300) * interval '1 second'
    WHERE id = ANY(ARRAY({UNLOCKED}))
"""

_rotation = queues.Rotation()


def pending_count(organisation: Organisation) -> int:
    code = embedder_code(get_embedder())
    scope_ids = Scope.objects.filter(organisation=organisation).values("id")
    # Two ranges, because an index cannot serve "not equal".
    pending = Q(embedder__lt=code) | Q(embedder__gt=code)
    return IndexEntry.objects.filter(pending, scope_id__in=scope_ids).count()


def embed_pending(limit: int = LARGEST_CLAIM) -> int:
    """For a script with no worker: embed up to `limit` entries. Call it until it gives 0."""
    done = 0
    while done < limit and (embedded := embed_slice(limit - done)):
        done += embedded
    if done < limit:
        maintain_vector_index()
    return done


def maintain_vector_index() -> None:
    vector_index.maintain(embedder_code(get_embedder()))


def embed_slice(limit: int = LARGEST_CLAIM) -> int:
    """Give one lane its turn, and say how many entries were embedded. Workers may race."""
    embedder = get_embedder()
    code = embedder_code(embedder)
    failures = 0
    for lane in _rotation.turns(queues.lanes_without_vectors(IndexEntry, "embedder", code)):
        with transaction.atomic():
            claimed = _claim(lane, min(limit, LARGEST_CLAIM))
            made: dict[int, np.ndarray | None] = {}
            for are_messages, group in groupby(sorted(claimed, key=_is_message), _is_message):
                chosen = message_embedder() if are_messages else embedder
                vectors, failures = _vectors(chosen, list(group), failures)
                made |= vectors
            saved = _save(code, made, {entry.id for entry in claimed} - made.keys())
        if saved and any(one.kind not in (entries.MESSAGE, entries.DOCUMENT) for one in claimed):
            # A memory is reconciled only once it has its vector.
            wakeups.after_commit("reconcile")
            wakeups.after_commit("rules")
        if saved or failures >= FAILURES_TO_GIVE_UP:
            return saved
    return 0


def texts_to_embed(
    actor: Actor, passages: Sequence[tuple[UUID, str, int, int]]
) -> list[str | None]:
    """Give the text of each (record id, kind, start, end), or None if the record is gone."""
    sources = {entries.MESSAGE: access.messages, entries.DOCUMENT: access.documents}
    wanted: dict = {}
    for record_id, kind, _, _ in passages:
        wanted.setdefault(sources.get(kind, access.memories), set()).add(record_id)
    records: dict[UUID, Record] = {}
    for visible, ids in wanted.items():
        found = visible(actor).filter(id__in=ids)
        are_messages = visible is access.messages
        records |= {one.id: one for one in (withheld.as_searched(found) if are_messages else found)}
    return [
        entries.embedded_text(records[record_id], start, end) if record_id in records else None
        for record_id, _, start, end in passages
    ]


def _is_message(entry: IndexEntry) -> bool:
    return entry.kind == entries.MESSAGE


def _claim(lane: queues.Lane, limit: int) -> list[IndexEntry]:
    # Bulk goes oldest first, which is the order that it is reconciled in.
    direction = "DESC" if lane.is_live else "ASC"
    values = lane._asdict() | {"lock_base": LOCK_BASE, "limit": limit}
    with connection.cursor() as cursor:
        for due in DUE_IN_ORDER:
            cursor.execute(CLAIM.format(direction=direction, due=due), values)
            if sizes := dict(cursor.fetchall()):
                break
    ids = list(sizes)[: queues.slice_length(sizes.values(), SLICE_CHARACTERS)]
    needed = ("record_id", "scope_id", "kind", "restricted", "start", "end", "attempts", "embedder")
    # Read again: another worker may have finished one between the scan and the lock.
    claimed = IndexEntry.objects.filter(id__in=ids).only(*needed)
    return [entry for entry in claimed if entry.embedder == lane.made_by]


def _vectors(
    embedder: Embedder, claimed: list[IndexEntry], failures: int
) -> tuple[dict[int, np.ndarray | None], int]:
    """The entries that are done, and the round's count of failures."""
    texts = _texts(claimed, leaves_the_server=isinstance(embedder, RemoteEmbedder))
    # An entry whose text may not be sent, or whose record is gone, is done with no vector.
    made: dict[int, np.ndarray | None] = {one.id: None for one in claimed if one.id not in texts}
    ready = {key for key, text in texts.items() if not embedder.must_wait(text)}
    for batch in _batches([entry for entry in claimed if entry.id in ready]):
        try:
            vectors = embedder.embed([texts[entry_id] for entry_id in batch])
        except ModelUnavailable as error:
            logger.warning("Embedding will be tried again later. %s", error)
            failures += 1
            if failures >= FAILURES_TO_GIVE_UP:
                break
        else:
            made.update(zip(batch, vectors, strict=True))
    return made, failures


def _texts(claimed: list[IndexEntry], *, leaves_the_server: bool) -> dict[int, str]:
    scopes = Scope.objects.select_related("organisation").in_bulk(
        {entry.scope_id for entry in claimed}
    )
    texts = {}
    for scope in scopes.values():
        batch = [entry for entry in claimed if entry.scope_id == scope.id]
        if leaves_the_server:
            batch = [entry for entry in batch if scope.outside_models and not entry.restricted]
        passages = [(entry.record_id, entry.kind, entry.start, entry.end) for entry in batch]
        found = texts_to_embed(Actor.for_job("reindex", scope, system=True), passages)
        texts.update({entry.id: text for entry, text in zip(batch, found, strict=True) if text})
    return texts


def _batches(claimed: list[IndexEntry]) -> list[list[int]]:
    together = [entry.id for entry in claimed if entry.attempts < SHARED_ATTEMPTS]
    alone = [[entry.id] for entry in claimed if entry.attempts >= SHARED_ATTEMPTS]
    # In a new order each time, or the same bad texts would always stop the rest.
    random.shuffle(alone)
    return [together, *alone] if together else alone


def _save(code: int, made: dict[int, np.ndarray | None], failed: set[int]) -> int:
    with connection.cursor() as cursor:
        if failed:
            cursor.execute(BACK_OFF, {"ids": list(failed)})
        if not made:
            return 0
        vectors = [None if vector is None else halfvec(vector) for vector in made.values()]
        cursor.execute(SAVE, {"ids": list(made), "vectors": vectors, "code": code})
        return cursor.rowcount
