"""The types that a webhook can subscribe to."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Q

from lorecore.errors import Invalid

PING = "webhook.ping"
DEFAULT = ("memory.*",)
WEEK = timedelta(days=7)
# Reports are due on Mondays at this hour, in UTC.
REPORT_HOUR = 8

ACTIONS = {
    "memory": (
        *("created", "updated", "superseded", "archived", "restored", "resolved", "approved"),
        *("declined", "erased", "conflicted", "settled", "linked", "unlinked", "shared"),
        *("unshared", "feedback", "recheck", "reviewed", "claimed", "renewed", "released"),
        *("reverted", "stale", "fresh"),
    ),
    "conversation": ("updated", "erased"),
    "document": ("created", "updated", "removed", "erased"),
}
# The audit trail is taken a family at a time.
FAMILIES = (
    *ACTIONS,
    *("agent", "erasure", "export", "grant", "import", "job", "link", "org", "person"),
    *("project", "promotion", "team", "token", "webhook"),
)


def known() -> list[str]:
    exact = [f"{family}.{action}" for family, actions in ACTIONS.items() for action in actions]
    return [*settings.WEEKLY_REPORTS, *(f"{family}.*" for family in FAMILIES), *exact]


def checked(types: Sequence[str]) -> list[str]:
    if not types:
        raise Invalid("events: name at least one type, such as memory.*.")
    # They name an end user by a lasting pseudonym, which no erasure could take back once sent.
    if any(name.startswith(("subject.", "subjects.")) for name in types):
        raise Invalid(
            "events: events about end users are never sent. Read them with GET /events, or take "
            "erasure.* to learn that an erasure has finished."
        )
    if unknown := set(types).difference(known()):
        raise Invalid(f"events: {min(unknown)[:80]} is not a type. Known: {', '.join(known())}.")
    return list(dict.fromkeys(types))


def matching(types: Sequence[str]) -> Q:
    found = Q(type__in=types)
    for name in types:
        if name.endswith(".*"):
            found |= Q(type__startswith=name.removesuffix("*"))
    return found


def last_week_end(now: datetime) -> datetime:
    today = now.replace(hour=REPORT_HOUR, minute=0, second=0, microsecond=0)
    monday = today - timedelta(days=now.weekday())
    return monday if monday <= now else monday - WEEK
