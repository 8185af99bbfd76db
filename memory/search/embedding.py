"""Gives entries their vectors, in the background.

An entry is pending while its `embedder` is not the current one. So changing the embedder needs no
step of its own: every entry becomes pending, and is found by keyword until its turn comes.
"""

import logging
import random
from collections.abc import Sequence
from uuid import UUID

import numpy as np
from django.db import connection, transaction
from django.db.models import Q

from memory import access
from memory.access import withheld
from memory.inference import ModelUnavailable, get_embedder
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
# After this many failures an entry is sent alone, so that one bad text cannot hold back a batch.
SHARED_ATTEMPTS = 3
# This many failures in one round show that the embedder is at fault, not a text.
FAILURES_TO_GIVE_UP = 3
LOCK_BASE = 0x7E << 56

# Advisory locks, unlike row locks, hold up no writer, and unlike a lease they end with the worker.
CLAIM = """
    SELECT id FROM (
        SELECT id FROM memory_indexentry
        WHERE {which} AND (retry_at IS NULL OR retry_at <= clock_timestamp())
        ORDER BY embedder DESC, id DESC OFFSET 0
    ) AS pending
    WHERE pg_try_advisory_xact_lock(%(lock_base)s + id) LIMIT %(limit)s
"""
# New text first, then what another embedder made.
CLAIM_ORDER = (
    "embedder = 0",
    "embedder > 0 AND embedder < %(code)s",
    "embedder > %(code)s",
)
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


def pending_count(organisation: Organisation) -> int:
    code = embedder_code(get_embedder())
    scope_ids = Scope.objects.filter(organisation=organisation).values("id")
    # Two ranges, because an index cannot serve "not equal".
    pending = Q(embedder__lt=code) | Q(embedder__gt=code)
    return IndexEntry.objects.filter(pending, scope_id__in=scope_ids).count()


def embed_pending(limit: int = LARGEST_CLAIM) -> int:
    """Embed some pending entries and give how many. Call it until it gives 0. Workers may race."""
    embedder = get_embedder()
    code = embedder_code(embedder)
    with transaction.atomic():
        claimed = _claim(code, min(limit, LARGEST_CLAIM))
        texts = _texts(claimed, leaves_the_server=isinstance(embedder, RemoteEmbedder))
        # An entry whose text may not be sent, or whose record is gone, is done with no vector.
        made: dict[int, np.ndarray | None] = {entry.id: None for entry in claimed}
        failed = set(texts)
        failures = 0
        for batch in _batches([entry for entry in claimed if entry.id in texts]):
            try:
                vectors = embedder.embed([texts[entry_id] for entry_id in batch])
            except ModelUnavailable as error:
                logger.warning("Embedding will be tried again later. %s", error)
                failures += 1
                if failures == FAILURES_TO_GIVE_UP:
                    break
                continue
            made.update(zip(batch, vectors, strict=True))
            failed.difference_update(batch)
        saved = _save(code, {key: made[key] for key in made if key not in failed}, failed)
    if len(claimed) < min(limit, LARGEST_CLAIM):
        vector_index.maintain(code)
    return saved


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


def _claim(code: int, limit: int) -> list[IndexEntry]:
    ids: list[int] = []
    with connection.cursor() as cursor:
        for which in CLAIM_ORDER:
            if len(ids) < limit:
                values = {"code": code, "lock_base": LOCK_BASE, "limit": limit - len(ids)}
                cursor.execute(CLAIM.format(which=which), values)
                ids += [row[0] for row in cursor.fetchall()]
    needed = ("record_id", "scope_id", "kind", "restricted", "start", "end", "attempts")
    # Read again: another worker may have finished one between the scan and the lock.
    return list(IndexEntry.objects.filter(id__in=ids).exclude(embedder=code).only(*needed))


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
