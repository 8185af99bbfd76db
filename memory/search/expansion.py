"""Graph expansion: add the best memories' causes and effects, and what shares their entities."""

from uuid import UUID

from memory.search import store
from memory.search.entries import entity_term, lexeme
from memory.search.filters import MEMORY
from memory.search.hits import Hit
from memory.search.store import Visible

SEEDS = 3
LEAST_SEED_RELEVANCE = 0.4
# The share of its seed's score that an added memory gets.
SHARES = {"cause": 0.6, "effect": 0.45, "shared_entity": 0.35}
CAUSE_SHARE_WHEN_ASKED_WHY = 0.9
MOST_BY_EDGE = 6
# An entity with more memories than this is a topic, and says little about any one of them.
MOST_BY_ENTITY = 5
MOST_ENTITIES = 8


def expand(visible: Visible, hits: list[Hit], *, asks_why: bool) -> list[Hit]:
    """Give a hit, without its record, for each memory that the best of `hits` lead to."""
    seeds = {
        hit.id: hit
        for hit in hits[:SEEDS]
        if hit.source == MEMORY and hit.relevance >= LEAST_SEED_RELEVANCE
    }
    if not seeds:
        return []
    links = store.causes_and_effects(visible, list(seeds), MOST_BY_EDGE)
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
    seed_by_term: dict[str, UUID] = {}
    for seed in seeds:
        for key in seed.record.entity_keys[:MOST_ENTITIES]:
            seed_by_term.setdefault(lexeme(entity_term(key)), seed.id)
    if not seed_by_term:
        return []
    holders = store.records_by_lexeme(visible, list(seed_by_term), MOST_BY_ENTITY + 2)
    return [
        ("shared_entity", seed_by_term[term], memory_id)
        for term, memory_ids in holders.items()
        if len(memory_ids) <= MOST_BY_ENTITY + 1
        for memory_id in memory_ids
        if memory_id != seed_by_term[term]
    ]
