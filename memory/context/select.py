"""Stage 1: read, through the gate, everything that might go into a context.

Search finds what is related to the task. Its best few memories are the seeds. One more query adds
the memories that apply whatever the task is, those that are urgent or important, and those that a
seed leads to by a cause, an entity or a name.
"""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from datetime import timedelta

from django.db.models import Q

from memory.access.causes import DEPENDENT_KINDS, changed_causes_of
from memory.access.tasks import task_states
from memory.context import pressure, profile, recovery, salience, tokens
from memory.context.request import PRESETS, ContextCall
from memory.context.skills import TrackRecord, track_records
from memory.kinds import RULES, Kind
from memory.models import EdgeType, Message, Status, TaskState
from memory.models.files import Loader
from memory.search import pipeline, store
from memory.search.context_store import Cause, ContextCriteria, ContextRow, causes_of, context_rows
from memory.search.filters import MEMORY, SOURCES, Filters
from memory.search.hits import Hit
from memory.search.query import ASKS_WHY
from memory.search.query_embedding import QueryEmbedding
from memory.search.terms import terms

logger = logging.getLogger(__name__)

# Search is asked for about as many results as could fit, within these bounds.
TOKENS_PER_HIT = 34
HIT_BOUNDS = (20, 150)
SEEDS = 3
LEAST_SEED_RELEVANCE = 0.4
MOST_SEED_ENTITIES = 8
MOST_SEED_NAMES = 3
# Causes are followed for one step, or for this many when the task asks why.
LONGEST_CAUSE_CHAIN = 6
MOST_RULES = 1_000
MOST_IN_A_PROFILE = 200
RECENT_DECISIONS = 10
RECENT_PERIOD = timedelta(days=30)
# With no search results, the newest memories of these kinds stand in for related ones.
LATEST_KINDS = (Kind.FACT, Kind.LESSON, Kind.DECISION)
LATEST_PER_KIND = 15
RECAPS = 2


@dataclass(frozen=True, kw_only=True)
class Selection:
    # The search mode that ran, and the task's cosine with unrelated text.
    mode: str
    baseline: float
    hits: Sequence[Hit]
    seeds: Sequence[Hit]
    # For each entity and name in the seeds, the best seed that has it.
    seeds_by_name: Mapping[str, Hit]
    causes: Sequence[Cause]
    asks_why: bool
    # The runs of the task's words that could be an entity's key.
    task_names: Sequence[str]
    memories: Sequence[ContextRow]
    # The source's id, the type and the target's id of each edge among `memories`.
    edges: Sequence[tuple[str, str, str]]
    track_records: Mapping[str, TrackRecord]
    task_states: Mapping[str, TaskState]
    # For each plan and task that rests on changed decisions, their ids.
    changed_causes: Mapping[str, Sequence[str]]
    # How many rules there are beyond MOST_RULES.
    unselected_rules: int
    # The conversation's newest messages, and the subject's newest that no reader has read.
    recent_messages: Sequence[Message]
    unread_messages: Sequence[Message]
    unread_of_conversation: int
    unread_of_subject: int


