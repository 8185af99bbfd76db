"""The memories that a context weighs, read through the gate in a fixed number of statements.

Search finds what is related to the task. This adds what stands whatever the task is, what is
marked as urgent or important, and what the best matches lead to.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import Q

from lorecore.statements import array, fetch
from memory import access
from memory.access import ScopeFilter
from memory.models import Memory
from memory.models.memories import IMPORTANT
from memory.search.query_embedding import QueryEmbedding
from memory.search.vectors import halfvec
from permissions.actor import Actor
from permissions.models import Scope

MOST_RULES = 1_000
MOST_OF_A_SORT = 200
# Of those that only might matter, such as all that name an entity.
MOST_LEADS = 40
RECENT_DECISIONS = 10
RECENT_DAYS = 30
LATEST_FACTS = 15
# With nothing to search for, the newest of each of these stand in for related ones.
LATEST_KINDS = ("fact", "lesson", "decision")
RECAPS = 2
LONGEST_CHAIN = 6
MOST_CAUSES = 12
# A name that more memories hold is a topic, and says little about any one of them.
MOST_BY_NAME = 6


@dataclass(slots=True)
class Note:
    """The columns of a memory that a context reads. A model costs ten times as much to load."""

    scope: Scope
    signals: dict[str, int]
    id: str
    version: int
    key: str
    verbatim: bool
    kind: str
    status: str
    text: str
    reason: str
    alternatives: list[str]
    body: str
    entities: list[str]
    entity_keys: list[str]
    relation: dict[str, str] | None
    topic: str
    # What a digest is: "recap" or "checkpoint", for instance.
    form: str
    # It holds another program's keys, so it is that program's and stands for nobody else.
    labelled: bool
    # It is the end user's whom the call is about.
    of_subject: bool
    pinned: bool
    importance: float
    confidence: float
    authority: str
    occurred_at: datetime
    valid_until: datetime | None
    due_at: datetime | None
    last_used_at: datetime | None
    use_count: int
    # With the task. None without a vector.
    cosine: float | None
    # It holds one of the wanted names, and few others do.
    has_rare_name: bool
    # How many rules there are, in a rule's row.
    peers: int


@dataclass(frozen=True, kw_only=True)
class Wanted:
    scope_id: UUID
    # Memories that search found.
    ids: Sequence[UUID] = ()
    entity_keys: Sequence[str] = ()
    topic: str = ""
    # Each is a tsquery. The nearest memories that match it are read.
    cues: Sequence[str] = ()
    # Each is a tsquery too. The memories that match it are read if they are few.
    names: Sequence[str] = ()
    # Older causes, which are read even if they have been resolved.
    cause_ids: Sequence[UUID] = ()
    subject: str = ""
    latest: bool = False
    recap: bool = False
    checkpoint_key: str = ""
    longest_text: int
    meaning: QueryEmbedding | None = None


VISIBLE = """
    SELECT * FROM memory_memory WHERE ({gate}) AND published
    AND (valid_from IS NULL OR valid_from <= %(now)s)
    AND (valid_until IS NULL OR valid_until > %(now)s)
"""
# The parts of this condition are those of an index each.
STANDING = f"""
    kind IN ('constraint', 'rejection', 'task', 'question', 'plan', 'preference', 'skill')
    OR (kind IN ('fact', 'lesson', 'decision', 'episode', 'summary') AND (
        pinned OR due_at IS NOT NULL OR valid_until IS NOT NULL OR importance >= {IMPORTANT}
    ))
