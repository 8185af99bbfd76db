"""Delivers each notice once to one session.

Most calls have none, and cost one query, and one more to record what was served. Otherwise the
session is locked and looked at again, so that of several calls at once only one takes a change.
"""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID, uuid4

from django.db import transaction

from memory import access
from memory.access import ScopeFilter
from memory.kinds import RULES
from memory.models import Status
from memory.notices import wording
from memory.notices.changes import Change, Comparison, lost_claims
from memory.notices.wording import Notice
from memory.write import bookkeeping, sessions
from memory.write.sessions import Poll, Session
from permissions.actor import Actor

# One reply's limits. What is beyond them is counted in one more line.
MOST_NOTICES = 8
MOST_TOKENS = 800
SUMMARY_TOKENS = 45
MOST_UNCONFIRMED = 5 * MOST_NOTICES


@dataclass(frozen=True)
class Delivery:
    """How a caller takes its notices."""

    # Unset to get none, and to leave no record of what was served.
    wanted: bool = True
    # With a list, even an empty one, a notice is sent again until its id has been in one.
    acknowledge: Sequence[str] | None = None
    # Without one it is sent again only to a request with the same key, which is a retry.
    request_key: str = ""


@dataclass
class _Findings:
    changes: list[Change] = field(default_factory=list)
    # The known and the compared version of each memory that is held from now on.
    held: dict[UUID, tuple[int, int]] = field(default_factory=dict)
    dropped: set[UUID] = field(default_factory=set)
    # For the changes that were sent before, by their `key`: the id that they had.
    earlier_ids: dict[UUID, str] = field(default_factory=dict)
    earlier_summaries: list[dict[str, Any]] = field(default_factory=list)


