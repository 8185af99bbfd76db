"""The rule finder's vectors: a worker stores them, and every process reads them from there."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from itertools import groupby
from uuid import UUID

import numpy as np
from django.db import transaction
from django.db.models import Q

from memory import access
from memory.inference import ModelUnavailable, rule_finder
from memory.models import RuleVectors
from memory.rules.matching import parts_of
from memory.search.statement_vectors import Statement, statement_vectors
from memory.search.vectors import embedder_code
from permissions.actor import Actor
from permissions.models import Organisation, Scope

logger = logging.getLogger(__name__)

BATCH = 128
# A call embeds at most this many rules that have no stored vector, in the order given.
MOST_EMBEDDED_AT_ONCE = 200
DIGEST_BYTES = 8


def rule_vectors(rules: Sequence[Statement]) -> dict[str, np.ndarray]:
    """By text, for rules that have passed the gate. Raises ModelUnavailable."""
    return statement_vectors(
        rules, embedder=rule_finder(), stored=_stored, most_to_embed=MOST_EMBEDDED_AT_ONCE
    )


def pending_count(organisation: Organisation) -> int:
    return RuleVectors.objects.filter(_pending(), memory__scope__organisation=organisation).count()


def store_pending() -> int:
    """Give how many rules were done. Workers may race: the same text gives the same vector."""
    pending = RuleVectors.objects.filter(_pending()).order_by("finder", "-id")
    rows = sorted(pending.values_list("memory__scope_id", "memory_id", "id")[:BATCH])
    if not rows:
        return 0
    scopes = Scope.objects.select_related("organisation").in_bulk({row[0] for row in rows})
    # Read after the rows, so that a text which is edited meanwhile has no row left to fill.
    texts: dict[UUID, str] = {}
    for scope_id, batch in groupby(rows, key=lambda row: row[0]):
        visible = access.memories(Actor.for_job("reindex", scopes[scope_id], system=True))
        texts.update(visible.filter(id__in=[row[1] for row in batch]).values_list("id", "text"))
    try:
        packed = {row_id: _packed(texts.get(memory_id, "")) for _, memory_id, row_id in rows}
    except ModelUnavailable as error:
        logger.warning("Rules will be embedded later. %s", error)
        return 0
    code = embedder_code(rule_finder())
    with transaction.atomic():
        # A locked row is being replaced. Waiting for it could deadlock with its writer.
        free = RuleVectors.objects.filter(id__in=packed).select_for_update(skip_locked=True)
        ids = free.values_list("id", flat=True)
        done = [RuleVectors(id=each, finder=code, packed=packed[each]) for each in ids]
        return RuleVectors.objects.bulk_update(done, ["finder", "packed"])


def _pending() -> Q:
    code = embedder_code(rule_finder())
    # Two ranges, because an index cannot serve "not equal".
    return Q(finder__lt=code) | Q(finder__gt=code)


def _packed(text: str) -> bytes:
    parts = parts_of(text) if text else []
    vectors = rule_finder().embed(parts).astype("<f2")
    return b"".join(_digest(part) + row.tobytes() for part, row in zip(parts, vectors, strict=True))


def _stored(wanted: Mapping[str, UUID | None]) -> dict[str, np.ndarray]:
    finder = rule_finder()
    size = DIGEST_BYTES + 2 * finder.transformer.config["hidden_size"]
    ids = set(wanted.values())
    rows = RuleVectors.objects.filter(memory_id__in=ids, finder=embedder_code(finder))
    packed = b"".join(rows.values_list("packed", flat=True))
    records = (packed[at : at + size] for at in range(0, len(packed), size))
    found = {each[:DIGEST_BYTES]: np.frombuffer(each[DIGEST_BYTES:], "<f2") for each in records}
    return {text: found[_digest(text)] for text in wanted if _digest(text) in found}


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode("utf-8", "replace")).digest()[:DIGEST_BYTES]
