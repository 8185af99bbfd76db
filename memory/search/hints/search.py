"""Recall with `hints`: an ordinary search for candidates, and then the gate."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lorecore import limits
from lorecore.errors import NotFound
from memory import access
from memory.inference import ModelUnavailable
from memory.kinds import SUMMARY_KINDS
from memory.models import Citation
from memory.search import pipeline
from memory.search.entries import DOCUMENT
from memory.search.filters import MEMORY
from memory.search.hints.prompt import read_prompt
from memory.search.hints.selection import Candidate, choose
from memory.search.hits import Hit
from memory.search.query import LONGEST_QUERY, readable
from permissions.actor import Actor

MOST_HINTS = 3
CANDIDATES = 12


def find_hints(
    *,
    actor: Actor,
    query: str,
    conversation: str = "",
    sources: Sequence[str] | None = None,
    limit: int = MOST_HINTS,
    **options: Any,
) -> pipeline.Found:
    """`options` are those of `search.recall`."""
    limits.check_size("query", len(query), LONGEST_QUERY)
    prompt = read_prompt(readable(query))
    if not sources and not options.get("kinds") and not options.get("labels"):
        sources = [MEMORY, DOCUMENT]
    # A prompt without a subject is searched too, so that a bad request is refused all the same.
    words = prompt.text.strip() or query
    found = pipeline.recall(actor=actor, query=words, sources=sources, limit=CANDIDATES, **options)
    hits = [] if found.mode == "recency" else found.hits
    try:
        chosen = [hits[place] for place in choose(prompt, [_candidate(hit) for hit in hits])]
    except ModelUnavailable:
        chosen = []
    if conversation and chosen:
        chosen = _not_from(actor, conversation, chosen)
    return replace(found, hits=chosen[: min(limit, MOST_HINTS)])


def _candidate(hit: Hit) -> Candidate:
    if hit.source != MEMORY:
        return Candidate(hit.passage, project=hit.scope.slug)
    memory = hit.record
    kind = "" if memory.kind in SUMMARY_KINDS else memory.kind
    return Candidate(f"{memory.text} {memory.reason}".strip(), kind, hit.scope.slug)


def _not_from(actor: Actor, key_or_id: str, hits: list[Hit]) -> list[Hit]:
    try:
        conversation = access.get_conversation(actor, key_or_id)
    except NotFound:
        # Its first messages may still be on their way.
        return hits
    ids = [hit.id for hit in hits]
    said = access.messages(actor).filter(conversation=conversation)
    cited = Citation.objects.filter(memory__in=ids, message__in=said)
    own = set(cited.values_list("memory", flat=True))
    own.update(said.filter(id__in=ids).values_list("id", flat=True))
    return [hit for hit in hits if hit.id not in own]
