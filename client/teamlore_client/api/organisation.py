from collections.abc import Mapping, Sequence
from typing import Any, Literal

from teamlore_client.calls import Call, given, listing, operation, route
from teamlore_client.types import Identity, Record, Role, Time

Collection = Literal[
    "projects", "people", "teams", "agents", "tokens", "grants", "links", "jobs", "webhooks"
]


class Organisation:
    @operation
    def me(self) -> Call[Identity]:
        """The token's principal, and its role in each scope."""
        return Call("GET", "/me")

    @operation
    def status(self) -> Call[Record]:
        """`pending` counts the organisation's unfinished background work."""
        return Call("GET", "/status")

    @operation
    def create_project(
        self, slug: str, *, name: str | None = None, policy: str | None = None
    ) -> Call[Record]:
        return Call("POST", "/projects", given(slug=slug, name=name, policy=policy))

    @operation
    def invite(self, username: str, email: str) -> Call[Record]:
        """Add a person. Send them the reply's `invite_url`."""
        return Call("POST", "/people", {"username": username, "email": email})

    @operation
    def create_team(self, slug: str, *, members: Sequence[str] | None = None) -> Call[Record]:
        return Call("POST", "/teams", given(slug=slug, members=members))

    @operation
    def create_agent(self, slug: str, *, name: str | None = None) -> Call[Record]:
        return Call("POST", "/agents", given(slug=slug, name=name))

    @operation
    def create_token(
        self,
        *,
        agent: str | None = None,
        for_me: bool | None = None,
        default_scope: str | None = None,
        scopes: Sequence[str] | None = None,
        role: Role | None = None,
        subject: str | None = None,
        expires_at: Time | None = None,
    ) -> Call[Record]:
        """A personal token, or one for your agent. The reply's `token` is shown only once."""
        holder = given(agent=agent, for_me=for_me, default_scope=default_scope)
        limits = given(scopes=scopes, role=role, subject=subject, expires_at=expires_at)
        return Call("POST", "/tokens", holder | limits)

    @operation
    def rotate_token(self, id: str) -> Call[Record]:
        return Call("POST", route("tokens", id, "rotate"))

    @operation
    def grant(
        self, principal: str, role: Role, *, scope: str | None = None, memory: str | None = None
    ) -> Call[Record]:
        """Set a principal's role on a scope, or on one memory."""
        body = given(principal=principal, role=role, scope=scope, memory=memory)
        return Call("POST", "/grants", body)

    @operation
    def offer_link(
        self,
        source: str,
        target: str,
        *,
        kinds: Sequence[str] | None = None,
        expires_at: Time | None = None,
    ) -> Call[Record]:
        """Offer to show one project's memories in another."""
        body = given(source=source, target=target, kinds=kinds, expires_at=expires_at)
        return Call("POST", "/links", body)

    @operation
    def accept_link(self, id: str, *, version: str | None = None) -> Call[Record]:
        """Accept a link. Raises Conflict if its terms have changed since `version`."""
        return Call("POST", route("links", id, "accept"), given(version=version))

    @operation
    def run_job(self, name: str, *, scope: str, dry_run: bool = False) -> Call[Record]:
        """Queue a scheduled job now. `read("jobs", id)` gives its state and report."""
        return Call("POST", "/jobs", {"name": name, "scope": scope, "dry_run": dry_run})

    @operation
    def create_webhook(
        self,
        url: str,
        *,
        scope: str,
        events: Sequence[str] | None = None,
        kinds: Sequence[str] | None = None,
        format: Literal["json", "slack"] | None = None,
    ) -> Call[Record]:
        """Send a scope's events to a URL. The reply's `secret` is shown only once."""
        body = given(url=url, scope=scope, events=events, kinds=kinds, format=format)
        return Call("POST", "/webhooks", body)

    @operation
    def rotate_webhook(self, id: str) -> Call[Record]:
        """Get a new `secret`. The old one signs too, for a day."""
        return Call("POST", route("webhooks", id, "rotate"))

    @operation
    def pause_webhook(self, id: str) -> Call[Record]:
        return Call("POST", route("webhooks", id, "pause"))

    @operation
    def resume_webhook(self, id: str) -> Call[Record]:
        """Go on from where it stopped, with you as its owner."""
        return Call("POST", route("webhooks", id, "resume"))

    @operation
    def ping_webhook(self, id: str, *, report: str | None = None) -> Call[Record]:
        """Queue a test message, or a report on the last seven days. `deliveries` has the result."""
        return Call("POST", route("webhooks", id, "ping"), given(report=report))

    @listing
    def deliveries(self, webhook: str) -> Call[Record]:
        """A webhook's log, newest first."""
        return Call("GET", route("webhooks", webhook, "deliveries"))

    @operation
    def redeliver(self, webhook: str, delivery: str) -> Call[Record]:
        return Call("POST", route("webhooks", webhook, "deliveries", delivery, "redeliver"))

    @operation
    def skip_delivery(self, webhook: str, delivery: str) -> Call[Record]:
        """Give up on a pending delivery, so that the rest can follow."""
        return Call("POST", route("webhooks", webhook, "deliveries", delivery, "skip"))

    @listing
    def each(self, collection: Collection, **filters: Any) -> Call[Record]:
        return Call("GET", route(collection), query=filters)

    @operation
    def read(self, collection: Collection, id: str) -> Call[Record]:
        return Call("GET", route(collection, id))

    @operation
    def change(self, collection: Collection, id: str, **changes: Any) -> Call[Record]:
        return Call("PATCH", route(collection, id), changes)

    @operation
    def remove(self, collection: Collection, id: str) -> Call[Record | None]:
        """Remove a member of a collection: this also revokes a token or a grant, or ends a link."""
        return Call("DELETE", route(collection, id))

    @operation
    def request(
        self, method: str, path: str, body: Any = None, *, query: Mapping[str, Any] | None = None
    ) -> Call[Any]:
        """Call any route under /api/v1, with the same retries and exceptions."""
        return Call(method.upper(), "/" + path.lstrip("/"), body, query or {})

    @listing
    def subjects(self, *, scope: str | None = None) -> Call[Record]:
        """The scope's end users. It needs the admin role, and is logged."""
        return Call("GET", "/subjects", query={"scope": scope})

    @operation
    def subject(self, id: str, *, scope: str | None = None) -> Call[Record]:
        """An end user's current profile, with the sources of each memory."""
        return Call("GET", route("subjects", id), query={"scope": scope})

    @operation
    def erase_subject(
        self, id: str, *, scope: str | None = None, dry_run: bool = False
    ) -> Call[Record]:
        """Erase an end user's records in the scope, and return a receipt. It cannot be undone."""
        return Call("DELETE", route("subjects", id), query={"scope": scope, "dry_run": dry_run})
