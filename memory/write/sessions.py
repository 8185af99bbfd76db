"""Keeps track of what each running agent was handed, so that it can be told of changes.

Writes to memories never touch these tables. They only stamp their revision with `session_id`.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from lorecore.statements import array, fetch
from memory.access.rights import effective_permissions
from memory.kinds import RULES, Kind
from memory.models import AgentSession, Claim, Conversation, HeldMemory, NoticeCount, Revision
from memory.write import bookkeeping
from permissions.actor import Actor, session_key

# Every call reads all that its session holds. Beyond this many, the oldest are dropped.
MOST_HELD = 1_000
# A token that names no session may serve many short runs, so it holds less, and for less long.
MOST_HELD_UNNAMED = 200
UNNAMED_KEPT_FOR = timedelta(days=1)
# A call with nothing to record writes only if the session is this far behind.
SEEN_PRECISION = timedelta(minutes=1)
CURSOR_PRECISION = 100
COUNTS_KEPT_FOR = timedelta(days=400)
EXPIRY_BATCH = 200

# One statement, so that the cursor and the changes come from one snapshot. It bypasses the gate,
# and so reads only ids and numbers.
POLL = f"""
    SELECT counter.last, session.cursor, session.scope_ids, session.linked_rules,
        session.unconfirmed, session.seen_at, held.count, held.changed, (
            SELECT json_agg(touched) FROM (
                SELECT memory.id, memory.version, array_agg(event.type) AS types
                FROM permissions_event AS event, LATERAL (
                    SELECT id, version, kind FROM memory_memory WHERE id = event.object_id OFFSET 0
                ) AS memory
                WHERE event.organisation_id = counter.organisation_id
                AND event.sequence > session.cursor AND event.audience = 'memory'
                AND event.scope_id = ANY(%(scopes)s::uuid[])
                AND (memory.kind = ANY('{array(sorted(RULES))}') OR (
                    event.type <> 'memory.created' AND EXISTS (
                        SELECT FROM memory_revision
                        WHERE memory_id = memory.id AND session = %(id)s OFFSET 0
                    )
                ))
                GROUP BY memory.id, memory.version
            ) AS touched
        ), (SELECT json_agg(id) FROM memory_claim WHERE session = %(id)s AND outcome = 'lost')
    FROM permissions_eventcounter AS counter
    LEFT JOIN memory_agentsession AS session ON session.id = %(id)s, LATERAL (
        SELECT count(*), json_agg(memory_id) FILTER (WHERE compared_version IS DISTINCT FROM (
            SELECT version FROM memory_memory WHERE id = memory_id
        )) AS changed
        FROM memory_heldmemory WHERE session_id = session.id AND at > %(oldest)s
    ) AS held
    WHERE counter.organisation_id = %(organisation)s
"""
# What is held already keeps its version: only a notice moves that on.
RECORD = f"""
    WITH session AS (
        INSERT INTO memory_agentsession AS old (
            id, person_id, scope_ids, linked_rules, cursor, unconfirmed, seen_at
        ) VALUES (%(id)s, %(person)s, %(scopes)s, %(linked)s, %(cursor)s, '[]', %(now)s)
        ON CONFLICT (id) DO UPDATE SET
            scope_ids = ARRAY(SELECT DISTINCT unnest(old.scope_ids || excluded.scope_ids)),
            linked_rules = ARRAY(SELECT DISTINCT unnest(old.linked_rules || excluded.linked_rules)),
            cursor = greatest(old.cursor, %(looked_at)s::bigint), seen_at = excluded.seen_at
        RETURNING id
    ), held AS (
        INSERT INTO memory_heldmemory AS old (session_id, memory_id, version, compared_version, at)
        SELECT session.id, memory_id, version, version, %(now)s
        FROM session, unnest(%(ids)s::uuid[], %(versions)s::int[]) AS served (memory_id, version)
        ON CONFLICT (session_id, memory_id) DO UPDATE SET
            at = excluded.at,
            version = CASE WHEN old.at > %(oldest)s THEN old.version ELSE excluded.version END
        WHERE old.at < excluded.at - interval '10 minutes'
    )
    SELECT {bookkeeping.UNHURRIED}
