"""Takes an erased record's words out of the queries that traces and cases keep.

A prompt is searched for before anything is learnt from it, so the trace that holds a memory's
words need not list the memory. A query is therefore also blanked when it says much the same.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from uuid import UUID

from django.db.models import BooleanField, Q, QuerySet
from django.db.models.expressions import RawSQL

from memory.models import Case, Conversation, Document, Memory, Trace
from memory.recall.terms import terms
from memory.write.blanking import MARK
from memory.write.traces import LONGEST_QUERY
from permissions.models import Scope

LISTS_ANY = """EXISTS (
    SELECT FROM jsonb_array_elements(served || skipped) AS listed WHERE listed->>'id' = ANY(%s)
)"""


class Wording:
    """Tells whether a query holds half the terms of one of these texts, or the other way round."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.sizes: list[int] = []
        self.holders: dict[str, list[int]] = defaultdict(list)
        for place, text in enumerate(texts):
            distinct = set(terms(text[:LONGEST_QUERY]))
            self.sizes.append(len(distinct))
            for term in distinct:
                self.holders[term].append(place)

    def is_echoed_by(self, query: str) -> bool:
        asked = set(terms(query))
        shared = Counter(place for term in asked for place in self.holders.get(term, ()))
        return any(
            2 * count >= min(len(asked), self.sizes[place]) for place, count in shared.items()
        )


def forget_memories(memories: Sequence[Memory]) -> None:
    """Call it while they still have their words."""
    _forget_listed(memories[0].scope, [memory.id for memory in memories])
    groups: dict[tuple[UUID, UUID | None], list[str]] = defaultdict(list)
    for memory in memories:
        is_open = memory.published and not memory.restricted
        writer_id = None if is_open else memory.acting_for_id or memory.author_id
        groups[memory.scope_id, writer_id].append(f"{memory.text} {memory.reason}")
    for (scope_id, writer_id), texts in groups.items():
        _forget_echoes(scope_id, texts, only_of=writer_id)


def forget_conversation(conversation: Conversation) -> None:
    messages = conversation.messages.all()
    _forget_listed(conversation.scope, list(messages.values_list("id", flat=True)))
    prompts = messages.filter(role="user").values_list("content", flat=True).iterator()
    only_of = None if conversation.shared else conversation.person_id
    _forget_echoes(conversation.scope_id, prompts, only_of=only_of)


def forget_document(document: Document) -> None:
    _forget_listed(document.scope, [document.id])


def _forget_listed(scope: Scope, record_ids: Collection[UUID]) -> None:
    lists_one = RawSQL(LISTS_ANY, [list(map(str, record_ids))], output_field=BooleanField())
    _with_words().filter(lists_one, person__organisation=scope.organisation_id).update(query=MARK)
    Case.objects.filter(expectations__record_id__in=record_ids).delete()


def _forget_echoes(scope_id: UUID, texts: Iterable[str], *, only_of: UUID | None) -> None:
    """Blanking the query of somebody who never saw the record would tell them what it said."""
    wording = Wording(texts)
    traces = _with_words().filter(scope_ids__contains=[scope_id])
    cases = Case.objects.filter(scope_id=scope_id)
    if only_of:
        traces = traces.filter(Q(person=only_of) | Q(author=only_of))
        cases = cases.filter(author=only_of)
    asked = traces.values_list("id", "query").iterator()
    echoes = [key for key, query in asked if wording.is_echoed_by(query)]
    Trace.objects.filter(id__in=echoes).update(query=MARK)
    for case in cases:
        if wording.is_echoed_by(case.query) or wording.is_echoed_by(case.note):
            case.delete()


def _with_words() -> QuerySet[Trace]:
    return Trace.objects.exclude(query__in=["", MARK])
