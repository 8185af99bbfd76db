"""The open plans and tasks that rest on a decision that has changed since.

The flag is computed from the cause's history, so it clears by itself if the change is undone.
"""

from collections import defaultdict
from collections.abc import Collection
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery, TextField
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce

from lorecore.statements import array, fetch
from memory.access.records import memories
from memory.kinds import RULES, Kind
from memory.models import Edge, EdgeType, Revision, Status
from memory.models.memories import FADING_JOBS
from permissions.actor import Actor

DEPENDENT_KINDS = (Kind.PLAN, Kind.TASK)
CAUSE_KINDS = (Kind.DECISION, Kind.PLAN, *sorted(RULES))
RESTS_ON = (EdgeType.CAUSED_BY, EdgeType.DERIVED_FROM)
# Most plans and tasks have no cause that was ever changed, and the ORM is slow to find that out.
MAY_BE_FLAGGED = f"""
    SELECT DISTINCT source_id FROM unnest(%(ids)s::uuid[]) AS wanted (key), LATERAL (
        SELECT * FROM memory_edge WHERE source_id = key AND type = ANY('{array(RESTS_ON)}') OFFSET 0
    ) AS edge
    WHERE (SELECT updated_at FROM memory_memory WHERE id = target_id)
        > coalesce(reviewed_at, created_at)
"""


def changed_causes(actor: Actor) -> QuerySet[Edge]:
    """Edges from an open plan or task to a changed cause, where the actor sees both."""
    visible = memories(actor)
    history = Revision.objects.filter(memory=OuterRef("target"))
    then = history.filter(at__lte=OuterRef("since")).order_by("-version")

    def as_it_was(name: str) -> Subquery:
        value = then.annotate(value=KT(f"snapshot__{name}")).values("value")[:1]
        return Subquery(value, output_field=TextField())

    edges = Edge.objects.filter(
        type__in=RESTS_ON,
        source__in=visible.filter(kind__in=DEPENDENT_KINDS, status=Status.ACTIVE),
        target__in=visible.filter(kind__in=CAUSE_KINDS),
    ).alias(since=Coalesce("reviewed_at", "created_at"))
    later = history.filter(at__gt=OuterRef("since")).exclude(job__in=FADING_JOBS)
    was_current = Q(old_status__in=[Status.ACTIVE, Status.PROPOSED])
    # A plan that was carried out has not changed.
    has_ended = Q(target__status__in=[Status.SUPERSEDED, Status.ARCHIVED]) | Q(
        target__status=Status.RESOLVED, target__kind__in=RULES
    )
    is_reworded = Q(old_text__isnull=False) & ~Q(old_text=F("target__text"))
    return (
        edges.filter(Exists(later), target__updated_at__gt=F("since"))
        .alias(old_text=as_it_was("text"), old_status=as_it_was("status"))
        .filter(was_current & has_ended | is_reworded | Q(target__status=Status.ERASED))
    )


def changed_causes_of(actor: Actor, shown_ids: Collection[UUID | str]) -> dict[str, list[str]]:
    """For plans and tasks that have passed the gate: the ids of each one's changed causes."""
    found: dict[str, list[str]] = defaultdict(list)
    rows = fetch(MAY_BE_FLAGGED, {"ids": array(shown_ids)}, prepare=True) if shown_ids else []
    if rows:
        edges = changed_causes(actor).filter(source__in=[key for (key,) in rows]).order_by("id")
        for source, target in dict.fromkeys(edges.values_list("source", "target")):
            found[str(source)].append(str(target))
    return found