"""
TRIM = f"""
    DELETE FROM memory_heldmemory WHERE id IN (
        SELECT held.id FROM memory_heldmemory AS held
        LEFT JOIN memory_memory AS memory ON memory.id = memory_id WHERE session_id = %(id)s
        ORDER BY at > %(oldest)s DESC, kind = ANY('{array([*sorted(RULES), Kind.DECISION])}') DESC,
            at DESC, held.id DESC
        OFFSET %(most)s
    ) RETURNING 1
"""
COUNT = """
    INSERT INTO memory_noticecount AS old (scope_id, day, count)
    SELECT scope_id, %(day)s, count
    FROM unnest(%(scopes)s::uuid[], %(counts)s::int[]) AS new (scope_id, count) ORDER BY scope_id
    ON CONFLICT (scope_id, day) DO UPDATE SET count = old.count + excluded.count RETURNING 1
"""


class Touched(NamedTuple):
    """A memory's present version, and the types of its events since the session's cursor."""

    version: int
    types: list[str]


@dataclass(frozen=True)
class Poll:
    """A session as it is stored, and the ids that may be worth a notice. No gate has seen them."""

    newest_event: int
    # None if the session is new.
    cursor: int | None = None
    scope_ids: frozenset[UUID] = frozenset()
    linked_rules: frozenset[str] = frozenset()
    unconfirmed: list[dict[str, Any]] = field(default_factory=list)
    seen_at: datetime | None = field(default=None, compare=False)
    held_count: int = 0
    # The memories that it holds, or wrote before its first read, and that have a newer version.
    changed: frozenset[UUID] = frozenset()
    # The rules, and the memories that it wrote, that have had an event.
    touched: dict[UUID, Touched] = field(default_factory=dict)
    # The claims that it has lost, and has not been told of.
    lost_claims: frozenset[UUID] = frozenset()

    @property
    def is_up_to_date(self) -> bool:
        is_recent = self.seen_at is not None and timezone.now() - self.seen_at < SEEN_PRECISION
        return is_recent and self.newest_event - (self.cursor or 0) < CURSOR_PRECISION


def session_id(actor: Actor, subject: str) -> UUID | None:
    """None if the caller is not a program, or if notices are turned off.

    Callers who see different things never share an id, whatever name they give.
    """
    if actor.principal is None or settings.TEAMLORE_NOTICE_DAYS <= 0:
        return None
    if not (actor.session or actor.token_id):
        return None
    parts = [
        actor.principal.id,
        actor.principal.owner_id,
        actor.acting_for and actor.acting_for.id,
        actor.limits.as_json()["scopes"],
        actor.limits.subject,
        subject,
        ["named", actor.session] if actor.session else actor.token_id,
    ]
    return UUID(bytes=hashlib.sha256(json.dumps(parts, default=str).encode()).digest()[:16])


def sending_session(conversation: Conversation, sender_limits: dict[str, Any]) -> str:
    """What is captured counts as the own work of the session that sent it, or that has its key."""
    return sender_limits.get("session") or session_key(conversation.key)


class Session:
    """The stored side of one actor's session."""

    def __init__(self, actor: Actor, id: UUID) -> None:
        assert actor.principal is not None
        self.id, self.actor, self._principal = id, actor, actor.principal
        self._most_held = MOST_HELD if actor.session else MOST_HELD_UNNAMED
        kept_for = timedelta(days=36_500) if actor.session else UNNAMED_KEPT_FOR
        # What was handed over or written before this no longer counts.
        self.oldest = timezone.now() - kept_for

    def poll(self) -> Poll:
        seen = effective_permissions(self.actor)
        values = {
            "id": self.id,
            "organisation": self.actor.organisation.id,
            "scopes": array({*seen.roles, *seen.linked, *seen.granted_scope_ids}),
            "oldest": self.oldest,
        }
        [row] = fetch(POLL, values, prepare=True)
        newest, cursor, scope_ids, linked, unconfirmed, seen_at, count, changed, touched, lost = row
        lost_claims = frozenset(map(UUID, lost or ()))
        if cursor is None:
            return Poll(newest, changed=self._written_and_changed(), lost_claims=lost_claims)
        return Poll(
            newest,
            cursor,
            frozenset(scope_ids),
            frozenset(linked),
            json.loads(unconfirmed) if isinstance(unconfirmed, str) else unconfirmed,
            seen_at,
            count,
            frozenset(map(UUID, changed or ())),
            {UUID(one["id"]): Touched(one["version"], one["types"]) for one in touched or ()},
            lost_claims,
        )

    def held_versions(self, memory_ids: Collection[UUID]) -> dict[UUID, int]:
        held = self._held().filter(memory_id__in=memory_ids, at__gt=self.oldest)
        return dict(held.values_list("memory_id", "version"))

    def record(
        self,
        poll: Poll,
        *,
        served: Mapping[UUID, int],
        scope_ids: Iterable[UUID],
        linked_rules: Iterable[str],
        moves_cursor: bool,
    ) -> None:
        """Add to the session, creating it if need be. In a transaction this also locks it."""
        values = {
            "id": self.id,
            "person": self._principal.owner_id or self._principal.id,
            "scopes": array(scope_ids),
            "linked": array(linked_rules),
            "cursor": poll.newest_event,
            "looked_at": poll.newest_event if moves_cursor else 0,
            "ids": array(served),
            "versions": array(map(str, served.values())),
            "now": timezone.now(),
            "oldest": self.oldest,
        }
        is_overfull = poll.held_count > self._most_held * 1.25
        with transaction.atomic() if is_overfull else nullcontext():
            bookkeeping.write(RECORD, values)
            if is_overfull:
                fetch(TRIM, {"id": self.id, "oldest": self.oldest, "most": self._most_held})

    def update_held(
        self, versions: Mapping[UUID, tuple[int, int]], dropped: Iterable[UUID]
    ) -> None:
        """`versions` has each memory's known and compared version. The session is locked."""
        now = timezone.now()
        HeldMemory.objects.bulk_create(
            [
                HeldMemory(
                    session_id=self.id, memory_id=key, version=known, compared_version=seen, at=now
                )
                for key, (known, seen) in versions.items()
            ],
            update_conflicts=True,
            unique_fields=["session", "memory_id"],
            update_fields=["version", "compared_version", "at"],
        )
        self._held().filter(memory_id__in=list(dropped)).delete()

    def mark_told(self, claim_ids: Collection[UUID]) -> None:
        Claim.objects.filter(id__in=claim_ids).update(session=None)

    def update(self, **columns: Any) -> None:
        AgentSession.objects.filter(id=self.id).update(**columns)

    def _held(self) -> QuerySet[HeldMemory]:
        return HeldMemory.objects.filter(session=self.id)

    def _written_and_changed(self) -> frozenset[UUID]:
        """A session may write, such as a proposal, before the read that first stores it."""
        since = timezone.now() - UNNAMED_KEPT_FOR
        own = Revision.objects.filter(author=self._principal, at__gt=since, session=self.id)
        changed = own.filter(memory__version__gt=F("version")).order_by("-at")
        return frozenset(changed.values_list("memory", flat=True)[: self._most_held])


def count_notices(scope_ids: Iterable[UUID]) -> None:
    if counts := Counter(scope_ids):
        values = {"scopes": array(counts), "counts": array(map(str, counts.values()))}
        fetch(COUNT, values | {"day": timezone.now().date()})


def forget_idle_sessions() -> None:
    now = timezone.now()
    idle = AgentSession.objects.filter(
        seen_at__lte=now - timedelta(days=settings.TEAMLORE_NOTICE_DAYS)
    )
    while True:
        with transaction.atomic():
            # Sessions are always locked before what they hold.
            batch = idle.select_for_update(skip_locked=True).values_list("id", flat=True)
            if not AgentSession.objects.filter(id__in=list(batch[:EXPIRY_BATCH])).delete()[0]:
                break
    NoticeCount.objects.filter(day__lt=(now - COUNTS_KEPT_FOR).date()).delete()
