"""Compares the version of a memory that an agent knows with the present one, through the gate.

Only the two ends are compared, so a chain of changes is one, and an undone change is none.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from typing import Any, Literal
from uuid import UUID

from django.utils import timezone
from django.utils.dateparse import parse_datetime

from memory import access
from memory.access import notices as history
from memory.access.notices import LogEntry
from memory.access.tasks import own_claims
from memory.kinds import RULES, SUMMARY_KINDS
from memory.models import EdgeType, Memory, Revision, Status
from memory.models.memories import FADING_JOBS, Withdrawal
from memory.text.spelling import is_repeat
from permissions.actor import Actor

ChangeType = Literal[
    "new_rule",
    "superseded",
    "edited",
    "lifted",
    "resolved",
    "withdrawn",
    "archived",
    "declined",
    "approved",
    "restored",
    "unavailable",
    "claim_lost",
]
CURRENT = (Status.ACTIVE, Status.PROPOSED)
# With the text, these say what holds. A new reason, tag or pin is not worth an interruption.
DETAILS = ("kind", "body", "relation", "paths")
DATES = ("valid_from", "valid_until", "due_at")


@dataclass(frozen=True)
class Change:
    type: ChangeType
    memory_id: UUID
    # The version that the agent knows. None for a new rule or a lost claim.
    known_version: int | None
    # All that follows has passed the gate. An unavailable memory has none of it.
    memory: Memory | None = None
    replacement: Memory | None = None
    known_text: str = ""
    changed_fields: tuple[str, ...] = ()
    by: str | None = None
    acting_for: str | None = None
    at: datetime | None = None
    claim_id: UUID | None = None

    @property
    def key(self) -> UUID:
        return self.claim_id or self.memory_id


def lost_claims(actor: Actor, claim_ids: Collection[UUID]) -> list[Change]:
    claims = own_claims(actor, claim_ids).select_related("memory", "lost_to") if claim_ids else ()
    return [
        Change(
            "claim_lost",
            claim.memory_id,
            None,
            claim.memory,
            by=claim.lost_to.label if claim.lost_to else None,
            claim_id=claim.id,
        )
        for claim in claims
    ]


class Comparison:
    """Loads some memories, their successors and their histories in a fixed number of queries."""

    def __init__(self, actor: Actor, session_id: UUID, memory_ids: Collection[UUID]) -> None:
        self._actor, self._session_id = actor, session_id
        wanted = access.memories(actor).filter(id__in=history.with_successors(memory_ids))
        loaded = wanted.select_related("scope", "author", "acting_for").in_bulk()
        self._logs = history.revision_logs(loaded.values())
        self._erased = {key: one for key, one in loaded.items() if one.status == Status.ERASED}
        self.visible = {key: one for key, one in loaded.items() if key not in self._erased}
        # For a memory that gave way to the same thing in other words, or to the session's own.
        self.silent_successors: list[Memory] = []

    def written_version(self, memory_id: UUID, since: datetime) -> int:
        """The newest version that the session itself wrote, or 0."""
        own = (one for one in self._logs[memory_id] if one.session == self._session_id)
        return max((one.version for one in own if one.at > since), default=0)

    def version_before(self, memory_id: UUID, version: int, event_types: list[str]) -> int:
        """The version before these events, which led to `version`. 0 if it did not exist."""
        if "memory.created" in event_types:
            return 0
        with_revision = {f"memory.{one.action}" for one in self._logs[memory_id]}
        return version - sum(type in with_revision for type in event_types)

    def new_rules(self, versions_before: Mapping[UUID, int]) -> list[Change]:
        """Those that are rules in force now, and were not, or said something else, before."""
        rules = [self.visible[key] for key in versions_before if self._is_live_rule(key)]
        before = history.snapshots(self._entries(versions_before))
        changes = []
        for rule in rules:
            was = before.get(rule.id)
            was_opened = was and was.get("restricted") and not rule.restricted
            if not was or was["status"] != Status.ACTIVE or was_opened or _differences(was, rule):
                changes.append(Change("new_rule", rule.id, None, rule, **_author_of(rule)))
        return changes

    def changes(self, known_versions: Mapping[UUID, int]) -> list[Change]:
        entries = self._entries(known_versions)
        known = history.snapshots(entries)
        found = [
            change
            for key, version in known_versions.items()
            if (change := self._compare(key, version, known.get(key)))
        ]
        self._follow_rewordings(known_versions)
        return self._with_history(found, entries)

    def _entries(self, versions: Mapping[UUID, int]) -> dict[UUID, LogEntry]:
        return {
            key: entry
            for key, version in versions.items()
            for entry in self._logs[key]
            if entry.version == version
        }

    def _is_live_rule(self, memory_id: UUID) -> bool:
        rule = self.visible.get(memory_id)
        if rule is None or rule.kind not in RULES or rule.status != Status.ACTIVE:
            return False
        return rule.valid_until is None or rule.valid_until > timezone.now()

    def _compare(self, key: UUID, version: int, known: dict[str, Any] | None) -> Change | None:
        memory = self.visible.get(key)
        if memory is None:
            return None if self._went_quietly(key) else Change("unavailable", key, version)
        if memory.version == version or memory.kind in SUMMARY_KINDS or not known:
            return None
        was = known["status"]
        if memory.status in CURRENT:
            fields = _differences(known, memory)
            if was != memory.status:
                type: ChangeType = "approved" if was == Status.PROPOSED else "restored"
                return Change(type, key, version, memory)
            return Change("edited", key, version, memory, changed_fields=fields) if fields else None
        if was not in CURRENT:
            return None
        if memory.status == Status.SUPERSEDED:
            return self._superseded(memory, version, known)
        if memory.status == Status.RESOLVED:
            return Change("lifted" if memory.kind in RULES else "resolved", key, version, memory)
        ended = self._last(key, ("archived", "declined", "reverted"))
        if _is_reworded(memory) or (ended and ended.job in FADING_JOBS):
            return None
        if ended and ended.action == "declined":
            return Change("declined", key, version, memory)
        is_withdrawn = "withdrawn" in memory.provenance or (ended and ended.action == "reverted")
        return Change("withdrawn" if is_withdrawn else "archived", key, version, memory)

    def _went_quietly(self, key: UUID) -> bool:
        """Upkeep erases what has long faded, and a summary whenever one of its sources changes."""
        erased = self._erased.get(key)
        if erased is None:
            return False
        last = self._logs[key][-1]
        is_own = last.session == self._session_id
        return is_own or last.job in FADING_JOBS or erased.kind in SUMMARY_KINDS

    def _superseded(self, memory: Memory, version: int, known: dict[str, Any]) -> Change | None:
        latest, passed = memory, set()
        while latest.status == Status.SUPERSEDED and latest.id not in passed:
            passed.add(latest.id)
            latest = self.visible.get(latest.superseded_by_id, latest)
        if latest.status != Status.ACTIVE:
            return Change("superseded", memory.id, version, memory)
        is_own = all(one.session == self._session_id for one in self._logs[latest.id])
        if is_own or not _differences(known, latest):
            self.silent_successors.append(latest)
            return None
        return Change("superseded", memory.id, version, memory, latest)

    def _follow_rewordings(self, known: Collection[UUID]) -> None:
        notes = [one for key, one in self.visible.items() if key in known and _is_reworded(one)]
        if notes:
            edges = access.edges(self._actor).filter(source__in=notes, type=EdgeType.DERIVED_FROM)
            self.silent_successors += [edge.target for edge in edges.select_related("target")]

    def _last(self, key: UUID, actions: Collection[str]) -> LogEntry | None:
        return next((one for one in reversed(self._logs[key]) if one.action in actions), None)

    def _with_history(self, changes: list[Change], known: Mapping[UUID, LogEntry]) -> list[Change]:
        """Add the old words, and who changed them, as far as the actor may read the history."""
        memories = [change.memory for change in changes if change.memory]
        since = {
            memory.id: [one for one in self._logs[memory.id] if one.version >= entry.version]
            for memory in memories
            if (entry := known[memory.id])
        }
        ids = [entry.id for entries in since.values() for entry in entries]
        rows = access.revisions_of(self._actor, memories).filter(id__in=ids)
        readable = rows.select_related("author", "acting_for").in_bulk() if ids else {}
        return [
            _attributed(change, [readable.get(entry.id) for entry in since[change.memory_id]])
            if change.memory
            else change
            for change in changes
        ]


def _attributed(change: Change, revisions: list[Revision | None]) -> Change:
    """`revisions` run from the known one to the newest, with None for those that are hidden."""
    memory, first = change.memory, revisions[0]
    assert memory is not None
    change = replace(change, known_text=first.snapshot.get("text", "") if first else "")
    cause = _cause(revisions, by_status=change.type != "edited")
    if change.type == "superseded":
        if change.replacement is None:
            # Whoever superseded it is likely to be the author of what may not be shown.
            return change
        if cause is None or cause.job or memory.superseded_by_id != change.replacement.id:
            return replace(change, **_author_of(change.replacement))
    if cause is None:
        return change
    return replace(change, by=cause.author_label, acting_for=cause.acting_for_label, at=cause.at)


def _cause(revisions: list[Revision | None], *, by_status: bool) -> Revision | None:
    """The last revision that changed the status, or else the substance."""
    names = ("status",) if by_status else ("text", *DETAILS, *DATES)
    for before, after in reversed(list(pairwise(revisions))):
        if before is None or after is None:
            return None
        if any(
            (before.snapshot.get(name) or None) != (after.snapshot.get(name) or None)
            for name in names
        ):
            return after
    return None


def _author_of(memory: Memory) -> dict[str, Any]:
    return {
        "by": memory.author_label,
        "acting_for": memory.acting_for_label,
        "at": memory.created_at,
    }


def _is_reworded(memory: Memory) -> bool:
    why = memory.provenance.get("withdrawn")
    return memory.status == Status.ARCHIVED and why == Withdrawal.REWORDED


def _differences(snapshot: dict[str, Any], memory: Memory) -> tuple[str, ...]:
    fields = [] if is_repeat(snapshot["text"], memory.text) else ["text"]
    fields += [
        name for name in DETAILS if (snapshot.get(name) or None) != (getattr(memory, name) or None)
    ]
    for name in DATES:
        was, now = snapshot.get(name) and parse_datetime(snapshot[name]), getattr(memory, name)
        # A snapshot keeps a time only to the millisecond.
        if bool(was) != bool(now) or (was and abs((was - now).total_seconds()) >= 0.001):
            fields.append(name)
    return tuple(fields)
