"""Recall, as REST, MCP, the Mem0 API and the pages call it: validate, search, record a trace."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q

from lorecore import limits
from lorecore.errors import Invalid
from memory import access
from memory.models.files import Loader
from memory.search.entries import DOCUMENT
from memory.search.filters import MEMORY, SOURCES, Filters
from memory.search.hints.hits import HINT_CANDIDATES, hints_among
from memory.search.hints.prompt import Prompt, read_prompt
from memory.search.hits import Hit
from memory.search.pipeline import Found, Mode, find
from memory.search.query import LONGEST_QUERY, readable
from memory.search.query_embedding import QueryEmbedding, start_embedding
from memory.write import traces
from permissions.actor import Actor

DEFAULT_LIMIT = 10


class RecallResult(NamedTuple):
    hits: list[Hit]
    mode: Mode
    # The trace's id, if one was recorded.
    trace: str | None


class Started(NamedTuple):
    """A query that is being embedded."""

    # What is searched for. With hints it is the prompt's own words.
    text: str
    prompt: Prompt | None
    embedding: Future[QueryEmbedding] | None


def start(query: str, *, hints: bool = False) -> Started:
    """The slowest step needs no rights, so it runs beside whatever the caller does next."""
    limits.check_size("query", len(query), LONGEST_QUERY)
    if not query.strip():
        raise Invalid("query: this may not be blank.")
    prompt = read_prompt(readable(query)) if hints else None
    text = (prompt and prompt.text.strip()) or query
    return Started(text, prompt, start_embedding(readable(text)))


def recall(
    *,
    actor: Actor,
    query: str,
    scopes: Sequence[str] | None = None,
    sources: Sequence[str] | None = None,
    kinds: Sequence[str] | None = None,
    labels: Mapping[str, str] | None = None,
    limit: int = DEFAULT_LIMIT,
    since: datetime | None = None,
    until: datetime | None = None,
    as_of: datetime | None = None,
    archived: bool = False,
    effort: str = "fast",
    fusion: str = "score",
    hints: bool = False,
    conversation: str | None = None,
    tool: str = "",
    repository: str = "",
    record_trace: bool = True,
    started: Started | None = None,
) -> RecallResult:
    """The arguments are the fields in docs/recall.md. A person's browsing records no trace."""
    if conversation is not None and not hints:
        raise Invalid("conversation: it is only for a request with hints.")
    if since and until and since > until:
        raise Invalid("since: the start date is after the end date.")
    text, prompt, embedding = started or start(query, hints=hints)
    default_sources = [MEMORY, DOCUMENT] if hints else SOURCES
    scope_filter = access.scope_filter(actor, scopes)
    loader = Loader(tool, repository, scope_filter.scope_ids if scope_filter else frozenset())
    wanted = Q(labels__contains=labels) if labels else Q()
    if tool and not hints:
        wanted &= ~loader.loaded
    filters = Filters(
        scope_filter=scope_filter,
        # Only memories have kinds and labels, so naming either asks for memories.
        sources=sources or ([MEMORY] if kinds or labels else default_sources),
        memories=wanted or None,
        kinds=kinds or None,
        since=since,
        until=until,
        as_of=as_of,
        archived=archived,
    )
    found = find(
        actor=actor,
        query=text,
        filters=filters,
        limit=HINT_CANDIDATES if hints else limit,
        effort=effort,
        fusion=fusion,
        embedding=embedding,
    )
    hits = hints_among(actor, prompt, found, conversation)[:limit] if prompt else found.hits
    # Hints are left out only once chosen, so that no weaker one takes their place.
    hits = [h for h in hits if h.source != MEMORY or not loader.has_loaded(h.record)]
    trace = _record_trace(actor, query, found, hits) if record_trace else None
    return RecallResult(hits, found.mode, trace)


def recall_memories(
    *, actor: Actor, query: str, scope: str, where: Q, limit: int, effort: str, min_relevance: float
) -> RecallResult:
    """Only the memories that match `where`, with none added by graph expansion."""
    filters = Filters(access.scope_filter(actor, [scope]), sources=[MEMORY], memories=where)
    found = find(
        actor=actor,
        query=query,
        filters=filters,
        limit=limit,
        effort=effort,
        floor=min_relevance,
        hop=False,
    )
    return RecallResult(found.hits, found.mode, _record_trace(actor, query, found, found.hits))


def _record_trace(actor: Actor, query: str, found: Found, hits: list[Hit]) -> str | None:
    return traces.record(
        actor=actor,
        call="recall",
        query=query,
        scope_filter=found.scope_filter,
        mode=found.mode,
        served=traces.rows_of(hits),
    )
