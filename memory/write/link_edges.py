"""The conflict and duplicate edges between a project's memories and those of a linked project."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from memory.models import Edge, EdgeType, Memory
from memory.write import locks, supersession
from permissions import events
from permissions.actor import Actor
from permissions.models import Audience, Link

EDGE_TYPES = {"conflict": EdgeType.CONTRADICTS, "duplicate": EdgeType.RESTATES}


class Finding(NamedTuple):
    local: Memory
    linked: Memory
    # A key of `EDGE_TYPES`.
    verdict: str


class _LinkInTarget(NamedTuple):
    id: UUID
    scope_id: UUID


@transaction.atomic
def add(*, actor: Actor, link: Link, findings: Sequence[Finding]) -> None:
    locks.lock_scopes([link.target_id])
    for local, linked, verdict in findings:
        supersession.link(local, EDGE_TYPES[verdict], [linked])
    # The event is on the link: one on either memory would reveal the other to its readers.
    for verdict in sorted({finding.verdict for finding in findings}):
        about = _LinkInTarget(link.id, link.target_id)
        events.record(actor, f"link.{verdict}_found", Audience.SCOPE, [about])


def remove(*, pairs: QuerySet) -> None:
    """Delete the edges, in either direction, between each row's `first` and `second` memories."""
    for source, target in (("first", "second"), ("second", "first")):
        joined = pairs.filter(**{source: OuterRef("source"), target: OuterRef("target")})
        Edge.objects.filter(
            Exists(joined), source__in=pairs.values(source), type__in=EDGE_TYPES.values()
        ).delete()
