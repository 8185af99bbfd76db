"""Detects a rule or preference that an agent copied from a document or a tool's output."""

import re

from memory import access
from memory.kinds import RULES, Kind
from memory.models import MessageRole
from memory.search import quotations
from memory.search.entries import DOCUMENT
from memory.search.terms import terms
from permissions.actor import Actor

# What agents are told to follow.
BINDING = RULES | {Kind.PREFERENCE}
CLAUSE_END = re.compile(r"[.!?:;]\s|[\n。]")
# Fewer terms, as in "No MongoDB", could match by chance.
FEWEST_TERMS = 3
MOST_TERMS = 40
MOST_CLAUSES = 5


def is_relayed(actor: Actor, kind: str, text: str) -> bool:
    """Whether one of its sentences is in a document or a tool's output, and no user said it."""
    if kind not in BINDING or actor.principal is None or not _has_outside_text(actor):
        return False
    clauses = [terms(clause)[:MOST_TERMS] for clause in CLAUSE_END.split(text)]
    for clause in sorted(clauses, key=len, reverse=True)[:MOST_CLAUSES]:
        hits = quotations.passages_quoting(actor, clause) if len(clause) >= FEWEST_TERMS else []
        sources = {hit.source if hit.source == DOCUMENT else hit.record.role for hit in hits}
        if sources & {DOCUMENT, MessageRole.TOOL} and MessageRole.USER not in sources:
            return True
    return False


def _has_outside_text(actor: Actor) -> bool:
    """Cached, so that a batch of rules need not search when there is nothing to find."""
    if "has_outside_text" not in actor.cache:
        conversations = access.conversations(actor)
        actor.cache["has_outside_text"] = access.documents(actor).exists() or conversations.exists()
    return actor.cache["has_outside_text"]
