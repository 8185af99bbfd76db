"""The event feed, by polling."""

from typing_extensions import TypedDict

from memory.api import feed
from memory.api.endpoints import Data, SubjectEndpoint, operation
from memory.api.feed import EventShape
from memory.api.inputs import Name, Paging
from permissions.actor import Actor


class EventQuery(Paging):
    after = Name(default=feed.START, help_text="A cursor, or `now` for one to start from.")


# Not a subclass of `Page[EventShape]`, whose rows would have no type in the OpenAPI document.
class EventPageShape(TypedDict):
    results: list[EventShape]
    next: str | None
    cursor: str


class Events(SubjectEndpoint):
    @operation("List events, oldest first", query=EventQuery)
    def get(self, actor: Actor, query: Data) -> EventPageShape:
        """A websocket on this path replays what follows `after`, and then stays live."""
        until = feed.head(actor.organisation)
        batch = feed.locate(actor, query.get("cursor") or query["after"])
        if not batch.events:
            batch = feed.read(actor, batch.position, until=until, limit=query["limit"])
        cursor = batch.position.cursor
        return {
            "results": batch.events,
            "next": cursor if batch.has_more else None,
            "cursor": cursor,
        }
