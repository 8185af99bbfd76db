"""Picks the hints among the results of an ordinary search."""

from lorecore.errors import NotFound
from memory import access
from memory.inference import ModelUnavailable
from memory.kinds import SUMMARY_KINDS
from memory.search.filters import MEMORY
from memory.search.hints.prompt import Prompt
from memory.search.hints.selection import Candidate, choose
from memory.search.hits import Hit
from memory.search.pipeline import Found
from permissions.actor import Actor

MOST_HINTS = 3
HINT_CANDIDATES = 12


def hints_among(actor: Actor, prompt: Prompt, found: Found, conversation: str | None) -> list[Hit]:
    """The results that are worth adding to the prompt, less any from its own conversation."""
    hits = [] if found.mode == "recency" else found.hits
    try:
        chosen = [hits[place] for place in choose(prompt, [_candidate(hit) for hit in hits])]
    except ModelUnavailable:
        chosen = []
    if conversation and chosen:
        chosen = _not_from(actor, conversation, chosen)
    return chosen[:MOST_HINTS]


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
    cited = access.citations(actor).filter(memory__in=ids, message__in=said)
    own = set(cited.values_list("memory", flat=True))
    own.update(said.filter(id__in=ids).values_list("id", flat=True))
    return [hit for hit in hits if hit.id not in own]
