"""The raw queries with which a context selects its memories.

They are SQL because the ORM would take longer to build them than Postgres takes to run them.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q

from lorecore.statements import array, fetch
from memory import access
from memory.access import ScopeFilter
from memory.access.sql import Sql, condition
from memory.freshness import DecayFields
from memory.models import Memory, Status
from memory.models.memories import IMPORTANT, within_window
from memory.search import store
from memory.search.query_embedding import QueryEmbedding
from permissions.actor import Actor

# The most that are read of a group that always applies, such as the tasks or the pins.
MOST_STANDING = 200
# The most of a group that only might matter, such as the memories that name an entity.
MOST_POSSIBLE = 40
MOST_CAUSES = 12
# A name that more memories have is a topic, and says little about any one of them.
MOST_WITH_RARE_NAME = 6
MOST_LIST_ITEMS = 8


@dataclass(frozen=True, slots=True)
class ContextRow(DecayFields):
    """The columns of a memory that a context needs. A model costs ten times as much to load."""

    version: int
    status: str
    subject: str
    entity_keys: list[str]
    relation: dict[str, str] | None
    topic: str
    confidence: float
    paths: list[str]
    authority: str
    valid_until: datetime | None
    due_at: datetime | None
    # What kind of episode or summary it is, such as "recap" or "checkpoint".
    form: str
    # It has another program's labels and no subject, so it comes up only as a match.
    is_labelled: bool
    # These five are cut short.
    text: str
    reason: str
    body: str
    alternatives: list[str]
    entities: list[str]
    id: str
    # The cosine with the task, if both have a vector.
    cosine: float | None
    # It has one of the wanted names, and few other memories do.
    has_rare_name: bool
    # How many memories its group has, read or not. The rules are one group.
    group_size: int


_FIELDS = [field.name for field in fields(ContextRow)]
# Those that are read just as they are stored.
PLAIN_COLUMNS = _FIELDS[_FIELDS.index("kind") : _FIELDS.index("form")]


@dataclass(frozen=True, kw_only=True)
class ContextCriteria:
    """What to select, besides the memories that apply whatever the task is."""

    # What search found. Their columns are not read again.
    matches: Sequence[Memory]
    # These are selected even if they have been resolved.
    cause_ids: Sequence[UUID]
    entity_keys: Sequence[str]
    # Tsqueries. A name selects its matches if they are few, and a cue selects its nearest matches.
    names: Sequence[str]
    cues: Sequence[str]
    # Conditions on the columns of VISIBLE, each with how many of its newest memories to select.
    newest: Sequence[tuple[Q, int]]
    topic: str
    checkpoint_key: str
    # Memories of this scope whose provenance contains this are left out: the caller has them.
    loaded: dict[str, Any] | None
    scope_id: UUID
    most_rules: int
    longest_text: int
    # Without it the index is not read, so `names` and `cues` select nothing.
    embedding: QueryEmbedding | None


class Cause(NamedTuple):
    id: UUID
    effect_id: UUID
    seed_id: UUID
    depth: int


VISIBLE = """visible AS NOT MATERIALIZED (
    SELECT *, provenance->>'form' AS form, labels = '{{}}' AS unlabelled
    FROM memory_memory WHERE {gate}
)"""
# An index serves each side of the OR.
STANDING = f"""
    kind IN ('constraint', 'rejection', 'task', 'question', 'plan', 'preference', 'skill')
    OR (kind IN ('fact', 'lesson', 'decision', 'episode', 'summary') AND (
        pinned OR due_at IS NOT NULL OR valid_until IS NOT NULL OR importance >= {IMPORTANT}
    ))
