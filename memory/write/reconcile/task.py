"""The background task that compares new memories with their neighbours, one scope at a time."""

import logging
import random
import time

from django.db import InterfaceError, OperationalError
from django.db.models import Exists, OuterRef

from memory import access
from memory.inference import ModelUnavailable, get_embedder
from memory.models import IndexEntry, Memory
from memory.search.vectors import embedder_code
from memory.write import locks
from memory.write.reconcile import judges, links, neighbours, subjects
from permissions.actor import Actor
from permissions.models import Organisation, Scope

logger = logging.getLogger(__name__)

BATCH = 500
TURN_SECONDS = 2.0


def pending_count(organisation: Organisation) -> int:
    return Memory.objects.filter(unreconciled=True, scope__organisation=organisation).count()


def reconcile_pending() -> int:
    """Work for a few seconds and return how many memories were reconciled."""
    waiting = Memory.objects.filter(unreconciled=True).values("scope_id")
    scopes = list(Scope.objects.filter(id__in=waiting).select_related("organisation"))
    # Shuffle, so that a large import or a failure in one scope does not hold up the others.
    random.shuffle(scopes)
    deadline = time.monotonic() + TURN_SECONDS
    done = 0
    for scope in scopes:
        # Two workers in one scope would each skip the other's memory.
        with locks.alone_with(f"reconcile {scope.id}") as is_mine:
            done += _take_turn(scope, deadline) if is_mine else 0
        if done and time.monotonic() > deadline:
            break
    return done


def _take_turn(scope: Scope, deadline: float) -> int:
    actor = Actor.for_job("reconcile", scope, system=True)
    batch = _ready(actor, scope)
    exempt = [memory for memory in batch if not neighbours.is_comparable(memory)]
    links.mark_reconciled(actor=actor, memories=exempt)
    done = len(exempt)
    for memory in batch:
        if done and time.monotonic() > deadline:
            break
        try:
            done += _reconcile(actor, memory, batch) if memory.unreconciled else 0
        except (OperationalError, InterfaceError):
            raise
        except ModelUnavailable as error:
            logger.warning("Reconciling will be tried again later. %s", error)
            break
        except Exception as error:
            # One memory must not block the scope's queue. It stays pending, and is tried again.
            logger.error("Memory %s was not reconciled: %s.", memory.id, type(error).__name__)
    return done


def _ready(actor: Actor, scope: Scope) -> list[Memory]:
    """Oldest first. A memory waits for its vector, since that is how neighbours are found."""
    unembedded = IndexEntry.objects.filter(record_id=OuterRef("id"), part=0).exclude(
        embedder=embedder_code(get_embedder())
    )
    waiting = access.memories(actor).filter(~Exists(unembedded), scope=scope, unreconciled=True)
    batch = list(waiting.order_by("updated_at", "created_at")[:BATCH])
    for memory in batch:
        memory.scope = scope
    return batch


def _reconcile(actor: Actor, memory: Memory, batch: list[Memory]) -> int:
    """Reconcile `memory`, and the rest of its import if it is part of one. Returns how many."""
    subjects.replace_old_values(actor, memory)
    if memory.restricted or memory.subject or not neighbours.is_imported(actor, memory):
        _judge(actor, neighbours.of_one(actor, memory), use_llm=True)
        return 1
    together = [
        each
        for each in batch
        if each.unreconciled
        and not (each.restricted or each.subject)
        and (each.author_id, each.labels, each.version) == (memory.author_id, memory.labels, 1)
        and abs(each.created_at - memory.created_at) <= neighbours.IMPORT_WINDOW
    ]
    for found in neighbours.of_import(actor, together):
        _judge(actor, found, use_llm=False)
    links.mark_reconciled(actor=actor, memories=together)
    return len(together)


def _judge(actor: Actor, found: neighbours.Neighbours, *, use_llm: bool) -> None:
    others = subjects.left_to_the_judge(found.memory, found.others)
    relations = judges.relations(found.memory, others, use_llm=use_llm)
    pairs = list(zip(others, relations, strict=True))
    links.store(actor=actor, memory=found.memory, found=pairs)
