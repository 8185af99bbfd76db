from datetime import date, datetime

from teamlore_client.calls import Call, given, listing, operation, route
from teamlore_client.types import Record


class Briefings:
    @operation
    def overview(
        self,
        *,
        scope: str | None = None,
        budget: int | None = None,
        topic: str | None = None,
        page: int | None = None,
    ) -> Call[Record]:
        """What a newcomer needs, as `sections`, and as `text` within `budget` tokens."""
        query = given(scope=scope, budget=budget, topic=topic, page=page)
        return Call("GET", "/overview", query=query)

    @operation
    def digest(
        self,
        period: str | None = None,
        *,
        scope: str | None = None,
        since: datetime | date | str | None = None,
        until: datetime | date | str | None = None,
        limit: int | None = None,
        time_zone: str | None = None,
    ) -> Call[Record]:
        """What changed in a period such as "last month", by default the last seven days."""
        span = given(period=period, since=since, until=until, time_zone=time_zone)
        return Call("GET", "/digest", query=given(scope=scope, limit=limit, **span))

    @operation
    def impact(self, *, scope: str | None = None, weeks: int | None = None) -> Call[Record]:
        """For admins: actions stopped, lessons and notices delivered, and captured notes kept."""
        return Call("GET", "/impact", query=given(scope=scope, weeks=weeks))

    @listing
    def pinned_questions(self, *, scope: str | None = None) -> Call[Record]:
        """Pass a row's `question` to `ask` for its answer."""
        return Call("GET", "/questions", query=given(scope=scope))

    @operation
    def pin_question(
        self, question: str, *, scope: str | None = None, private: bool | None = None
    ) -> Call[Record]:
        """Its `url` is a page whose answer stays up to date."""
        return Call("POST", "/questions", given(question=question, scope=scope, private=private))

    @operation
    def unpin_question(self, id: str) -> Call[None]:
        return Call("DELETE", route("questions", id))