"""
# Each memory falls in one group, and each group gives those that are nearest to the task.
ROWS = f"""
    WITH {VISIBLE},
    named AS MATERIALIZED (SELECT {{named}} AS ids),
    chosen AS MATERIALIZED (SELECT ids || {{chosen}} AS ids FROM named),
    grouped AS (
        SELECT id, importance, due_at, occurred_at, cosine, CASE
            WHEN kind IN ('constraint', 'rejection') THEN 'rule'
            WHEN id = ANY((SELECT ids FROM chosen)::uuid[]) THEN 'chosen'
            WHEN pinned OR form = 'checkpoint' THEN 'pin'
            WHEN kind IN ('task', 'question', 'plan', 'preference') THEN kind
            WHEN kind = 'skill' THEN 'possible skill'
            WHEN entity_keys && %(entities)s::text[] THEN 'possible entity'
            WHEN due_at IS NULL AND valid_until IS NULL THEN 'possible important'
            WHEN least(due_at, valid_until) BETWEEN %(now)s - interval '30 days'
                AND %(now)s + interval '60 days' THEN 'possible soon'
            ELSE 'possible later'
        END AS group_name
        FROM visible LEFT JOIN LATERAL ({{cosine}}) AS similarity ON true
        WHERE (status = 'active' OR (status = 'resolved' AND id = ANY(%(causes)s::uuid[])))
        AND (form IS DISTINCT FROM 'checkpoint' OR id = ANY({{checkpoint}}))
        AND (
            id = ANY((SELECT ids FROM chosen)::uuid[])
            OR (status = 'active' AND ({STANDING} OR entity_keys && %(entities)s::text[]))
        )
    ),
    ranked AS (
        SELECT id, group_name, cosine, count(*) OVER (PARTITION BY group_name) AS group_size,
            row_number() OVER (PARTITION BY group_name ORDER BY cosine DESC NULLS LAST,
                importance DESC, due_at, occurred_at DESC, id) AS rank
        FROM grouped
    )
    SELECT id::text, cosine, id = ANY((SELECT ids FROM named)::uuid[]), group_size, memory.*
    FROM ranked LEFT JOIN LATERAL (
        SELECT scope_id::text, nullif(signals, '{{{{}}}}'), {", ".join(PLAIN_COLUMNS)},
            coalesce(provenance->>'form', ''), labels <> '{{{{}}}}' AND subject = '',
            left(text, %(longest)s), left(reason, %(longest)s), left(body, %(longest)s),
            alternatives[:{MOST_LIST_ITEMS}], entities[:{MOST_LIST_ITEMS}]
        FROM memory_memory WHERE id = ranked.id AND ranked.id <> ALL(%(matches)s::uuid[]) OFFSET 0
    ) AS memory ON true
    WHERE group_name = 'chosen' OR id = ANY(%(ids)s::uuid[]) OR rank <= CASE
        WHEN group_name = 'rule' THEN %(most_rules)s
        WHEN starts_with(group_name, 'possible') THEN {MOST_POSSIBLE}
        ELSE {MOST_STANDING}
    END
"""
NOT_LOADED = """(scope_id = %(tool_scope)s AND provenance @> %(loaded)s::jsonb) IS NOT TRUE"""
NO_IDS = "ARRAY[]::uuid[]"
NEWEST = """ARRAY(
    SELECT id FROM visible WHERE status = 'active' AND {where}
    ORDER BY occurred_at DESC, id LIMIT {most:d}
)"""
# One own scope holds the checkpoints of all projects. The named conversation's is preferred.
CHECKPOINT = """ARRAY(
    SELECT id FROM visible WHERE status = 'active' AND kind = 'episode'
    AND scope_id = ANY(%(own)s::uuid[]) AND starts_with(key, %(checkpoint_prefix)s)
    ORDER BY key = %(checkpoint)s DESC, occurred_at DESC, id LIMIT 1
)"""
NAMED = f"""ARRAY(
    SELECT unnest(ids) FROM unnest(%(names)s::text[]) AS name, LATERAL (SELECT ARRAY(
        SELECT record_id FROM (
            SELECT record_id FROM memory_indexentry
            WHERE terms @@ name::tsquery AND part = 0 AND {{gate}} OFFSET 0
        ) AS holders LIMIT {MOST_WITH_RARE_NAME + 1}
    ) AS ids OFFSET 0) AS found WHERE cardinality(ids) <= {MOST_WITH_RARE_NAME}
)"""
CAUSES = f"""
    WITH RECURSIVE {VISIBLE},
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


