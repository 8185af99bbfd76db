"""What a page says after a change to one memory. It is worked out from the memory as it ended."""

from django.template.defaultfilters import pluralize
from django.utils import timezone

from dashboard.choices import scope_title
from memory import access
from memory.models import Memory, Status
from memory.write import supersession
from permissions.actor import Actor
from permissions.models import Scope
from permissions.roles import Role

NOT_SERVED: dict[str, str] = {
    Status.PROPOSED: "Agents get it once a writer approves it.",
    Status.SUPERSEDED: "A newer memory replaces it, so agents do not get it.",
    Status.RESOLVED: "It is resolved, so agents do not get it.",
    Status.ARCHIVED: "It is archived, so agents do not get it.",
}


def why_not_served(memory: Memory) -> str:
    now = timezone.now()
    if memory.status != Status.ACTIVE:
        return NOT_SERVED.get(memory.status, "")
    if memory.valid_until and memory.valid_until <= now:
        return "Its end date has passed, so agents do not get it."
    if memory.valid_from and memory.valid_from > now:
        return "Agents get it from its start date."
    return ""


def with_state(actor: Actor, done: str, memory: Memory) -> str:
    """Add whatever keeps agents from getting it as true."""
    if caveat := why_not_served(memory):
        return f"{done} {caveat}"
    if supersession.opponents(actor, memory).exists():
        return f"{done} It conflicts with another memory: choose under Review."
    return done


def pinned(memory: Memory) -> str:
    if caveat := why_not_served(memory):
        return f"Pinned. {caveat}"
    if memory.restricted:
        return "Pinned. It is restricted, so only agents that can read it get it."
    if memory.subject:
        return "Pinned. Agents get it in calls about this end user."
    if memory.paths:
        return "Pinned. Agents get it when they work on its files."
    return "Pinned. Agents get it in every context that has room for it."


def archived(memory: Memory) -> str:
    said = "Archived. Agents no longer get it, and you can restore it."
    return f"{said} {retention(memory.scope)}".strip()


def retention(scope: Scope) -> str:
    if not (days := scope.retention_days):
        return ""
    period = f"{days:,} day{pluralize(days)}"
    return f"In {scope_title(scope)}, archived memories are erased for good after {period}."


def opened(memory: Memory) -> str:
    if memory.subject:
        return "No longer restricted. It is still used only for this end user."
    return "No longer restricted. Everyone who reads its scope can see it."


def restricted(actor: Actor, memory: Memory) -> str:
    others = sorted(_readers(actor, memory) - {actor.label})
    return f"Restricted to you{' and ' if others else ''}{', '.join(others)}."


def shared(actor: Actor, memory: Memory, principal: str, role: Role) -> str:
    if not memory.published and principal not in _readers(actor, memory):
        return (
            f"{principal} cannot see it yet: a proposal is only for its author and reviewers. "
            f"They become a {role.label} of it once it is approved."
        )
    return f"{principal} is now a {role.label} of this memory."


def unshared(actor: Actor, memory: Memory, principal: str) -> str:
    if principal in _readers(actor, memory):
        return f"{principal} can still see it, through a team or a role on {memory.scope.label}."
    return f"It is no longer shared with {principal}."


def _readers(actor: Actor, memory: Memory) -> set[str]:
    return {reader.principal for reader in access.readers(actor, memory)}