def select(
    call: ContextCall, embedding: QueryEmbedding | Future[QueryEmbedding] | None = None
) -> Selection:
    actor, query = call.actor, call.request.query
    found = _search(call, embedding)
    # A search that fell back to the newest records has no matches, and they would pad the text.
    hits = [] if found.mode == "recency" else found.hits
    loader = Loader(call.request.tool, call.request.repository, [call.scope.id])
    hits = [hit for hit in hits if hit.source != MEMORY or not loader.has_loaded(hit.record)]
    matches = [hit for hit in hits if hit.source == MEMORY]
    seeds = [hit for hit in matches[:SEEDS] if hit.relevance >= LEAST_SEED_RELEVANCE]
    asks_why = bool(ASKS_WHY.search(query.lower()))
    depth = LONGEST_CAUSE_CHAIN if asks_why else 1
    causes = causes_of(actor, call.scope_filter, [seed.id for seed in seeds], depth, call.now)
    task_names = salience.names_in(query)
    entities, names = _seed_entities(seeds), _seed_names(seeds, query)
    criteria = ContextCriteria(
        matches=[hit.record for hit in matches],
        cause_ids=[cause.id for cause in causes],
        entity_keys=[*task_names, *entities],
        names=[salience.name_tsquery(name) for name in names],
        cues=salience.cue_tsqueries(call.now.date()),
        newest=_newest(call, has_searched=found.mode != "recency"),
        topic=call.request.topic.strip(),
        # A checkpoint is served at a start or a recovery, and not with each new task.
        checkpoint_key="" if query and call.tier is None else pressure.checkpoint_key(call),
        loaded=loader.provenance if loader.tool else None,
        scope_id=call.scope.id,
        most_rules=MOST_RULES,
        longest_text=call.room * tokens.MOST_CHARACTERS_A_TOKEN + 1,
        embedding=found.embedding,
    )
    memories = _memories(call, criteria)
    rules = [memory for memory in memories if memory.kind in RULES]
    skill_ids = [memory.id for memory in memories if memory.kind == Kind.SKILL]
    dependent_ids = [memory.id for memory in memories if memory.kind in DEPENDENT_KINDS]
    task_ids = [memory.id for memory in memories if memory.kind == Kind.TASK]
    active_ids = [memory.id for memory in memories if memory.status == Status.ACTIVE]
    edges = store.edges_among(active_ids, EdgeType.CONTRADICTS, EdgeType.RESTATES)
    unread, unread_of_subject = profile.newest_unread(actor, call.scope)
    return Selection(
        mode=found.mode,
        baseline=found.embedding.baseline if found.embedding else 0.0,
        hits=hits,
        seeds=seeds,
        seeds_by_name=names | entities,
        causes=causes,
        asks_why=asks_why,
        task_names=task_names,
        memories=memories,
        edges=[(str(source), type, str(target)) for source, type, target in edges],
        track_records=track_records(actor, skill_ids) if skill_ids else {},
        changed_causes=changed_causes_of(actor, dependent_ids),
        task_states={str(key): state for key, state in task_states(actor, task_ids).items()},
        unselected_rules=max([0, *(rule.group_size - len(rules) for rule in rules)]),
        recent_messages=recovery.newest_messages(call),
        unread_messages=() if call.tier == 0 else unread,
        unread_of_conversation=recovery.unread_count(call),
        unread_of_subject=unread_of_subject,
    )


def _search(
    call: ContextCall, embedding: QueryEmbedding | Future[QueryEmbedding] | None
) -> pipeline.Found:
    if not call.request.query:
        return pipeline.Found([], "recency", None, call.scope_filter)
    sources = [MEMORY] if call.tier == 0 else SOURCES
    return pipeline.find(
        actor=call.actor,
        query=call.request.query,
        filters=Filters(scope_filter=call.scope_filter, sources=sources),
        limit=min(max(call.room // TOKENS_PER_HIT, HIT_BOUNDS[0]), HIT_BOUNDS[1]),
        hop=False,
        embedding=embedding,
    )


def _seed_entities(seeds: Sequence[Hit]) -> dict[str, Hit]:
    return {
        key: seed
        for seed in reversed(seeds)
        for key in seed.record.entity_keys[:MOST_SEED_ENTITIES]
    }


def _seed_names(seeds: Sequence[Hit], query: str) -> dict[str, Hit]:
    """The seeds' capitalised words, except the task's own, which search has looked for."""
    asked = set(terms(query))
    return {
        name: seed
        for seed in reversed(seeds)
        for name in salience.capitalised(seed.record.text)[:MOST_SEED_NAMES]
        if asked.isdisjoint(terms(name))
    }


def _newest(call: ContextCall, *, has_searched: bool) -> list[tuple[Q, int]]:
    """Conditions, each with how many of the newest memories that meet it are wanted."""
    is_recent = Q(occurred_at__gt=call.now - RECENT_PERIOD)
    wanted = [(Q(is_recent, kind=Kind.DECISION, unlabelled=True), RECENT_DECISIONS)]
    if not has_searched:
        wanted += [(Q(kind=kind, unlabelled=True), LATEST_PER_KIND) for kind in LATEST_KINDS]
    if subject := call.actor.subject:
        wanted.append((Q(subject=subject, kind__in=[Kind.FACT, Kind.DECISION]), MOST_IN_A_PROFILE))
    if PRESETS[call.tier].recap:
        wanted.append((Q(kind=Kind.SUMMARY, form="recap", scope_id=call.scope.id), RECAPS))
    return wanted


def _memories(call: ContextCall, criteria: ContextCriteria) -> list[ContextRow]:
    """If the index fails, read again without it, so that the rules are still served."""
    if criteria.embedding:
        try:
            with store.reading_index():
                return context_rows(call.actor, call.scope_filter, criteria, call.now)
        except store.IndexUnavailable as error:
            logger.warning("A context could not read the index: %s.", error)
    return context_rows(call.actor, call.scope_filter, replace(criteria, embedding=None), call.now)