def context_rows(
    actor: Actor, scope_filter: ScopeFilter, criteria: ContextCriteria, now: datetime
) -> list[ContextRow]:
    matches = {str(memory.id): memory for memory in criteria.matches}
    gate = _visible(actor, scope_filter, now)
    if criteria.loaded:
        loader = {"loaded": json.dumps(criteria.loaded), "tool_scope": criteria.scope_id}
        gate = Sql(f"{gate.text} AND {NOT_LOADED}", gate.values | loader)
    values = gate.values | {
        "now": now,
        "matches": array(matches),
        "causes": array(criteria.cause_ids),
        "ids": array([*matches, *criteria.cause_ids]),
        "entities": list(criteria.entity_keys),
        "topic": criteria.topic,
        "checkpoint": criteria.checkpoint_key,
        "checkpoint_prefix": criteria.checkpoint_key.rpartition("/")[0] + "/",
        "own": array(scope.id for scope in (actor.own_scope, actor.person_scope) if scope),
        "most_rules": criteria.most_rules,
        "longest": criteria.longest_text,
    }
    chosen, named, cosine = ["%(ids)s::uuid[]"], NO_IDS, "SELECT NULL::float8 AS cosine"
    for number, (rule, most) in enumerate(criteria.newest):
        where = condition(rule, f"newest{number}_")
        chosen.append(NEWEST.format(where=where.text, most=most))
        values |= where.values
    if criteria.topic:
        chosen.append(NEWEST.format(where="lower(topic) = lower(%(topic)s)", most=MOST_POSSIBLE))
    if embedding := criteria.embedding:
        rule = access.memory_filter(actor, scope_filter, id_field="record_id")
        indexed = condition(rule & Q(status=Status.ACTIVE, published=True), "indexed")
        cues = {f"cue{number}": cue for number, cue in enumerate(criteria.cues)}
        similarity = store.cosine(embedding)
        embedded = f"part = 0 AND {store.comparable(embedding)}"
        for name in cues:
            cued = f"""terms @@ %({name})s::tsquery AND kind IN ('fact', 'lesson', 'decision')
                AND {embedded} AND {indexed.text}"""
            nearest = store.nearest_query(cued, similarity, MOST_POSSIBLE // 2, of_memories=True)
            chosen.append(f"ARRAY({nearest})")
        named = NAMED.format(gate=indexed.text) if criteria.names else NO_IDS
        cosine = f"""SELECT {similarity.text} AS cosine FROM memory_indexentry
            WHERE record_id = visible.id AND {embedded} LIMIT 1"""
        values |= indexed.values | similarity.values | cues | {"names": list(criteria.names)}
    statement = ROWS.format(
        gate=gate.text,
        named=named,
        chosen=" || ".join(chosen),
        cosine=cosine,
        checkpoint=CHECKPOINT if criteria.checkpoint_key else NO_IDS,
    )
    known = [*actor.assignments.scopes.values(), *(link.source for link in actor.assignments.links)]
    scopes = {str(scope.id): scope for scope in known}
    rows = []
    for row in fetch(statement, values):
        match = matches.get(row[0])
        scope_id, signals, *rest = _columns(match, criteria.longest_text) if match else row[4:]
        rows.append(ContextRow(scopes[scope_id], signals or {}, *rest, *row[:4]))
    return rows


def causes_of(
    actor: Actor, scope_filter: ScopeFilter, seed_ids: Sequence[UUID], depth: int, now: datetime
) -> list[Cause]:
    """Follow `caused_by` from seeds that have passed the gate. A chain ends at a hidden cause."""
    if not seed_ids:
        return []
    gate = _visible(actor, scope_filter, now)
    values = gate.values | {"seeds": array(seed_ids), "depth": depth}
    return [Cause(*row) for row in fetch(CAUSES.format(gate=gate.text), values)]


def _visible(actor: Actor, scope_filter: ScopeFilter, now: datetime) -> Sql:
    rule = access.memory_filter(actor, scope_filter)
    return condition(Q(rule, within_window(now), published=True))


def _columns(memory: Memory, longest: int) -> tuple[Any, ...]:
    """What ROWS would read, from a memory that is already loaded."""
    return (
        str(memory.scope_id),
        memory.signals,
        *attrgetter(*PLAIN_COLUMNS)(memory),
        memory.provenance.get("form") or "",
        bool(memory.labels) and not memory.subject,
        *(text[:longest] for text in (memory.text, memory.reason, memory.body)),
        *(items[:MOST_LIST_ITEMS] for items in (memory.alternatives, memory.entities)),
    )
