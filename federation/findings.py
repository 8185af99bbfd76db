"""Marks conflicts and duplicates across a link with edges. No memory is ever changed."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from federation.models import Pair, Scan, Verdict, unedited
from memory import access
from memory.access.rights import kinds_linked_into
from memory.models import Edge, EdgeType, Memory, Status
from memory.models.memories import in_force
from memory.write import locks, supersession
from permissions import assignments, events
from permissions.actor import Actor
from permissions.models import Link, Subject

EDGE_TYPES: dict[str, EdgeType] = {
    Verdict.CONFLICT: EdgeType.CONTRADICTS,
    Verdict.DUPLICATE: EdgeType.RESTATES,
}


class Finding(NamedTuple):
    local: Memory
    linked: Memory
    verdict: str


class _LinkInTarget(NamedTuple):
    id: UUID
    scope_id: UUID


@transaction.atomic
def draw(link: Link, findings: Sequence[Finding]) -> list[Finding]:
    """Draw each stored pair's edge, unless that was done before. Gives those that are new."""
    locks.lock_scopes([link.target_id])
    # Held to the commit, so that a link which ends now takes these edges with it.
    Link.objects.select_for_update(no_key=True).get(id=link.id)
    actor = Actor.for_job("federate", link.target)
    ids = {memory.id for finding in findings for memory in finding[:2]}
    current = access.memories(actor).filter(id__in=ids, status=Status.ACTIVE)
    still_seen = set(current.values_list("id", flat=True))
    drawn = []
    for finding in findings:
        first, second = sorted((finding.local.id, finding.linked.id))
        undrawn = Pair.objects.filter(first=first, second=second, drawn=False)
        if {first, second} <= still_seen and undrawn.update(drawn=True):
            supersession.link(finding.local, EDGE_TYPES[finding.verdict], [finding.linked])
            drawn.append(finding)
    # An event on either memory would tell that memory's other readers of one that they cannot see.
    for verdict in sorted({finding.verdict for finding in drawn}):
        about = _LinkInTarget(link.id, link.target_id)
        events.record(actor, f"link.{verdict}_found", Subject.SCOPE, [about])
    return drawn


def retract(link: Link) -> None:
    """After a link ends or narrows: undo the findings about whatever no longer crosses."""
    ends = [link.source_id, link.target_id]
    lapsed = Pair.objects.filter(first__scope__in=ends, second__scope__in=ends, drawn=True)
    for live in assignments.live_links(ends):
        if live.source_id in ends:
            kinds = kinds_linked_into([live.target_id], [live])[live.source_id]
            for side in ("first", "second"):
                crosses = {f"{side}__scope": live.source_id, f"{side}__kind__in": kinds}
                lapsed = lapsed.exclude(**crosses)
    _delete_edges(lapsed)
    lapsed.update(drawn=False)
    Scan.objects.filter(link=link).delete()


@transaction.atomic
def tidy(scope_ids: Sequence[UUID]) -> None:
    """Forget what no longer holds of these scopes' memories."""
    forget_outdated(Q(first__scope__in=scope_ids) | Q(second__scope__in=scope_ids))
    # A memory that is out of sight misses its new neighbours, so it is scanned anew if it returns.
    in_sight = Memory.objects.filter(in_force(), id=OuterRef("memory"), restricted=False)
    Scan.objects.filter(~Exists(in_sight), memory__scope__in=scope_ids).delete()


def forget_outdated(among: Q) -> None:
    """A verdict is about two wordings, and goes when either is edited or erased."""
    erased = Q(first__status=Status.ERASED) | Q(second__status=Status.ERASED)
    outdated = Pair.objects.filter(among, ~unedited() | erased)
    _delete_edges(outdated.filter(drawn=True))
    outdated.delete()


def _delete_edges(pairs: QuerySet[Pair]) -> None:
    for source, target in (("first", "second"), ("second", "first")):
        joined = pairs.filter(**{source: OuterRef("source"), target: OuterRef("target")})
        Edge.objects.filter(
            Exists(joined), source__in=pairs.values(source), type__in=EDGE_TYPES.values()
        ).delete()
