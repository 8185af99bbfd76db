"""The entities that memories name."""

from functools import partial

from typing_extensions import TypedDict

from lorecore import limits
from lorecore.errors import NotFound
from memory import access
from memory.api.endpoints import Data, SubjectEndpoint, operation
from memory.api.inputs import ScopedPaging
from memory.api.paging import Page, decode_cursor, encode_cursor, page
from memory.api.presenters import MemoryShape, RelationShape, present_memories
from memory.search import graph
from memory.text.entities import entity_key, entity_keys
from permissions.actor import Actor


class EntityRowShape(TypedDict):
    name: str
    count: int


class CitedRelationShape(RelationShape):
    memory: str


class EntityShape(TypedDict):
    name: str
    memories: list[MemoryShape]
    relations: list[CitedRelationShape]
    # For the rest of `memories`.
    next: str | None


class Entities(SubjectEndpoint):
    @operation("List entities", query=ScopedPaging)
    def get(self, actor: Actor, query: Data) -> Page[EntityRowShape]:
        (after,) = decode_cursor(query["cursor"], 1) if "cursor" in query else [""]
        limit = query["limit"]
        scope_filter = access.scope_filter(actor, query.get("scope"))
        found = graph.entities(actor, scope_filter, after=after, limit=limit + 1)
        return {
            "results": [{"name": one.name, "count": one.memory_count} for one in found[:limit]],
            "next": encode_cursor([found[limit - 1].key]) if len(found) > limit else None,
        }


class OneEntity(SubjectEndpoint):
    @operation("Read an entity's memories and relations", query=ScopedPaging)
    def get(self, actor: Actor, name: str, query: Data) -> EntityShape:
        key = entity_key(name)
        about = graph.memories_about(actor, access.scope_filter(actor, query.get("scope")), name)
        newest = about.order_by("created_at").last()
        if newest is None:
            raise NotFound("There is no such entity.")
        memories = page(about, query, partial(present_memories, actor))
        related = about.filter(relation__isnull=False).order_by("-created_at")[: limits.BATCH]
        return {
            "name": graph.spelling(key, newest),
            "memories": memories["results"],
            "relations": [
                {**relation, "memory": str(id)}  # type: ignore[typeddict-item]
                for id, relation in related.values_list("id", "relation")
                if key in entity_keys([], relation)
            ],
            "next": memories["next"],
        }
