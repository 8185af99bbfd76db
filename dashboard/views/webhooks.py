"""Webhooks, each with its log of deliveries."""

from typing import Any

from django import forms
from django.conf import settings
from django.urls import reverse

from dashboard.choices import KINDS, Choices, administered_scopes
from dashboard.forms import Checkboxes, Form, Line, RowForm, Select
from dashboard.pages import Context, Outcome, Page, action, write_action
from permissions.actor import Actor
from permissions.roles import Role
from webhooks import deliveries, event_types, subscriptions
from webhooks.models import DeliveryState, Format

LOG_ROWS = 25


def _event_choices(_: Actor) -> Choices:
    return [(name, name) for name in event_types.known()]


class SettingsForm(Form):
    url = Line(
        "New URL", secret=True, required=False, help_text="Leave it empty to keep the present one."
    )
    format = forms.ChoiceField(choices=Format.choices)
    events = Checkboxes(_event_choices, initial=event_types.DEFAULT)
    kinds = forms.MultipleChoiceField(
        label="Only memories of these kinds",
        choices=KINDS,
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Tick none for every kind.",
    )


class WebhookForm(SettingsForm):
    field_order = ["scope", "url"]
    scope = Select(administered_scopes, label="Send the events of")
    url = Line(
        "To this URL",
        secret=True,
        placeholder="https://",
        help_text="Only its host is shown again.",
    )


class PingForm(Form):
    report = Line(required=False)


class Webhooks(Page):
    template = "admin/webhooks.html"
    section = "webhooks"

    def context(self) -> Context:
        return {"shown": self.paged(subscriptions.visible(self.actor).order_by("-created_at"))}

    @action(WebhookForm)
    def create(self, **fields: Any) -> Outcome:
        webhook = subscriptions.create(actor=self.actor, **fields)
        self.forms.clear()
        return self.show(secret=webhook.secret)


class OneWebhook(Page):
    template = "admin/webhook.html"
    section = "webhooks"

    def load(self, id: str) -> None:
        self.webhook = subscriptions.get(self.actor, id)
        self.arguments = {"actor": self.actor, "webhook_id": self.webhook.id}

    def initial(self, name: str) -> Context:
        return {field: getattr(self.webhook, field) for field in ("format", "events", "kinds")}

    def context(self) -> Context:
        webhook = self.webhook
        if self.actor.role_on(webhook.scope) < Role.ADMIN:
            return {"webhook": webhook}
        log = self.paged(deliveries.log(self.actor, webhook.id).order_by("-created_at"), LOG_ROWS)
        pending = [row for row in log if row.state == DeliveryState.PENDING]
        return {
            "webhook": webhook,
            "may_change": True,
            "reports": [name for name in webhook.events if name in settings.WEEKLY_REPORTS],
            "log": log,
            "is_sending": any(row.requested_at or not webhook.pause_reason for row in pending),
        }

    @action(SettingsForm)
    def change(self, url: str, **fields: Any) -> Outcome:
        if url:
            fields["url"] = url
        webhook = subscriptions.change(**self.arguments, **fields)
        return "Saved. It is still paused." if webhook.pause_reason else "Saved. You are its owner."

    @action()
    def rotate(self) -> Outcome:
        return self.show(secret=subscriptions.rotate(**self.arguments).secret)

    @action()
    def remove(self) -> Outcome:
        subscriptions.delete(**self.arguments)
        return self.done("Deleted, with its log.", to=reverse("webhooks"))

    @action(RowForm)
    def redeliver(self, id: str) -> Outcome:
        deliveries.redeliver(**self.arguments, delivery_id=id)
        return "Queued. The log shows how it went."

    @action(RowForm)
    def skip(self, id: str) -> Outcome:
        deliveries.skip(**self.arguments, delivery_id=id)
        return "Skipped. It is not sent unless you send it again."

    ping = write_action(deliveries.ping, "Queued. The log shows how it went.", PingForm)
    pause = write_action(subscriptions.pause, "Paused. Its events wait for it.")
    resume = write_action(subscriptions.resume, "Resumed. It goes on from where it stopped.")
