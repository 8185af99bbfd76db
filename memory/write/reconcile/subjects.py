"""A subject's new address, number or name replaces the old one, with no judge."""

from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from memory import access
from memory.kinds import Kind
from memory.models import Memory, Status
from memory.models.sources import SUBJECT_LABEL
from memory.write import locks, supersession
from memory.write.drafts import Draft, Origin, Passage
from memory.write.reconcile import attributes, neighbours, pairs, policy
from memory.write.remember import remember
from permissions.actor import Actor

KINDS = (Kind.FACT, Kind.PREFERENCE, Kind.DECISION, Kind.CONSTRAINT)
MOST_COMPARED = 500
# Mem0's runs are sessions with one user, who has one address in all of them.
SAME_USER = frozenset({SUBJECT_LABEL, "run_id"})


def replace_old_values(actor: Actor, memory: Memory) -> None:
    """Whichever of two statements occurred later wins, in whatever order they arrive."""
    if not (memory.subject and memory.kind in KINDS and neighbours.is_comparable(memory)):
        return
    if not any(values for _, values in attributes.values_in(memory.text)):
        return
    for other in _others(actor, memory):
        older, newer = policy.in_order(other, memory)
        if _may_replace(older, newer):
            rest = attributes.what_remains(older.text, newer.text)
            if rest is not None:
                _replace(actor.about(memory.subject), older, newer, rest)


def left_to_the_judge(memory: Memory, others: Sequence[Memory]) -> list[Memory]:
    """Skip pairs of contact details: the judge cannot tell a sister's address from one's own."""
    if not (memory.subject and attributes.holds_a_value(memory.text)):
        return list(others)
    return [other for other in others if not attributes.holds_a_value(other.text)]


def _others(actor: Actor, memory: Memory) -> list[Memory]:
    alike = access.memories(actor).filter(
        scope=memory.scope, subject=memory.subject, restricted=False
    )
    peers = (
        access.same_audience(actor, memory) if memory.restricted else alike.exclude(id=memory.id)
    )
    current = peers.filter(status=Status.ACTIVE, verbatim=False, kind__in=KINDS)
    return [
        other
        for other in current.order_by("-occurred_at", "id")[:MOST_COMPARED]
        if len(other.text) <= pairs.LONGEST
        and {name for name, _ in other.labels.items() ^ memory.labels.items()} <= SAME_USER
    ]


def _may_replace(older: Memory, newer: Memory) -> bool:
    is_to_come = newer.valid_from is not None and newer.valid_from > timezone.now()
    are_two_slots = older.key and newer.key
    return not (is_to_come or newer.valid_until or are_two_slots)


@transaction.atomic
def _replace(actor: Actor, older: Memory, newer: Memory, rest: str) -> None:
    locks.lock_scopes([older.scope_id])
    stored = access.memories(actor).filter(id__in=[older.id, newer.id], status=Status.ACTIVE)
    if set(stored.values_list("id", "version")) != {
        (one.id, one.version) for one in (older, newer)
    }:
        return
    if older.pinned or (rest and older.restricted):
        supersession.contest(actor, newer, older)
        return
    supersession.replace_or_contest(actor, new=newer, old=older)
    if rest and older.status == Status.SUPERSEDED:
        remember(actor=actor, draft=_rest_of(older, rest))


def _rest_of(older: Memory, text: str) -> Draft:
    """A draft of the clauses that still hold, such as an allergy mentioned with the old address."""
    cited = older.citations.values_list("message_id", "start", "end")
    kept = ("kind", "labels", "metadata", "tags", "occurred_at", "valid_until", "importance")
    return Draft(
        scope=older.scope.label,
        text=text,
        confidence=older.confidence,
        origin=Origin(
            authority=older.authority,
            provenance=older.provenance,
            passages=[Passage(*span) for span in cited],
            derived_from=[older.id],
        ),
        **{name: getattr(older, name) for name in kept},
    )
