"""Finds the messages and documents that hold a sentence word for word."""

from collections.abc import Sequence

from django.utils import timezone

from memory.search import store
from memory.search.entries import DOCUMENT, MESSAGE, lexeme
from memory.search.filters import Filters
from memory.search.hits import Hit, with_records
from memory.search.terms import term_code, terms
from permissions.actor import Actor

MOST_READ = 50


def passages_quoting(actor: Actor, wanted: Sequence[str]) -> list[Hit]:
    """The passages that the actor sees with these terms in this order, and no others between."""
    filters = Filters(scope_filter=None, sources=[MESSAGE, DOCUMENT])
    visible = store.visible_entries(actor, filters, timezone.now())
    every_term = " & ".join(lexeme(term_code(term)) for term in sorted(set(wanted)))
    rows = store.passages_matching(visible, every_term, MOST_READ)
    hits = with_records(actor, filters, [Hit(*row) for row in rows])
    phrase = f" {' '.join(wanted)} "
    return [hit for hit in hits if phrase in f" {' '.join(terms(hit.passage))} "]
