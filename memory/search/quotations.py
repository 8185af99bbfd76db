"""Finds the messages and documents that hold a sentence word for word."""

from collections.abc import Sequence

from django.utils import timezone

from lorecore.statements import fetch
from memory.search.entries import DOCUMENT, MESSAGE, lexeme
from memory.search.filters import Filters, visible_entries
from memory.search.hits import Hit, with_records
from memory.search.terms import term_code, terms
from permissions.actor import Actor

MOST_READ = 50
# The limit is outside, or Postgres might walk the whole table in the hope of an early match.
HOLDING = f"""
    SELECT * FROM (
        SELECT kind, record_id, start, "end" FROM memory_indexentry
        WHERE terms @@ %s::tsquery AND ({{visible}}) OFFSET 0
    ) AS passages_quoting LIMIT {MOST_READ}
"""


def passages_quoting(actor: Actor, wanted: Sequence[str]) -> list[Hit]:
    """The passages that the actor sees with these terms in this order, and no others between."""
    filters = Filters(scope_filter=None, sources=[MESSAGE, DOCUMENT])
    visible = visible_entries(actor, filters, timezone.now())
    every_term = " & ".join(lexeme(term_code(term)) for term in sorted(set(wanted)))
    rows = fetch(HOLDING.format(visible=visible.sql), [every_term, *visible.values])
    hits = with_records(actor, filters, [Hit(*row) for row in rows])
    phrase = f" {' '.join(wanted)} "
    return [hit for hit in hits if phrase in f" {' '.join(terms(hit.passage))} "]
