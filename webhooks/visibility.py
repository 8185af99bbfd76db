"""What a webhook may send. Ask again for every attempt: rights and records change."""

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from agents.authentication import actor_of
from agents.models import Token
from memory import access
from memory.models import Memory
from permissions.actor import Actor
from permissions.models import Audience, Event, Principal
from permissions.roles import Role
from webhooks import event_types
from webhooks.models import Webhook

# A webhook that was paused for longer than events are kept is told so, whatever it subscribes to.
IS_GAP = Q(audience=Audience.EVERYONE)


def owner_of(webhook: Webhook) -> Actor | None:
    """Its owner with their present rights, or None if they could no longer make it."""
    active = Principal.objects.filter(id=webhook.owner_id, is_active=True)
    person = active.select_related("organisation").first()
    if person is None:
        return None
    actor = Actor.of(person)
    if webhook.token_id:
        unexpired = Q(expires_at=None) | Q(expires_at__gt=timezone.now())
        token = Token.objects.filter(unexpired, id=webhook.token_id, revoked_at=None).first()
        if token is None:
            return None
        token.principal = person
        actor = actor_of(token)
    return actor if actor.role_on(webhook.scope) == Role.ADMIN else None


def any_reader(webhook: Webhook) -> Actor:
    """It sees what every reader of the scope sees, and so nothing private to the owner."""
    return Actor.for_job("webhook", webhook.scope)


def memories(owner: Actor) -> QuerySet[Memory]:
    """The owner names no subject, so the gate leaves out subjects' records."""
    return access.memories(owner).filter(restricted=False)


def events(owner: Actor, webhook: Webhook) -> QuerySet[Event]:
    about = OuterRef("object_id")
    shared = access.conversations(owner, erased=True).filter(id=about, shared=True)
    is_open = (
        Q(Exists(memories(owner).filter(id=about)), audience=Audience.MEMORY)
        | Q(Exists(shared), audience=Audience.CONVERSATION)
        | Q(audience__in=[Audience.DOCUMENT, Audience.SCOPE, Audience.ADMIN])
    )
    return access.events(owner).filter(is_open & Q(scope=webhook.scope) | IS_GAP)


def subscribed_events(owner: Actor, webhook: Webhook) -> QuerySet[Event]:
    found = events(owner, webhook).filter(event_types.matching(webhook.events) | IS_GAP)
    if not webhook.kinds:
        return found
    of_kind = memories(owner).filter(id=OuterRef("object_id"), kind__in=webhook.kinds)
    return found.filter(Q(Exists(of_kind)) | ~Q(audience=Audience.MEMORY))
