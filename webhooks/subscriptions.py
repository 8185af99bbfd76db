"""Making, changing and pausing webhooks."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from lorecore import limits, safe_http
from lorecore.errors import Conflict, Forbidden, Invalid
from memory import access
from memory.api import feed
from memory.write import locks
from permissions import directory
from permissions.actor import Actor
from permissions.events import audit
from permissions.models import Scope
from permissions.names import as_ids
from permissions.roles import Role
from webhooks import event_types, signing
from webhooks.models import Format, PauseReason, Webhook

MOST_PER_SCOPE = 20
NOT_FAILING: dict[str, Any] = {"failures": 0, "failing_since": None, "next_attempt_at": None}


class CheckedUrl(str):
    """Its host has just been resolved, and is allowed."""


def visible(actor: Actor, scopes: Sequence[str] = ()) -> QuerySet[Webhook]:
    """An organisation's admins see those of every project, so that they can stop them."""
    found = Webhook.objects.filter(scope__in=directory.managed_scopes(actor))
    if scopes:
        found = found.filter(scope__in=[directory.get_scope(actor, label) for label in scopes])
    return found.select_related("scope", "owner")


def get(actor: Actor, webhook_id: UUID | str) -> Webhook:
    return directory.one(visible(actor).filter(id__in=as_ids(webhook_id)), "such webhook")


def get_administered(actor: Actor, webhook_id: UUID | str) -> Webhook:
    """For whatever sends or shows the scope's events. Managing its members is not enough."""
    webhook = get(actor, webhook_id)
    if actor.role_on(webhook.scope) < Role.ADMIN:
        raise Forbidden(f"This needs the admin role on {webhook.scope}.")
    return webhook


def checked_url(*, actor: Actor, scope: str, url: str) -> CheckedUrl:
    """For a caller that will `create` in a transaction, since resolving a name may take seconds."""
    access.get_scope(actor, scope, need=Role.ADMIN)
    actor.require_person("own a webhook")
    return _resolved(url)


def create(
    *,
    actor: Actor,
    scope: str,
    url: str,
    events: Sequence[str] = event_types.DEFAULT,
    kinds: Sequence[str] = (),
    format: str = Format.JSON,
) -> Webhook:
    """It starts with the next event. The caller shows its `secret` once."""
    target = access.get_scope(actor, scope, need=Role.ADMIN)
    fields = _owned_by(actor) | _checked(url=url, events=events, kinds=kinds, format=format)
    with transaction.atomic():
        _require_room(target)
        webhook = Webhook.objects.create(
            scope=target,
            secret=signing.new_secret(),
            cursor=feed.head(actor.organisation),
            reported_until=event_types.last_week_end(timezone.now()),
            **fields,
        )
        audit(actor, "webhook.created", target, webhook.id)
    return webhook


def change(*, actor: Actor, webhook_id: UUID | str, **changes: Any) -> Webhook:
    """The caller becomes its owner, so nobody sends with another person's rights."""
    webhook = get_administered(actor, webhook_id)
    if not changes:
        return webhook
    fields = _owned_by(actor) | _checked(**changes) | NOT_FAILING
    return _update(actor, webhook, "updated", fields, changed=sorted(changes))


def rotate(*, actor: Actor, webhook_id: UUID | str) -> Webhook:
    webhook = get_administered(actor, webhook_id)
    keys = {"secret": signing.new_secret(), "previous_secret": webhook.secret}
    return _update(actor, webhook, "rotated", {**keys, "rotated_at": timezone.now()})


def pause(*, actor: Actor, webhook_id: UUID | str) -> Webhook:
    return pause_for(actor, get(actor, webhook_id), PauseReason.REQUESTED)


def pause_for(actor: Actor, webhook: Webhook, reason: PauseReason) -> Webhook:
    """The caller has authorised this. The cursor stays, so nothing is lost."""
    if webhook.pause_reason:
        return webhook
    fields = {"pause_reason": reason.value, "next_attempt_at": None}
    return _update(actor, webhook, "paused", fields, reason=reason.value)


def resume(*, actor: Actor, webhook_id: UUID | str) -> Webhook:
    """Go on from where it stopped, with the caller as its owner."""
    webhook = get_administered(actor, webhook_id)
    return _update(actor, webhook, "resumed", {"pause_reason": ""} | _owned_by(actor) | NOT_FAILING)


@transaction.atomic
def delete(*, actor: Actor, webhook_id: UUID | str) -> None:
    webhook = get(actor, webhook_id)
    audit(actor, "webhook.deleted", webhook.scope, webhook.id)
    # The lock waits for a worker that is adding to its log.
    for locked in Webhook.objects.select_for_update().filter(id=webhook.id):
        locked.delete()


def _owned_by(actor: Actor) -> dict[str, Any]:
    return {"owner": actor.require_person("own a webhook"), "token_id": actor.token_id}


def _checked(**fields: Any) -> dict[str, Any]:
    if "events" in fields:
        fields["events"] = event_types.checked(fields["events"])
    if "kinds" in fields:
        fields["kinds"] = sorted(set(fields["kinds"]))
    if "url" in fields and not isinstance(fields["url"], CheckedUrl):
        _resolved(fields["url"])
    return fields


def _resolved(url: str) -> CheckedUrl:
    limits.check_size("url", len(url), limits.URL)
    try:
        safe_http.resolve(url, allowed_networks=settings.TEAMLORE_ALLOWED_NETWORKS)
    except safe_http.RequestFailed as error:
        raise Invalid(f"url: {error}", code="url_refused") from None
    return CheckedUrl(url)


def _require_room(scope: Scope) -> None:
    locks.lock_scopes([scope.id])
    if Webhook.objects.filter(scope=scope).count() >= MOST_PER_SCOPE:
        raise Conflict(f"{scope} has {MOST_PER_SCOPE} webhooks, which is the limit.")


@transaction.atomic
def _update(
    actor: Actor, webhook: Webhook, action: str, fields: dict[str, Any], **detail: Any
) -> Webhook:
    # Only the named columns are written, because a worker moves the cursor meanwhile.
    if Webhook.objects.filter(id=webhook.id).update(**fields):
        audit(actor, f"webhook.{action}", webhook.scope, webhook.id, **detail)
    for name, value in fields.items():
        setattr(webhook, name, value)
    return webhook
