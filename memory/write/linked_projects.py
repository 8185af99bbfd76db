"""Tells linked projects to resync when a memory stops being shared with them.

By then the gate hides the memory and its events from them, so an ordinary event would not arrive.
"""

from collections.abc import Sequence
from typing import Any

from memory.access.rights import kinds_linked_into
from memory.models import Memory, Status
from permissions import assignments, events
from permissions.actor import Actor
from permissions.models import Link


def announce_withdrawals(actor: Actor, memories: Sequence[Memory], changes: dict[str, Any]) -> None:
    """Call before the changes are made to the memories."""
    ends = changes.get("status", Status.ACTIVE) != Status.ACTIVE or changes.get("restricted")
    crossing = [one for one in memories if one.status == Status.ACTIVE and not one.restricted]
    if not crossing or not (ends or "kind" in changes):
        return
    outgoing = Link.objects.filter(source__in={one.scope_id for one in crossing}, ended_at=None)
    target_ids = list(outgoing.values_list("target", flat=True))
    for link in assignments.live_links(target_ids) if target_ids else ():
        kinds = kinds_linked_into([link.target_id], [link])[link.source_id]
        was_carried = any(one.scope_id == link.source_id and one.kind in kinds for one in crossing)
        if was_carried and (ends or changes["kind"] not in kinds):
            events.resync_scope(actor, link.target)