"""
NOTES = f"""
    WITH visible AS NOT MATERIALIZED ({VISIBLE}),
    named AS MATERIALIZED (SELECT {{named}} AS ids),
    chosen AS MATERIALIZED (SELECT ids || {{chosen}} AS ids FROM named),
    weighed AS (
        SELECT id, importance, due_at, occurred_at, near.*, CASE
            WHEN kind IN ('constraint', 'rejection') THEN 'rule'
            WHEN id = ANY((SELECT ids FROM chosen)::uuid[]) THEN 'chosen'
            WHEN pinned OR provenance->>'form' = 'checkpoint' THEN 'pin'
            WHEN kind IN ('task', 'question', 'plan', 'preference') THEN kind
            WHEN kind = 'skill' THEN 'lead skill'
            WHEN entity_keys && %(entities)s::text[] THEN 'lead entity'
            WHEN due_at IS NULL AND valid_until IS NULL THEN 'lead important'
            WHEN least(due_at, valid_until) BETWEEN %(now)s - interval '30 days'
                AND %(now)s + interval '60 days' THEN 'lead soon'
            ELSE 'lead later'
        END AS sort
        FROM visible LEFT JOIN LATERAL ({{near}}) AS near ON true
        WHERE (status = 'active' OR (status = 'resolved' AND id = ANY(%(causes)s::uuid[])))
        AND (provenance->>'form' IS DISTINCT FROM 'checkpoint' OR id = ANY({{checkpoint}}))
        AND (
            id = ANY((SELECT ids FROM chosen)::uuid[])
            OR (status = 'active' AND ({STANDING} OR entity_keys && %(entities)s::text[]))
        )
    ),
    ranked AS (
        SELECT id, sort, cosine, count(*) OVER (PARTITION BY sort) AS peers,
            row_number() OVER (PARTITION BY sort ORDER BY cosine DESC NULLS LAST,
                importance DESC, due_at, occurred_at DESC, id) AS place
        FROM weighed
    )
    SELECT scope_id::text, nullif(signals, '{{{{}}}}'), id::text, version, key, verbatim,
        kind, status, left(text, %(longest)s),
        left(reason, %(longest)s), alternatives[:8], left(body, %(longest)s), entities[:8],
        entity_keys, relation, topic, coalesce(provenance->>'form', ''),
        labels <> '{{{{}}}}' AND subject = '', subject <> '',
        pinned, importance, confidence, authority, occurred_at, valid_until, due_at, last_used_at,
        use_count, cosine, id = ANY((SELECT ids FROM named)::uuid[]), peers
    FROM ranked JOIN LATERAL (
        SELECT * FROM memory_memory WHERE id = ranked.id OFFSET 0
    ) AS memory USING (id)
    WHERE sort = 'chosen' OR place <= CASE
        WHEN sort = 'rule' THEN %(most_rules)s
        WHEN starts_with(sort, 'lead') THEN {MOST_LEADS}
        ELSE {MOST_OF_A_SORT}
    END OR id = ANY(%(ids)s::uuid[])
