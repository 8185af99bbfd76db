"""Removes an erased record's text from the traces, cases, questions and checkpoints that quote it.

A prompt is searched for before it is captured, so a trace can quote a record without listing it.
The rest of a query stays, and so does a query that only resembles the record.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from uuid import UUID

from django.db.models import BooleanField, Exists, F, OuterRef, Q, QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.functions import Left, Substr

from memory import access
from memory.models import (
    Case,
    Citation,
    Conversation,
    Document,
    Expectation,
    Memory,
    Message,
    MessageRole,
    PinnedQuestion,
    Trace,
)
from memory.models.memories import made_by_upkeep
from memory.write.erasure import blanking, checkpoints, sizing
from memory.write.erasure.blanking import MARK, Span
from memory.write.erasure.quotations import Quotations
from memory.write.traces import LONGEST_QUERY
from permissions.actor import Actor
from permissions.models import Scope

LISTS_ANY = """EXISTS (
    SELECT FROM jsonb_array_elements(served || skipped) AS listed WHERE listed->>'id' = ANY(%s)
)"""
SPOKEN = (MessageRole.USER, MessageRole.ASSISTANT)

# Takes a query, who asked it and whether it found an erased record. Returns the spans to blank.
Finder = Callable[[str, Collection[UUID | None], bool], list[Span]]


class Erasing:
    """Records of one scope and one subject that are being erased, with their words."""

    def __init__(self, scope: Scope, subject: str) -> None:
        self.scope, self.subject = scope, subject
        self.ids: set[UUID] = set()
        # The records that some of the scope's readers could not see.
        self.private_ids: set[UUID] = set()
        # Keyed by the only person who could see them, or None if all the scope's readers could.
        self.texts: dict[UUID | None, list[str]] = defaultdict(list)
        self.speaker_ids: set[UUID | None] = set()

    def add(self, key: UUID, texts: Iterable[str], speaker: UUID | None, is_open: bool) -> None:
        self.ids.add(key)
        if self.subject or not is_open:
            self.private_ids.add(key)
        self.speaker_ids.add(speaker)
        if is_open or speaker:
            self.texts[None if is_open else speaker] += texts


def forget_memories(actor: Actor, memories: Sequence[Memory]) -> None:
    """Call this before their text and passages are blanked."""
    passages = defaultdict(list)
    cited = Citation.objects.filter(memory__in=memories, end__gt=F("start"))
    words = Substr("message__content", F("start") + 1, F("end") - F("start"))
    for memory_id, text in cited.values_list("memory", Left(words, LONGEST_QUERY)):
        passages[memory_id].append(text)
    groups = _groups(memories)
    for memory in memories:
        is_checkpoint = memory.provenance.get("form") == "checkpoint"
        own = checkpoints.parts_of(memory.text) if is_checkpoint else [memory.text, memory.reason]
        groups[memory.scope_id, memory.subject].add(
            memory.id,
            [*own, *passages[memory.id]],
            memory.acting_for_id or memory.author_id,
            memory.published and not memory.restricted,
        )
    for erasing in groups.values():
        _forget(actor, erasing)


def forget_conversations(actor: Actor, conversations: Sequence[Conversation]) -> None:
    by_id = {conversation.id: conversation for conversation in conversations}
    groups = _groups(conversations)
    messages = Message.objects.filter(conversation__in=list(by_id))
    rows = messages.values_list("id", "conversation", "role", Left("content", LONGEST_QUERY))
    for key, conversation_id, role, text in rows.iterator():
        held = by_id[conversation_id]
        texts = [text] if role in SPOKEN else []
        groups[held.scope_id, held.subject].add(key, texts, held.person_id, held.shared)
    for erasing in groups.values():
        _forget(actor, erasing)


def forget_documents(actor: Actor, documents: QuerySet[Document]) -> None:
    openings = documents.defer("text").annotate(opening=Left("text", LONGEST_QUERY))
    rows = list(openings.select_related("scope"))
    groups = _groups(rows)
    for one in rows:
        groups[one.scope_id, one.subject].add(one.id, [one.title, one.opening], None, is_open=True)
    for erasing in groups.values():
        _forget(actor, erasing)


def _groups(records: Sequence[Memory | Conversation | Document]) -> dict[tuple[UUID, str], Erasing]:
    return {(one.scope_id, one.subject): Erasing(one.scope, one.subject) for one in records}


def _forget(actor: Actor, erasing: Erasing) -> None:
    sizing.move_if_many_traces(actor.organisation)
    # Built lazily, since often there is no query to compare.
    seen_by = cache(lambda viewer_id: Quotations(erasing.texts[viewer_id]))
    every_text = cache(lambda: Quotations(text for some in erasing.texts.values() for text in some))
    is_still_known = cache(lambda name: _is_still_known(erasing, name))

    def spans(text: str, askers: Collection[UUID | None], found_it: bool) -> list[Span]:
        """Blanking the query of somebody who never saw a record would tell them what it said."""
        if found_it:
            quoted = every_text().spans(text)
            names = (
                name for name in every_text().shared_names(text) if not is_still_known(name[0])
            )
            quoted += [name.span() for name in names]
        else:
            seen = [seen_by(key) for key in {None, *askers} & erasing.texts.keys()]
            quoted = [span for texts in seen for span in texts.spans(text)]
        is_own = not erasing.speaker_ids.isdisjoint(filter(None, askers))
        return [(0, len(text))] if is_own and every_text().is_one_of_them(text) else quoted

    _blank_traces(erasing, spans)
    _blank_cases(erasing, spans)
    _blank_questions(erasing, spans)
    _withdraw_checkpoints(actor, erasing, spans)


def _blank_traces(erasing: Erasing, spans: Finder) -> None:
    lists_one = RawSQL(LISTS_ANY, [list(map(str, erasing.ids))], output_field=BooleanField())
    traces = Trace.objects.filter(person__organisation=erasing.scope.organisation_id)
    traces = traces.exclude(query__in=["", MARK]).annotate(found_it=lists_one)
    if erasing.subject:
        traces = traces.filter(subject=erasing.subject)
    nearby = traces.filter(Q(found_it=True) | Q(scope_ids__contains=[erasing.scope.id]))
    rows = nearby.values_list("id", "query", "found_it", "person", "author")
    changed = [
        Trace(id=key, query=blanking.without(query, found))
        for key, query, found_it, *askers in rows.iterator()
        if (found := spans(query, askers, found_it))
    ]
    Trace.objects.bulk_update(changed, ["query"], batch_size=500)


def _blank_cases(erasing: Erasing, spans: Finder) -> None:
    expecting = Expectation.objects.filter(record_id__in=erasing.ids)
    # Such a case is hidden from those who cannot see the record. Keeping it would reveal it.
    unseen = Q(record_id__in=erasing.private_ids) | ~Q(case__scope=erasing.scope)
    Case.objects.filter(id__in=expecting.filter(unseen).values("case")).delete()
    if erasing.subject:
        return
    cases = Case.objects.filter(scope=erasing.scope)
    for case in cases.annotate(found_it=Exists(expecting.filter(case=OuterRef("id")))):
        before = (case.query, case.note)
        case.query, case.note = (
            blanking.without(text, spans(text, [case.author_id], case.found_it)) for text in before
        )
        if case.query == MARK:
            case.delete()
        elif (case.query, case.note) != before:
            case.save(update_fields=["query", "note"])
    expecting.delete()


def _blank_questions(erasing: Erasing, spans: Finder) -> None:
    for question in PinnedQuestion.objects.filter(scope=erasing.scope):
        if found := spans(question.text, [question.author_id, question.acting_for_id], False):
            question.text = blanking.without(question.text, found)
            if question.text == MARK:
                question.delete()
            else:
                question.save(update_fields=["text"])


def _withdraw_checkpoints(actor: Actor, erasing: Erasing, spans: Finder) -> None:
    """A checkpoint saved without a conversation may still quote one of its prompts as the task."""
    saved = checkpoints.saved_in(erasing.scope).exclude(id__in=erasing.ids)
    if erasing.subject:
        saved = saved.filter(subject=erasing.subject)
    quoting = [
        key
        for key, text, keeper_id in saved.values_list("id", "text", "scope__keeper")
        if any(spans(one, [keeper_id], False) for one in [text, *checkpoints.parts_of(text)])
    ]
    if quoting:
        homes = saved.filter(id__in=quoting).values("scope")
        blanking.withdraw(actor, blanking.lock_memories(Q(id__in=quoting), homes))


def _is_still_known(erasing: Erasing, name: str) -> bool:
    """A name that the scope's other memories use gives nothing away."""
    remaining: QuerySet[Memory] = access.memories(Actor.for_job("erase", erasing.scope))
    own = remaining.filter(scope=erasing.scope, published=True).exclude(made_by_upkeep())
    return own.filter(text__icontains=name).exclude(id__in=erasing.ids).exists()
