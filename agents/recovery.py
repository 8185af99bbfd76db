"""Stopping an agent that has gone wrong, and undoing what it wrote."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone

from agents import identities
from lorecore import long_work
from lorecore.errors import Invalid
from memory.write import claims, revert
from permissions import people
from permissions.actor import Actor


def suspend_and_revert(
    *, actor: Actor, slug: str, since: datetime, dry_run: bool = False
) -> revert.Plan:
    with transaction.atomic():
        agent = identities.get_managed(actor, slug)
    if since > timezone.now():
        raise Invalid("since: this is in the future.")
    if dry_run:
        return revert.preview(actor=actor, agent=agent, since=since)
    # Committed first, so that the agent cannot write during the revert.
    # A long revert runs the request again, which finds the agent suspended already.
    with long_work.attempting(None):
        identities.change(actor=actor, slug=slug, suspended=True)
    with transaction.atomic():
        plan = revert.revert(actor=actor, agent=agent, since=since)
        # No counts: those who read this log may not see the memories.
        people.audit_member(actor, "agent.reverted", agent, since=since.isoformat())
    # In a transaction of its own, since one must take all its scopes' locks at once.
    claims.revert(actor=actor, agent=agent, since=since)
    return plan