"""
COMPARABLE = "part = 0 AND embedder = %(embedder)s AND vector_dims(vector) = %(dimensions)s"
NEAR = f"""
    SELECT -(vector <#> %(vector)s::halfvec) AS cosine
    FROM memory_indexentry WHERE record_id = visible.id AND {COMPARABLE} LIMIT 1
"""
NOT_NEAR = "SELECT NULL::float8 AS cosine"
NO_IDS = "ARRAY[]::uuid[]"
NEWEST = """ARRAY(
    SELECT id FROM visible WHERE status = 'active' AND {condition}
    ORDER BY occurred_at DESC, id LIMIT {most}
)"""
# Those of all a caller's projects lie in one own scope. The named conversation's is preferred.
CHECKPOINT = """ARRAY(
    SELECT id FROM visible WHERE status = 'active' AND kind = 'episode'
    AND scope_id = ANY(%(own)s::uuid[]) AND starts_with(key, %(checkpoints)s)
    ORDER BY key = %(checkpoint)s DESC, occurred_at DESC, id LIMIT 1
)"""
CUED = f"""ARRAY(
    SELECT record_id FROM memory_indexentry
    WHERE terms @@ %({{cue}})s::tsquery AND kind IN ('fact', 'lesson', 'decision') AND {COMPARABLE}
    AND {{indexed}}
    ORDER BY (vector <#> %(vector)s::halfvec) + 0, record_id LIMIT {MOST_LEADS // 2}
)"""
NAMED = f"""ARRAY(
    SELECT unnest(ids) FROM unnest(%(names)s::text[]) AS name, LATERAL (SELECT ARRAY(
        SELECT record_id FROM (
            SELECT record_id FROM memory_indexentry
            WHERE terms @@ name::tsquery AND part = 0 AND {{indexed}} OFFSET 0
        ) AS holders LIMIT {MOST_BY_NAME + 1}
    ) AS ids OFFSET 0) AS found WHERE cardinality(ids) <= {MOST_BY_NAME}
)"""
CAUSES = f"""
    WITH RECURSIVE visible AS NOT MATERIALIZED ({VISIBLE}),
    chain (id, effect_id, seed_id, depth) AS (
        SELECT id, id, id, 0 FROM unnest(%(seeds)s::uuid[]) AS id
        UNION
        SELECT cause.id, chain.id, chain.seed_id, depth + 1
        FROM chain JOIN memory_edge ON source_id = chain.id AND type = 'caused_by', LATERAL (
            SELECT id FROM visible
            WHERE id = target_id AND status IN ('active', 'resolved') OFFSET 0
        ) AS cause
        WHERE depth < %(depth)s
    )
    SELECT * FROM (
        SELECT DISTINCT ON (id) * FROM chain WHERE depth > 0 ORDER BY id, depth, effect_id, seed_id
    ) AS nearest ORDER BY depth, id LIMIT {MOST_CAUSES}
"""
TIES = """
    SELECT source_id::text, type, target_id::text FROM memory_edge
    WHERE source_id = ANY(%(ids)s::uuid[]) AND type IN ('contradicts', 'restates') ORDER BY id
"""


class Cause(NamedTuple):
    id: UUID
    effect_id: UUID
    seed_id: UUID
    depth: int


def read_notes(
    actor: Actor, scope_filter: ScopeFilter, wanted: Wanted, now: datetime
) -> list[Note]:
    """Without a `meaning` it reads no part of the index, so it works when that is broken."""
    gate, values = _gate(access.memory_filter(actor, scope_filter))
    values = values | {
        "now": now,
        "most_rules": MOST_RULES,
        "ids": array([*wanted.ids, *wanted.cause_ids]),
        "causes": array(wanted.cause_ids),
        "entities": list(wanted.entity_keys),
        "longest": wanted.longest_text,
        "since": now - timedelta(days=RECENT_DAYS),
        "scope": wanted.scope_id,
        "subject": wanted.subject,
        "topic": wanted.topic,
        "checkpoint": wanted.checkpoint_key,
        "checkpoints": wanted.checkpoint_key.rpartition("/")[0] + "/",
        "own": array([scope.id for scope in (actor.own_scope, actor.person_scope) if scope]),
    }
    chosen = ["%(ids)s::uuid[]", *_newest(wanted)]
    parts = {"near": NOT_NEAR, "named": NO_IDS}
    if meaning := wanted.meaning:
        indexed = f"status = 'active' AND published AND ({_on_index(gate)})"
        values |= {
            "vector": halfvec(meaning.vector),
            "embedder": meaning.code,
            "dimensions": len(meaning.vector),
            "names": list(wanted.names),
        }
        for place, cue in enumerate(wanted.cues):
            values[f"cue{place}"] = cue
            chosen.append(CUED.format(cue=f"cue{place}", indexed=indexed))
        parts["near"] = NEAR
        parts["named"] = NAMED.format(indexed=indexed) if wanted.names else NO_IDS
    parts["checkpoint"] = CHECKPOINT if wanted.checkpoint_key else NO_IDS
    statement = NOTES.format(gate=gate, chosen=" || ".join(chosen), **parts)
    rows = fetch(statement, values)
    known = [*actor.assignments.scopes.values(), *(link.source for link in actor.assignments.links)]
    scopes = {str(scope.id): scope for scope in known}
    return [Note(scopes[scope_id], signals or {}, *rest) for scope_id, signals, *rest in rows]


def read_causes(
    actor: Actor,
    scope_filter: ScopeFilter,
    seed_ids: Sequence[UUID],
    *,
    whole_chain: bool,
    now: datetime,
) -> list[Cause]:
    """A chain ends at a cause that the caller cannot see."""
    gate, values = _gate(access.memory_filter(actor, scope_filter))
    depth = LONGEST_CHAIN if whole_chain else 1
    values = values | {"now": now, "seeds": array(seed_ids), "depth": depth}
    return [Cause(*row) for row in fetch(CAUSES.format(gate=gate), values)]


def read_ties(notes: Sequence[Note]) -> list[tuple[str, str, str]]:
    """Which of these contradict or restate each other."""
    ids = {note.id for note in notes if note.status == "active"}
    return [tie for tie in fetch(TIES, {"ids": array(ids)}) if tie[2] in ids]


def _newest(wanted: Wanted) -> list[str]:
    plain = "labels = '{}'"
    conditions = {f"kind = 'decision' AND occurred_at > %(since)s AND {plain}": RECENT_DECISIONS}
    if wanted.latest:
        conditions |= {f"kind = '{kind}' AND {plain}": LATEST_FACTS for kind in LATEST_KINDS}
    if wanted.subject:
        conditions["subject = %(subject)s AND kind IN ('fact', 'decision')"] = MOST_OF_A_SORT
    if wanted.topic:
        conditions["lower(topic) = lower(%(topic)s)"] = MOST_LEADS
    if wanted.recap:
        is_recap = "kind = 'summary' AND provenance->>'form' = 'recap'"
        conditions[f"{is_recap} AND scope_id = %(scope)s"] = RECAPS
    return [NEWEST.format(condition=text, most=most) for text, most in conditions.items()]


@functools.lru_cache(maxsize=256)
def _gate(rule: Q) -> tuple[str, dict[str, Any]]:
    """The gate's rule as SQL with named values. It is cached by the rule, not by the caller."""
    query = Memory.objects.filter(rule).query
    try:
        sql, values = query.get_compiler(connection=connection).compile(query.where)
    except EmptyResultSet:
        return "false", {}
    named = {f"gate{place}": value for place, value in enumerate(values)}
    return sql % tuple(f"%({name})s" for name in named), named


def _on_index(gate: str) -> str:
    """The index mirrors the columns that the rule reads."""
    return gate.replace('"memory_memory"."id"', "record_id").replace('"memory_memory".', "")
