"""The rule finder's vectors: a worker stores them, and every process reads them from there."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from uuid import UUID

import numpy as np
from django.db import transaction
from django.db.models import Q

from memory import access, queues
from memory.inference import ModelUnavailable, rule_finder
from memory.models import RuleVectors
from memory.rules.matching import parts_of
from memory.search.statement_vectors import Statement, statement_vectors
from memory.search.vectors import embedder_code
from permissions.actor import Actor
from permissions.models import Organisation, Scope

logger = logging.getLogger(__name__)

BATCH = 128
SLICE_CHARACTERS = 16_000
# A call embeds at most this many rules that have no stored vector, in the order given.
MOST_EMBEDDED_AT_ONCE = 200
DIGEST_BYTES = 8

_rotation = queues.Rotation()


def rule_vectors(rules: Sequence[Statement]) -> dict[str, np.ndarray]:
    """By text, for rules that have passed the gate. Raises ModelUnavailable."""
    finder = rule_finder()
    ready = [rule for rule in rules if not finder.must_wait(rule[0])]
    return statement_vectors(
        ready, embedder=finder, stored=_stored, most_to_embed=MOST_EMBEDDED_AT_ONCE
    )


def pending_count(organisation: Organisation) -> int:
    return RuleVectors.objects.filter(_pending(), memory__scope__organisation=organisation).count()


def store_pending() -> int:
    """Give how many rules were done. Workers may race: the same text gives the same vector."""
    code = embedder_code(rule_finder())
    try:
        for lane in _rotation.turns(queues.lanes_without_vectors(RuleVectors, "finder", code)):
            if done := _store_slice(lane, code):
                return done
    except ModelUnavailable as error:
        logger.warning("Rules will be embedded later. %s", error)
    return 0


def _store_slice(lane: queues.Lane, code: int) -> int:
    pending = RuleVectors.objects.filter(
        finder=lane.made_by, bulk=lane.bulk, scope_id__range=(lane.scope_id, lane.scope_id)
    )
    rows = dict(pending.order_by("-scope_id", "-id").values_list("id", "memory_id")[:BATCH])
    scope = Scope.objects.select_related("organisation").get(id=lane.scope_id)
    visible = access.memories(Actor.for_job("reindex", scope, system=True))
    # Read after the rows, so that a text which is edited meanwhile has no row left to fill.
    found = dict(visible.filter(id__in=rows.values()).values_list("id", "text"))
    texts = {row_id: found.get(memory_id, "") for row_id, memory_id in rows.items()}
    fitting = queues.slice_length(map(len, texts.values()), SLICE_CHARACTERS)
    packed = {row_id: _packed(texts[row_id]) for row_id in list(texts)[:fitting]}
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
    # A part whose model is missing is left out, and embedded when a check needs it.
    parts = [part for part in parts_of(text) if part and not rule_finder().must_wait(part)]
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
