"""Events as sentences, for the activity feed and the audit log."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.db.models.functions import Left
from django.template.defaultfilters import date
from django.utils import timezone

from memory import access
from memory.access.authorship import rewrites
from memory.models import Memory, Revision
from permissions.actor import Actor
from permissions.models import Audience, Event, Principal, Team
from permissions.names import as_ids

EXCERPT = 240
_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+(Z|\+00:00)")
# For any other type the phrase is built from its name: `team.created` is "created a team".
PHRASES = {
    "memory.created": "added a memory",
    "memory.updated": "changed a memory",
    "memory.superseded": "replaced a memory",
    "memory.conflicted": "opened a conflict",
    "memory.settled": "settled a conflict",
    "memory.claimed": "claimed a task",
    "memory.renewed": "renewed a claim",
    "memory.released": "released a task",
    "memory.feedback": "gave feedback",
    "memory.recheck": "asked for a recheck",
    "memory.stale": "found a memory stale",
    "memory.fresh": "cleared a stale memory",
    "memory.reviewed": "found that a plan or task still stands",
    "link.conflict_found": "found a conflict across a link",
    "link.duplicate_found": "found a duplicate across a link",
    "conversation.updated": "added to a conversation",
    "document.created": "added a document",
    "document.updated": "replaced a document",
    "document.removed": "removed a document whose file is gone",
    "grant.created": "gave a role to",
    "grant.limited": "capped the role of",
    "grant.revoked": "took a role from",
    "org.created": "created the organisation",
    "org.updated": "changed the organisation",
    "person.created": "added",
    "person.let_in": "issued a token and a sign-in link for",
    "person.password_changed": "set a password for",
    "person.password_reset": "reset the password of",
    "person.sso_connected": "connected single sign-on for",
    "person.sso_disconnected": "disconnected single sign-on for",
    "subjects.browsed": "listed the end users",
    "subject.opened": "opened an end user's records",
    "subject.erased": "erased an end user",
    "token.created": "issued a token for",
    "token.revoked": "revoked a token of",
    "token.rotated": "rotated a token of",
    "token.updated": "changed a token of",
    "webhook.rotated": "rotated a webhook's secret",
    "webhook.skipped": "skipped a webhook's delivery",
    "job.failed": "failed",
}


class Activity(NamedTuple):
    event: Event
    phrase: str
    # The agent or team that it is about, or a person's label.
    principal: Principal | Team | str
    detail: str
    # The memory as it is now, with the start of its text as `excerpt`.
    memory: Any
    # The later revision that gave it those words, if somebody else wrote them.
    rewrite: Revision | None


class FeedPage(NamedTuple):
    activities: list[Activity]
    # The value of `?before=` for the next page, if there is one.
    older: str


def visible(actor: Actor) -> QuerySet[Event]:
    events = access.events(actor).exclude(type="resync")
    return events.select_related("scope", "author", "acting_for").order_by("-sequence")


def feed_page(actor: Actor, events: QuerySet[Event], *, before: str = "", size: int) -> FeedPage:
    """Page by event id and not by number, since counting the whole log would be slow."""
    if before:
        events = events.filter(
            sequence__lt=visible(actor).filter(id__in=as_ids(before)).values("sequence")
        )
    found = list(events[: size + 1])
    older = found[size - 1].id.hex if len(found) > size else ""
    return FeedPage(describe(actor, found[:size]), older)


def describe(actor: Actor, events: Sequence[Event]) -> list[Activity]:
    ids = [event.object_id for event in events if event.audience == Audience.MEMORY]
    rows = access.memories(actor).only(
        "kind", "status", "scope", "restricted", "author", "published"
    )
    rows = rows.annotate(excerpt=Left("text", EXCERPT))
    memories = {memory.id: memory for memory in rows.filter(id__in=ids)}
    named = _holders(actor)
    rewritten = rewrites(actor, list(memories.values()))

    def rewrite_after(event: Event) -> Revision | None:
        rewrite = rewritten.get(event.object_id)  # type: ignore[arg-type]
        return rewrite if rewrite and rewrite.at > event.at else None

    return [
        Activity(
            event,
            _phrase(event, memories.get(event.object_id)),  # type: ignore[arg-type]
            named.get(label := event.detail.get("principal", ""), label),
            _MOMENT.sub(_in_words, detail_of(event, without="principal")),
            memories.get(event.object_id),  # type: ignore[arg-type]
            rewrite_after(event),
        )
        for event in events
    ]


def detail_of(event: Event, *, without: str = "") -> str:
    parts = []
    for name, value in event.detail.items():
        if name != without and value not in (None, [], ""):
            shown = ", ".join(map(str, value)) if isinstance(value, list) else value
            parts.append(f"{name.replace('_', ' ')}: {shown}")
    return "; ".join(parts)


def _holders(actor: Actor) -> dict[str, Principal | Team]:
    """Removed ones too, since the log outlives them."""
    agents = Principal.objects.filter(organisation=actor.organisation, kind=Principal.Kind.AGENT)
    teams = Team.objects.filter(organisation=actor.organisation)
    holders: list[Principal | Team] = [*agents, *teams]
    return {holder.label: holder for holder in holders}


def _in_words(found: re.Match[str]) -> str:
    try:
        return date(timezone.localtime(datetime.fromisoformat(found[0])), "j M Y, H:i")
    except (ValueError, OverflowError):
        # A name may only look like a time.
        return found[0]


def _phrase(event: Event, memory: Memory | None) -> str:
    if event.type == "memory.created" and memory and not memory.published:
        return "proposed a memory"
    noun, _, verb = event.type.replace("_", " ").partition(".")
    is_named = noun != "memory" and "principal" in event.detail
    article = "an" if noun[0] in "aeiou" else "a"
    return PHRASES.get(event.type, verb if is_named else f"{verb} {article} {noun}")
