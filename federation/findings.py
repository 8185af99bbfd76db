"""Keeps the edges across a link in step with the judged pairs. It changes no memory."""

from collections.abc import Collection, Sequence

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from federation.models import Pair, Scan, unedited
from memory import access
from memory.access.rights import kinds_linked_into
from memory.models import Status
from memory.models.memories import in_force
from memory.write import link_edges, locks
from memory.write.link_edges import Finding
from permissions import assignments
from permissions.actor import Actor
from permissions.models import Link, Scope


@transaction.atomic
def record(link: Link, findings: Sequence[Finding]) -> list[Finding]:
    """Add an edge for each finding that has never had one, and return those findings."""
    locks.lock_scopes([link.target_id])
    # Locked until the commit, so that a link which ends now removes these edges too.
    Link.objects.select_for_update(no_key=True).get(id=link.id)
    actor = Actor.for_job("federate", link.target)
    ids = {memory.id for finding in findings for memory in finding[:2]}
    current = access.memories(actor).filter(id__in=ids, status=Status.ACTIVE)
    visible = set(current.values_list("id", flat=True))
    new = []
    for finding in findings:
        first, second = sorted((finding.local.id, finding.linked.id))
        without_edge = Pair.objects.filter(first=first, second=second, drawn=False)
        if {first, second} <= visible and without_edge.update(drawn=True):
            new.append(finding)
    link_edges.add(actor=actor, link=link, findings=new)
    return new


def retract(link: Link) -> None:
    """After a link ends or narrows: remove the edges to memories that it no longer shares."""
    ends = [link.source_id, link.target_id]
    lapsed = Pair.objects.filter(first__scope__in=ends, second__scope__in=ends, drawn=True)
    for live in assignments.live_links(ends):
        if live.source_id in ends:
            kinds = kinds_linked_into([live.target_id], [live])[live.source_id]
            for side in ("first", "second"):
                crosses = {f"{side}__scope": live.source_id, f"{side}__kind__in": kinds}
                lapsed = lapsed.exclude(**crosses)
    link_edges.remove(pairs=lapsed)
    lapsed.update(drawn=False)
    Scan.objects.filter(link=link).delete()


@transaction.atomic
def delete_stale(scopes: Collection[Scope]) -> None:
    """Delete the outdated pairs and scans of these scopes' memories."""
    delete_outdated_pairs(Q(first__scope__in=scopes) | Q(second__scope__in=scopes))
    # A hidden or ended memory is not compared with new ones, so it needs a new scan if it returns.
    system = Actor.for_job("federate", *scopes, system=True)
    compared = access.memories(system).filter(in_force(), id=OuterRef("memory"), restricted=False)
    Scan.objects.filter(~Exists(compared), memory__scope__in=scopes).delete()


def delete_outdated_pairs(among: Q) -> None:
    """A verdict is about two texts, so it is deleted when either is edited or erased."""
    erased = Q(first__status=Status.ERASED) | Q(second__status=Status.ERASED)
    outdated = Pair.objects.filter(among, ~unedited() | erased)
    link_edges.remove(pairs=outdated.filter(drawn=True))
    outdated.delete()
