"""Prunes the event log, but for its audit trail.

The last event that is pruned becomes a `resync` which everybody sees. So whoever follows the log
from an earlier place is told of the gap, in order, by whatever route they read it.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import takewhile
from uuid import UUID

from django.apps import apps
from django.conf import settings
from django.db import transaction
from django.db.models import Max, Q
from django.utils import timezone

from lorecore import batches
from permissions.models import Audience, Event, Organisation

# Who changed rights, and who erased or removed what. It is never pruned.
AUDIT_TRAIL = (
    Q(audience=Audience.ADMIN)
    | Q(type__in=["memory.shared", "memory.unshared", "document.removed"])
    | Q(type__endswith=".erased")
)
GAP = {
    "type": "resync",
    "audience": Audience.EVERYONE,
    "job": "retention",
    "detail": {"why": "older events were pruned"},
    **dict.fromkeys(("scope", "object_id", "recipient", "author", "acting_for")),
}


def oldest_kept() -> datetime | None:
    """None if all are kept. It moves once a day, so an idle follower resyncs at most that often."""
    if settings.TEAMLORE_EVENT_DAYS <= 0:
        return None
    # A session's notices are read from the events since its last call.
    days = max(settings.TEAMLORE_EVENT_DAYS, settings.TEAMLORE_NOTICE_DAYS + 1)
    moment = timezone.now() - timedelta(days=days)
    return moment.replace(hour=0, minute=0, second=0, microsecond=0)


def prune_events() -> None:
    if before := oldest_kept():
        for organisation in Organisation.objects.all():
            _prune(organisation, before)


def _prune(organisation: Organisation, before: datetime) -> None:
    log = Event.objects.filter(organisation=organisation)
    gaps = log.filter(audience=Audience.EVERYONE)
    after = gaps.aggregate(last=Max("sequence", default=0))["last"]
    while True:
        rows = log.filter(sequence__gt=after).order_by("sequence").values("id", "sequence", "at")
        old = list(takewhile(lambda row: row["at"] < before, rows[: batches.BATCH]))
        if not old:
            return
        after = old[-1]["sequence"]
        _replace_with_gap(organisation, [row["id"] for row in old], before)


@transaction.atomic
def _replace_with_gap(organisation: Organisation, ids: Sequence[UUID], at: datetime) -> None:
    # By name, since this package may not import `webhooks`.
    deliveries = apps.get_model("webhooks.Delivery").objects
    unsent = deliveries.filter(state="pending", event__isnull=False).values("event")
    log = Event.objects.filter(organisation=organisation).exclude(id__in=unsent)
    going = log.filter(id__in=ids).exclude(AUDIT_TRAIL)
    if last := going.order_by("sequence").last():
        earlier = Q(sequence__lt=last.sequence)
        going.filter(earlier).delete()
        log.filter(earlier, audience=Audience.EVERYONE).delete()
        deliveries.filter(event=last).delete()
        # It keeps its id, so that a follower who had reached it has missed nothing.
        log.filter(id=last.id).update(**GAP, at=at)
