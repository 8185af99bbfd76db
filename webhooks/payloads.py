"""Builds a delivery's body from the records as they are now."""

import json

from django.conf import settings
from django.utils.module_loading import import_string
from rest_framework.utils.encoders import JSONEncoder

from lorecore.public_url import absolute_url
from lorecore.reports import Report
from memory.api.feed import present_event
from memory.api.presenters import MemoryShape, present_memory
from memory.models import Status
from permissions.actor import Actor
from permissions.models import Audience, Event
from webhooks import event_types, slack, visibility
from webhooks.models import Delivery, Format, Webhook


def build(owner: Actor, webhook: Webhook, delivery: Delivery) -> bytes | None:
    """None if there is nothing that the webhook may send."""
    report = _report(owner, webhook, delivery)
    if report is None:
        return None
    if webhook.format == Format.SLACK:
        body = slack.message(report)
    else:
        body = {"type": delivery.type, "timestamp": delivery.occurred_at, "data": report.data}
    return json.dumps(body, cls=JSONEncoder, separators=(",", ":")).encode()


def _report(owner: Actor, webhook: Webhook, delivery: Delivery) -> Report | None:
    scope = webhook.scope
    if delivery.event_id:
        visible = visibility.events(owner, webhook).filter(id=delivery.event_id)
        event = visible.select_related("scope", "author", "acting_for").first()
        return _of_event(owner, webhook, event) if event else None
    if delivery.type == event_types.PING:
        data = {"webhook": webhook.id, "scope": scope.label}
        page = absolute_url(f"/webhooks/{webhook.id}")
        return Report(data, f"Teamlore can send the events of {scope} here.", {}, page)
    if builder := settings.WEEKLY_REPORTS.get(delivery.type):
        week = {"since": delivery.occurred_at - event_types.WEEK, "until": delivery.occurred_at}
        return import_string(builder)(actor=visibility.any_reader(webhook), scope=scope, **week)
    return None


def _of_event(owner: Actor, webhook: Webhook, event: Event) -> Report | None:
    data = {**present_event(event), "memory": None}
    if event.audience == Audience.EVERYONE:
        title = f"Events of {webhook.scope} before {event.at:%Y-%m-%d} were pruned, and not sent."
        return Report(data, title, {}, absolute_url(f"/webhooks/{webhook.id}"))
    by = event.author_label + (f" for {event.acting_for_label}" if event.acting_for else "")
    family, _, action = event.type.replace("_", " ").partition(".")
    where = f"in {webhook.scope}, by {by}"
    if event.audience != Audience.MEMORY:
        details = [f"{name}: {value}" for name, value in event.detail.items()]
        title = f"{family.capitalize()} {action} {where}"
        page = "/audit" if event.audience == Audience.ADMIN else "/activity"
        return Report(data, title, {"": details}, absolute_url(page))
    memory = visibility.memories(owner).filter(id__in=[event.object_id]).first()
    if memory is None:
        return None
    # The owner's own view would name their restricted memories and private conversations.
    shown = present_memory(visibility.any_reader(webhook), memory)
    title = f"{memory.kind.capitalize()} {action} {where}"
    return Report(data | {"memory": shown}, title, {"": _lines(shown)}, memory.url)


def _lines(memory: MemoryShape) -> list[str]:
    lines = [
        memory["text"],
        memory["reason"] and f"Reason: {memory['reason']}",
        memory["result"] and f"Result: {memory['result']}",
        "It waits for approval." if memory["status"] == Status.PROPOSED else "",
    ]
    return [line for line in lines if line]
