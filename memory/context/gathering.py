"""Finding the candidates for a context."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import datetime

from django.db import DatabaseError, connection, transaction

from memory.access import ScopeFilter
from memory.context import salience, tokens
from memory.context.notes import Cause, Note, Wanted, read_causes, read_notes, read_ties
from memory.context.request import Request, preset_of
from memory.search import pipeline
from memory.search.filters import MEMORY, SOURCES, Filters
from memory.search.hits import Hit
from memory.search.query import ASKS_WHY
from memory.search.terms import terms
from permissions.actor import Actor
from permissions.models import Scope

logger = logging.getLogger(__name__)

# Search is asked for about as many results as could fit.
TOKENS_A_HIT = 34
HIT_BOUNDS = (20, 150)
SEEDS = 3
LEAST_SEED_RELEVANCE = 0.4
MOST_SEED_ENTITIES = 8
MOST_SEED_NAMES = 3


@dataclass(frozen=True)
class Gathered:
    mode: str
    hits: list[Hit]
    notes: list[Note]
    # The best memories that search found, and the causes that lead to them.
    seeds: list[Hit]
    causes: list[Cause]
    asks_why: bool
    # Entities' keys that the task may name.
    names: list[str]
    # The entities and the other names of the best matches, each with the best that holds it.
    leads: dict[str, Hit]
    ties: list[tuple[str, str, str]]
    # The task's cosine with unrelated text.
    baseline: float


def gather(
    actor: Actor,
    request: Request,
    *,
    scope: Scope,
    scope_filter: ScopeFilter,
    tier: int | None,
    room: int,
    checkpoint_key: str,
    now: datetime,
) -> Gathered:
    found = _search(actor, request.query, scope_filter, tier, room)
    # The latest records are no match, and would only pad the text.
    hits = [] if found.mode == "recency" else found.hits
    memories = [hit for hit in hits if hit.source == MEMORY]
    seeds = [hit for hit in memories[:SEEDS] if hit.relevance >= LEAST_SEED_RELEVANCE]
    seed_ids = [hit.id for hit in seeds]
    asks_why = bool(ASKS_WHY.search(request.query.lower()))
    causes = (
        read_causes(actor, scope_filter, seed_ids, whole_chain=asks_why, now=now) if seeds else []
    )
    names = salience.names_in(request.query)
    entities, unlisted = _entities_of(seeds), _names_of(seeds, request.query)
    wanted = Wanted(
        scope_id=scope.id,
        ids=[hit.id for hit in memories],
        entity_keys=[*names, *entities],
        names=[salience.lookup_of(name) for name in unlisted],
        topic=request.topic.strip(),
        cues=salience.cues(now.date()),
        cause_ids=[cause.id for cause in causes],
        subject=actor.subject,
        latest=not request.query or found.mode == "recency",
        recap=preset_of(tier).recap,
        checkpoint_key=checkpoint_key,
        longest_text=room * tokens.MOST_CHARACTERS_A_TOKEN + 1,
        meaning=found.embedding,
    )
    notes = _notes(actor, scope_filter, wanted, now)
    return Gathered(
        mode=found.mode,
        hits=hits,
        notes=notes,
        seeds=seeds,
        causes=causes,
        asks_why=asks_why,
        names=names,
        leads=unlisted | entities,
        ties=read_ties(notes),
        baseline=found.embedding.baseline if found.embedding else 0.0,
    )


def _entities_of(seeds: Sequence[Hit]) -> dict[str, Hit]:
    return {
        key: seed
        for seed in reversed(seeds)
        for key in seed.record.entity_keys[:MOST_SEED_ENTITIES]
    }


def _names_of(seeds: Sequence[Hit], query: str) -> dict[str, Hit]:
    """Search has looked for the task's own words already."""
    asked = set(terms(query))
    return {
        name: seed
        for seed in reversed(seeds)
        for name in salience.capitalised(seed.record.text)[:MOST_SEED_NAMES]
        if asked.isdisjoint(terms(name))
    }


def _search(
    actor: Actor, query: str, scope_filter: ScopeFilter, tier: int | None, room: int
) -> pipeline.Found:
    if not query:
        return pipeline.Found([], "recency", None, scope_filter)
    return pipeline.find(
        actor=actor,
        query=query,
        filters=Filters(scope_filter=scope_filter, sources=[MEMORY] if tier == 0 else SOURCES),
        limit=min(max(room // TOKENS_A_HIT, HIT_BOUNDS[0]), HIT_BOUNDS[1]),
        hop=False,
    )


def _notes(actor: Actor, scope_filter: ScopeFilter, wanted: Wanted, now: datetime) -> list[Note]:
    """The rules are served even if the index fails under this statement."""
    if wanted.meaning:
        try:
            with transaction.atomic() if connection.in_atomic_block else nullcontext():
                return read_notes(actor, scope_filter, wanted, now)
        except DatabaseError as error:
            logger.warning("Weighing memories by meaning failed: %s.", type(error).__name__)
    return read_notes(actor, scope_filter, replace(wanted, meaning=None), now)