class Inbox:
    """Open it before the read, so that a change during the read is found by the next call."""

    def __init__(self, actor: Actor, session_id: UUID, delivery: Delivery) -> None:
        self._actor, self._delivery = actor, delivery
        key = delivery.request_key
        self._request = key and hashlib.sha256(key.encode()).hexdigest()[:16]
        self._session = Session(actor, session_id)
        self._poll = self._session.poll()
        # What `tokens_needed` found in that poll.
        self._found: _Findings | None = None

    @property
    def is_new(self) -> bool:
        return self._poll.cursor is None

    def tokens_needed(self, room: int) -> int:
        """How much of `room` the notices would take."""
        if not self._needs_a_look(self._poll):
            return 0
        self._found = self._find(self._poll)
        notices, _ = self._fit(self._found, min(room, MOST_TOKENS))
        needed = sum(notice.tokens for notice in notices)
        return min(needed + SUMMARY_TOKENS, room) if notices else 0

    def deliver(
        self,
        *,
        served: Mapping[UUID, int],
        scope_ids: Collection[UUID],
        room: int = MOST_TOKENS,
        shown_whole: Collection[UUID] = (),
    ) -> list[Notice]:
        """`served` has the version of each memory in the reply. A database error is only logged.

        A new rule that is `shown_whole` in the reply needs no notice.
        """
        poll = self._poll
        new_scope_ids = set(scope_ids) - poll.scope_ids
        additions: dict[str, Any] = {
            "scope_ids": new_scope_ids,
            "linked_rules": self._linked_rules(new_scope_ids) - self._linked_rules(poll.scope_ids),
        }
        with bookkeeping.best_effort("Notices were not delivered"):
            if not self._needs_a_look(poll):
                if served or new_scope_ids or not poll.is_up_to_date:
                    self._session.record(poll, served=served, moves_cursor=True, **additions)
                return []
            with transaction.atomic():
                self._session.record(
                    poll, served={}, scope_ids=(), linked_rules=(), moves_cursor=False
                )
                notices = self._take(min(room, MOST_TOKENS), shown_whole)
                self._session.record(poll, served=served, moves_cursor=False, **additions)
                return notices
        return []

    def _needs_a_look(self, poll: Poll) -> bool:
        acknowledged = self._delivery.acknowledge or ()
        return bool(
            poll.changed
            or poll.touched
            or poll.lost_claims
            or poll.linked_rules != self._linked_rules(poll.scope_ids)
            or any(self._is_due(one) or one["id"] in acknowledged for one in poll.unconfirmed)
        )

    def _is_due(self, sent: dict[str, Any]) -> bool:
        """Whether a notice that was sent before is to be sent again."""
        if self._delivery.acknowledge is None:
            return bool(self._request) and sent["request"] == self._request
        return sent["request"] is None and sent["id"] not in self._delivery.acknowledge

    def _take(self, room: int, shown_whole: Collection[UUID]) -> list[Notice]:
        """The session is locked."""
        poll = self._session.poll()
        # An equal poll shows that there has been no event since, and that no other call took any.
        found = self._found if poll == self._poll else None
        found = found or self._find(poll, self._poll.changed if self.is_new else ())
        found.changes = [
            one
            for one in found.changes
            if one.type != "new_rule" or one.memory_id not in shown_whole
        ]
        notices, summary = self._fit(found, room)
        if not notices and (found.changes or found.earlier_summaries):
            # There is no room even for one, so they wait for the next call.
            if self.is_new:
                # Only a session's first call looks for changes to what it wrote before.
                known = {one.memory_id: one.known_version for one in found.changes}
                self._session.update_held({key: (v, v) for key, v in known.items() if v}, ())
            return []
        told = [notice.change for notice in notices if notice.change]
        for change in (one for one in told if not one.claim_id):
            for memory in filter(None, (change.memory, change.replacement)):
                found.held[memory.id] = (memory.version, memory.version)
        self._session.update_held(found.held, found.dropped)
        self._session.mark_told(poll.lost_claims)
        self._session.update(
            cursor=poll.newest_event,
            linked_rules=sorted(self._linked_rules(poll.scope_ids)),
            unconfirmed=self._unconfirmed(poll, notices, summary),
        )
        sessions.count_notices(
            about.scope_id
            for change in told
            if (about := change.memory) and change.key not in found.earlier_ids
            # The count is shown to all of the scope's readers.
            if about.published and not about.restricted and not about.subject
        )
        return notices

    def _find(self, poll: Poll, written: Collection[UUID] = ()) -> _Findings:
        due = [one for one in poll.unconfirmed if self._is_due(one)]
        again = {UUID(one["claim"]): one["id"] for one in due if "claim" in one}
        found = self._find_changes(poll, [one for one in due if "claim" not in one], written)
        changed = {change.memory_id for change in found.changes if change.type != "edited"}
        for lost in lost_claims(self._actor, {*poll.lost_claims, *again}):
            # That the task has ended says it all.
            if lost.memory_id not in changed:
                found.changes.append(lost)
        found.earlier_ids |= again
        found.changes.sort(key=wording.urgency)
        return found

    def _find_changes(
        self, poll: Poll, due: list[dict[str, Any]], written: Collection[UUID]
    ) -> _Findings:
        again = {UUID(one["memory"]): one for one in due if "memory" in one}
        linked_in = self._newly_linked_rules(poll)
        ids = {*poll.changed, *poll.touched, *written, *linked_in}
        found = _Findings(earlier_summaries=[one for one in due if "memory" not in one])
        if not (ids or again):
            return found
        comparison = Comparison(self._actor, self._session.id, {*ids, *again})
        known = self._session.held_versions(ids)
        for key in ids:
            if written_version := comparison.written_version(key, self._session.oldest):
                known[key] = max(known.get(key, 0), written_version)
        before = dict.fromkeys(linked_in, 0) | {
            key: comparison.version_before(key, *poll.touched[key])
            for key in self._in_watched_scopes(poll, poll.touched.keys() - linked_in)
        }
        changes = comparison.changes(known)
        followed = {one.id: one for one in comparison.silent_successors}
        covered = {*known, *followed, *(one.replacement.id for one in changes if one.replacement)}
        changes += comparison.new_rules({k: v for k, v in before.items() if k not in covered})
        changed = {change.memory_id for change in changes}
        for key, version in known.items():
            if memory := comparison.visible.get(key):
                found.held[key] = (memory.version if key in changed else version, memory.version)
            else:
                found.dropped.add(key)
        for key in followed.keys() - known.keys():
            found.held[key] = (followed[key].version, followed[key].version)
        # These are worked out again, so that they pass the gate as it is now.
        again = {key: one for key, one in again.items() if key not in changed}
        changes += comparison.changes({k: v["known"] for k, v in again.items() if v["known"]})
        changes += comparison.new_rules({k: 0 for k, v in again.items() if not v["known"]})
        found.earlier_ids = {key: one["id"] for key, one in again.items()}
        found.changes = changes
        return found

    def _fit(self, found: _Findings, room: int) -> tuple[list[Notice], dict[str, int]]:
        """As many notices as fit, and then a summary of the rest, whose counts are returned too."""
        notices: list[Notice] = []
        if len(found.changes) > 1 or found.earlier_summaries:
            room -= SUMMARY_TOKENS
        for change in found.changes[:MOST_NOTICES]:
            notice_id = found.earlier_ids.get(change.key) or str(uuid4())
            notice = Notice(notice_id, wording.line(change), change)
            if (room := room - notice.tokens) < 0:
                break
            notices.append(notice)
        rest, earlier = found.changes[len(notices) :], found.earlier_summaries
        if not (rest or earlier) or (room < 0 and not notices):
            return notices, {}
        new_rules = sum(change.type == "new_rule" for change in rest)
        counts = {
            "new_rules": new_rules + sum(one["new_rules"] for one in earlier),
            "others": len(rest) - new_rules + sum(one["others"] for one in earlier),
        }
        summary_id = str(uuid4()) if rest else earlier[-1]["id"]
        return [*notices, Notice(summary_id, wording.summary_line(**counts))], counts

    def _unconfirmed(
        self, poll: Poll, notices: list[Notice], summary: dict[str, int]
    ) -> list[dict[str, Any]]:
        """What is to be remembered in case this reply is lost."""
        acknowledged = self._delivery.acknowledge
        kept = [
            one
            for one in poll.unconfirmed
            if not self._is_due(one) and one["id"] not in (acknowledged or ())
        ]
        if acknowledged is not None or self._request:
            common = {"request": self._request if acknowledged is None else None}
            for notice in notices:
                change = notice.change
                about = change and {"memory": str(change.memory_id), "known": change.known_version}
                if change and change.claim_id:
                    about = {"claim": str(change.claim_id)}
                kept.append({"id": notice.id, **common, **(about or summary)})
        return kept[-MOST_UNCONFIRMED:]

    def _watched(self, scope_ids: Collection[UUID]) -> ScopeFilter | None:
        """What a check in these scopes would cover. None if there is no such scope."""
        scopes = self._actor.assignments.scopes
        labels = [scopes[key].label for key in scope_ids if key in self._actor.roles]
        return access.scope_filter(self._actor, labels, with_defaults=True) if labels else None

    def _in_watched_scopes(self, poll: Poll, ids: Collection[UUID]) -> list[UUID]:
        watched = self._watched(poll.scope_ids)
        if not (watched and ids):
            return []
        rows = access.memories(self._actor, watched).filter(id__in=ids)
        return list(rows.values_list("id", flat=True))

    def _linked_rules(self, scope_ids: Collection[UUID]) -> frozenset[str]:
        watched = self._watched(scope_ids) if self._actor.assignments.links else None
        linked = watched.linked if watched else {}
        return frozenset(f"{key} {kind}" for key, kinds in linked.items() for kind in kinds & RULES)

    def _newly_linked_rules(self, poll: Poll) -> set[UUID]:
        """A link that is made or widened brings in rules that have had no event."""
        arrived = self._linked_rules(poll.scope_ids) - poll.linked_rules
        if not arrived:
            return set()
        rules = access.memories(self._actor, self._watched(poll.scope_ids)).filter(
            scope__in={name.split()[0] for name in arrived}, kind__in=RULES, status=Status.ACTIVE
        )
        rows = rules.values_list("id", "scope", "kind")
        return {key for key, scope_id, kind in rows if f"{scope_id} {kind}" in arrived}
