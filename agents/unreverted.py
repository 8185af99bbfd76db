"""Where a revert cannot look."""

from datetime import datetime

from django.db.models import Q

from memory import access
from permissions.actor import Actor
from permissions.models import Principal, Scope, Team


def scopes_left_out(*, actor: Actor, agent: Principal, since: datetime) -> list[Scope]:
    """The scopes where the agent has had a role since then, and the actor has none.

    They are found from roles and not from writes, which the actor may not know of. The caller has
    checked that the actor manages the agent.
    """
    log = access.events(actor).filter(at__gte=since)
    left = log.filter(detail__removed__contains=[agent.label]).values("object_id")
    teams = list(Team.objects.filter(Q(user=agent) | Q(uuid__in=left)).distinct())
    holders = [agent.label, *(team.label for team in teams)]
    revoked = log.filter(type="grant.revoked", detail__principal__in=holders).values("scope")
    held = Q(principal_grants__user=agent) | Q(team_grants__group__in=teams) | Q(id__in=revoked)
    if agent.tokens.filter(Q(revoked_at=None) | Q(revoked_at__gte=since), for_me=True).exists():
        held |= Q(principal=agent.owner)
    scopes = Scope.objects.filter(held, organisation=actor.organisation)
    return list(scopes.exclude(id__in=list(actor.roles)).distinct().order_by("-kind", "slug"))
