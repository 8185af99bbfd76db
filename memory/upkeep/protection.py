"""What no job archives or summarises away."""

from datetime import datetime

from django.db.models import Exists, OuterRef, QuerySet

from memory import access
from memory.kinds import POLICY
from memory.models import EdgeType, Memory, Status
from permissions.actor import Actor
from permissions.models import Scope

PROTECTED_KINDS = [kind for kind, policy in POLICY.items() if policy.protected]


def expendable(actor: Actor, scope: Scope, now: datetime) -> QuerySet[Memory]:
    """The scope's active memories that may be archived once they are old."""
    # Keep the causes of protected memories. Hidden effects do not count, or that would reveal them.
    explains = access.edges(actor).filter(
        target=OuterRef("id"),
        type=EdgeType.CAUSED_BY,
        source__scope=scope,
        source__status=Status.ACTIVE,
        source__restricted=False,
        source__kind__in=PROTECTED_KINDS,
    )
    active = access.memories(actor).filter(
        ~Exists(explains),
        scope=scope,
        status=Status.ACTIVE,
        pinned=False,
        correction=False,
        verbatim=False,
    )
    # What is still to come, or still running, has not begun to age.
    for moment in ("due_at", "valid_from", "valid_until"):
        active = active.exclude(**{f"{moment}__gt": now})
    return active.exclude(kind__in=PROTECTED_KINDS).select_related("scope")
