"""One hop from the best memories found: to their causes and effects, and along their entities."""

from uuid import UUID

from lorecore.statements import fetch
from memory.models import EdgeType
from memory.search.entries import entity_term, lexeme
from memory.search.filters import MEMORY, Visible
from memory.search.hits import Hit

SEEDS = 3
LEAST_SEED_RELEVANCE = 0.4
# What a memory inherits of the score of the one that leads to it.
SHARES = {"cause": 0.6, "effect": 0.45, "shared_entity": 0.35}
CAUSE_SHARE_WHEN_ASKED_WHY = 0.9
MOST_BY_EDGE = 6
# An entity with more memories than this is a topic, and says little about any one of them.
MOST_BY_ENTITY = 5
MOST_ENTITIES = 8

BY_EDGE = f"""
    SELECT link.reason, link.seed_id, record_id FROM (
        SELECT 'cause', source_id, target_id FROM memory_edge
        WHERE source_id = ANY(%s) AND type = '{EdgeType.CAUSED_BY}'
        UNION ALL
        SELECT 'effect', target_id, source_id FROM memory_edge
        WHERE target_id = ANY(%s) AND type = '{EdgeType.CAUSED_BY}'
    ) AS link (reason, seed_id, other_id), LATERAL (
        SELECT record_id, occurred_at FROM memory_indexentry
        WHERE record_id = link.other_id AND part = 0 AND {{visible}} OFFSET 0
    ) AS other
    ORDER BY link.reason, occurred_at DESC, record_id LIMIT {MOST_BY_EDGE}
"""
BY_ENTITY = f"""
    SELECT mark, ARRAY(
        SELECT record_id FROM (
            SELECT record_id FROM memory_indexentry
            WHERE terms @@ mark::tsquery AND {{visible}} OFFSET 0
        ) AS holders LIMIT {MOST_BY_ENTITY + 2}
    )
    FROM unnest(%s::text[]) AS mark
"""


def expand(visible: Visible, hits: list[Hit], *, asks_why: bool) -> list[Hit]:
    """Give a hit, without its record, for each memory that the best of `hits` lead to."""
    seeds = {
        hit.id: hit
        for hit in hits[:SEEDS]
        if hit.source == MEMORY and hit.relevance >= LEAST_SEED_RELEVANCE
    }
    if not seeds:
        return []
    ids = list(seeds)
    links = fetch(BY_EDGE.format(visible=visible.sql), [ids, ids, *visible.values])
    links += _by_entity(visible, list(seeds.values()))
    shares = SHARES | ({"cause": CAUSE_SHARE_WHEN_ASKED_WHY} if asks_why else {})
    reached: dict[UUID, Hit] = {}
    for reason, seed_id, memory_id in links:
        seed, share = seeds[seed_id], shares[reason]
        hit = reached.setdefault(memory_id, Hit(MEMORY, memory_id))
        if seed.score * share > hit.score:
            hit.score, hit.relevance = seed.score * share, seed.relevance * share
            hit.reasons = [reason]
    return list(reached.values())


def _by_entity(visible: Visible, seeds: list[Hit]) -> list[tuple]:
    leads: dict[str, UUID] = {}
    for seed in seeds:
        for key in seed.record.entity_keys[:MOST_ENTITIES]:
            leads.setdefault(lexeme(entity_term(key)), seed.id)
    if not leads:
        return []
    holders = fetch(BY_ENTITY.format(visible=visible.sql), [*visible.values, list(leads)])
    return [
        ("shared_entity", leads[mark], memory_id)
        for mark, memory_ids in holders
        if len(memory_ids) <= MOST_BY_ENTITY + 1
        for memory_id in memory_ids
        if memory_id != leads[mark]
    ]
