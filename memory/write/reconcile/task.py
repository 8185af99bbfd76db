"""The background task that compares new memories with their neighbours, one scope at a time."""

import logging
import time

from django.db import InterfaceError, OperationalError
from django.db.models import Exists, OuterRef

from memory import access, queues
from memory.inference import ModelUnavailable, get_embedder
from memory.models import IndexEntry, Memory
from memory.search.vectors import embedder_code
from memory.write import locks
from memory.write.reconcile import judges, links, neighbours, subjects
from permissions.actor import Actor
from permissions.models import Organisation, Scope

logger = logging.getLogger(__name__)

BATCH = 250
# How far down a lane a turn looks for memories that have their vectors.
MOST_LOOKED_AT = 1_000
TURN_SECONDS = 0.25

_rotation = queues.Rotation()


def pending_count(organisation: Organisation) -> int:
    return Memory.objects.filter(unreconciled=True, scope__organisation=organisation).count()


def reconcile_pending() -> int:
    """Give one lane its turn, and return how many memories were reconciled."""
    for lane in _rotation.turns(queues.lanes(Memory, "unreconciled")):
        # Two workers in one scope would each skip the other's memory.
        with locks.alone_with(f"reconcile {lane.scope_id}") as is_mine:
            if is_mine and (done := _take_turn(lane)):
                return done
    return 0


def _take_turn(lane: queues.Lane) -> int:
    deadline = time.monotonic() + TURN_SECONDS
    scope = Scope.objects.select_related("organisation").get(id=lane.scope_id)
    actor = Actor.for_job("reconcile", scope, system=True)
    batch = _ready(actor, scope, bulk=lane.bulk)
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


def _ready(actor: Actor, scope: Scope, *, bulk: bool) -> list[Memory]:
    """Oldest first. A memory waits for its vector, since that is how neighbours are found."""
    unembedded = IndexEntry.objects.filter(record_id=OuterRef("id"), part=0).exclude(
        embedder=embedder_code(get_embedder())
    )
    # Those that the embedder has put off may wait for good, so they must not fill the window.
    put_off = Exists(unembedded.filter(retry_at__isnull=False))
    lane = Memory.objects.filter(~put_off, unreconciled=True, bulk=bulk, scope=scope)
    waiting = access.memories(actor).filter(
        ~Exists(unembedded), id__in=lane.order_by("updated_at").values("id")[:MOST_LOOKED_AT]
    )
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
