"""Promotions, and the suggestions that lead to them."""

from datetime import datetime

from rest_framework import serializers
from typing_extensions import TypedDict

from federation import promotions, suggestions
from federation.models import Promotion
from memory import access
from memory.api.endpoints import Data, Endpoint, operation
from memory.api.inputs import Input, Name, Paging
from memory.api.memory_inputs import SeenInput
from memory.api.paging import Page, bad_cursor, decode_cursor, encode_cursor, page
from memory.api.presenters import MemoryShape, present_memories
from memory.api.schema import fill
from permissions.actor import Actor


class PromotionInput(Input):
    memory = Name()
    target = Name(help_text="org, or the caller's own scope.")


class PromotionQuery(Paging):
    past = serializers.BooleanField(default=False, help_text="Also those that were decided.")


class PromotionShape(TypedDict):
    id: str
    state: str
    source: str
    target: str
    # Each of these two is None unless the caller sees it.
    memory: MemoryShape | None
    copy: MemoryShape | None
    requested_by: str
    released_by: str | None
    created_at: datetime


class RecurrenceShape(TypedDict):
    id: str
    scope: str
    text: str
    url: str


class SuggestionShape(TypedDict):
    memory: MemoryShape
    target: str
    recurrences: list[RecurrenceShape]


class PromotionEndpoint(Endpoint):
    def reload(self, actor: Actor, id: str) -> PromotionShape:
        return present_promotion(actor, promotions.get(actor, id))


class Promotions(PromotionEndpoint):
    @operation("List promotions", query=PromotionQuery)
    def get(self, actor: Actor, query: Data) -> Page[PromotionShape]:
        rows = promotions.visible(actor)
        if not query["past"]:
            rows = rows.filter(promotions.undecided())
        return page(rows, query, lambda found: present_promotions(actor, found))

    @operation("Ask to promote a memory", body=PromotionInput, status=201)
    def post(self, actor: Actor, body: Data) -> PromotionShape:
        asked = promotions.request(actor=actor, memory_id=body["memory"], target=body["target"])
        return present_promotion(actor, asked)


class OnePromotion(PromotionEndpoint):
    @operation("Read a promotion")
    def get(self, actor: Actor, id: str) -> PromotionShape:
        return self.reload(actor, id)

    @operation("Decline or withdraw a promotion", status=204)
    def delete(self, actor: Actor, id: str) -> None:
        promotions.decline(actor=actor, promotion_id=id)


class ReleasePromotion(PromotionEndpoint):
    @operation("Approve a promotion as the source project", body=SeenInput)
    def post(self, actor: Actor, id: str, body: Data) -> PromotionShape:
        return present_promotion(actor, promotions.release(actor=actor, promotion_id=id, **body))


class AcceptPromotion(PromotionEndpoint):
    @operation("Approve a promotion as the target scope", body=SeenInput)
    def post(self, actor: Actor, id: str, body: Data) -> PromotionShape:
        return present_promotion(actor, promotions.accept(actor=actor, promotion_id=id, **body))


class Suggestions(Endpoint):
    @operation("List memories that recur across the caller's projects", query=Paging)
    def get(self, actor: Actor, query: Data) -> Page[SuggestionShape]:
        found = suggestions.suggestions(actor)
        if "cursor" in query:
            after = _sort_key(query["cursor"])
            found = [one for one in found if suggestions.order(one) > after]
        shown = found[: query["limit"]]
        following = encode_cursor(suggestions.order(shown[-1])) if len(found) > len(shown) else None
        memories = present_memories(actor, [one.memory for one in shown])
        return {"results": list(map(_present_suggestion, shown, memories)), "next": following}


class OneSuggestion(Endpoint):
    @operation("Stop suggesting this memory to the caller", status=204)
    def delete(self, actor: Actor, id: str) -> None:
        suggestions.dismiss(actor=actor, memory_id=id)


def present_promotion(actor: Actor, promotion: Promotion) -> PromotionShape:
    return present_promotions(actor, [promotion])[0]


def present_promotions(actor: Actor, rows: list[Promotion]) -> list[PromotionShape]:
    ids = [key for row in rows for key in (row.memory_id, row.copy_id) if key]
    seen = present_memories(actor, list(access.memories(actor).filter(id__in=ids)))
    memories = {memory["id"]: memory for memory in seen}
    return [
        fill(
            PromotionShape,
            row,
            state=promotions.state(row),
            source=row.memory.scope.label,
            memory=memories.get(str(row.memory_id)),
            copy=memories.get(str(row.copy_id)),
        )
        for row in rows
    ]


def _present_suggestion(suggestion: suggestions.Suggestion, memory: MemoryShape) -> SuggestionShape:
    recurrences = [fill(RecurrenceShape, one) for one in suggestion.recurrences]
    return {"memory": memory, "target": suggestion.target, "recurrences": recurrences}


def _sort_key(cursor: str) -> tuple[int, str]:
    rank, memory_id = decode_cursor(cursor, 2)
    try:
        return int(rank), memory_id
    except ValueError:
        raise bad_cursor() from None
