"""The events that an actor sees, by its present permissions."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from memory.access.records import conversations, documents, memories
from permissions.actor import Actor
from permissions.directory import managed_scopes
from permissions.models import Audience, Event


def events(actor: Actor) -> QuerySet[Event]:
    about = OuterRef("object_id")
    visible = (
        Q(Exists(memories(actor).filter(id=about)), audience=Audience.MEMORY)
        | Q(
            Exists(conversations(actor, erased=True).filter(id=about)),
            audience=Audience.CONVERSATION,
        )
        | Q(Exists(documents(actor, erased=True).filter(id=about)), audience=Audience.DOCUMENT)
        | Q(audience=Audience.SCOPE, scope_id__in=list(actor.roles))
        | Q(audience=Audience.EVERYONE)
    )
    parties = [party for party in (actor.principal, actor.acting_for) if party]
    visible |= Q(audience=Audience.RECIPIENT, recipient__in=parties)
    if actor.is_person and not actor.subject:
        audited = Q(scope__in=managed_scopes(actor))
        if actor.limits.scope_ids is None:
            audited |= Q(author=actor.principal) | Q(recipient=actor.principal)
        visible |= Q(audience=Audience.ADMIN) & audited
    return Event.objects.filter(visible, organisation=actor.organisation)
