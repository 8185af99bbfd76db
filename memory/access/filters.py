"""The filters that lists and bulk changes share."""

from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Q, QuerySet

from lorecore.errors import Invalid
from memory.access.causes import changed_causes
from memory.access.records import find_conversation, memories
from memory.access.relations import citations
from memory.access.scopes import scope_filter
from memory.models import Memory
from memory.models.memories import up_for_recheck
from memory.text.entities import entity_key
from permissions.actor import Actor


@dataclass(frozen=True, kw_only=True)
class MemoryFilter:
    """Every part that is set must hold. Within a list, any one value will do."""

    scope: list[str] = field(default_factory=list)
    kind: list[str] = field(default_factory=list)
    status: list[str] = field(default_factory=list)
    entity: str = ""
    author: str = ""
    authority: str = ""
    topic: str = ""
    tag: str = ""
    key: str = ""
    conversation: str = ""
    pinned: bool | None = None
    recheck: bool = False
    changed_causes: bool = False
    labels: dict[str, str] = field(default_factory=dict)
    # By `occurred_at`, both ends included.
    since: datetime | None = None
    until: datetime | None = None
    # Any further condition, for a door with a grammar of its own.
    also: Q = field(default_factory=Q)

    @property
    def is_empty(self) -> bool:
        return self == MemoryFilter()


def filtered(actor: Actor, by: MemoryFilter) -> QuerySet[Memory]:
    conditions = {
        "kind__in": by.kind,
        "status__in": by.status,
        "entity_keys__contains": by.entity and [entity_key(by.entity)],
        "tags__contains": by.tag and [by.tag],
        "labels__contains": by.labels,
        "authority": by.authority,
        "topic": by.topic,
        "key": by.key,
        "occurred_at__gte": by.since,
        "occurred_at__lte": by.until,
    }
    found = memories(actor, scope_filter(actor, by.scope)).filter(by.also)
    found = found.filter(**{name: value for name, value in conditions.items() if value})
    if by.pinned is not None:
        found = found.filter(pinned=by.pinned)
    if by.recheck:
        found = found.filter(up_for_recheck())
    if by.changed_causes:
        found = found.filter(id__in=changed_causes(actor).values("source"))
    if by.author:
        found = found.filter(_written_by(by.author))
    if by.conversation:
        cited = citations(actor).filter(
            message__conversation=find_conversation(actor, by.conversation)
        )
        found = found.filter(id__in=cited.values("memory"))
    return found


def _written_by(label: str) -> Q:
    kind, _, slug = label.partition(":")
    if kind not in ("person", "agent", "job") or not slug:
        raise Invalid("author: write person:NAME, agent:NAME or job:NAME.")
    return Q(job=slug) if kind == "job" else Q(author__kind=kind, author__slug=slug, job="")
