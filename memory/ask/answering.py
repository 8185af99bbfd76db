"""The plain answer to each type of question: a period, a list, a name, or one thing."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from typing import Any

from django.db.models import Q

from memory import access
from memory.ask import cues, topics
from memory.ask.answer import Answer
from memory.ask.candidates import best_excerpt, candidates_among
from memory.ask.changes import Change, changed_between, changes_in
from memory.ask.evidence import Evidence
from memory.ask.lines import Describer, Line, Source, day_in_words, quotation, writers_of
from memory.ask.question import Question
from memory.ask.shortlist import Shortlist
from memory.inference import ModelUnavailable, judge
from memory.models import Memory, Status
from memory.models.memories import in_force, made_by_upkeep
from memory.search.filters import MEMORY, Filters
from memory.search.hits import Hit
from memory.search.pipeline import Found, Mode, find
from memory.search.terms import terms
from memory.text import periods
from memory.text.dates import Period
from memory.write.supersession import current_successor
from permissions.actor import Actor

CANDIDATES = 30
# Lower than a search's, since an answer in other words than the question's has little relevance.
LEAST_RELEVANCE = 0.1
TOPIC_CANDIDATES = 40
MOST_ABOUT_A_NAME = 5
MOST_LISTED = 8
# Of a period's changes. Routine ones get a line only while there is room.
MOST_CHANGES = 10
ROUTINE = (Change.OPENED, Change.NOTED)
# About one subject, a refusal is a decision too, and what was learnt may be stored as a fact.
RELATED = {
    Change.DECIDED: (Change.TURNED_DOWN, Change.NEW_RULE),
    Change.LEARNT: (Change.NOTED, Change.REPLACED),
}
# After this, the name of a month means the next one of that name.
YEAR = timedelta(days=365)
NOT_KNOWN = "Nothing that you can see answers this."
IN_ONE_MODE = " The search ran in {mode} mode only, so it may have missed something."
WITHOUT_MODEL = " A model is not available yet, so an answer in other words may have been missed."


@dataclass(frozen=True)
class Answering:
    actor: Actor
    scope_filter: access.ScopeFilter | None
    question: Question
    zone: tzinfo

    def answer(self) -> Answer:
        question = self.question
        if question.period:
            return self._changes(question.period)
        if question.kinds and not question.terms:
            return self._latest()
        if question.topic and (lines := self._about()):
            return Answer(lines)
        return self._one_thing()

    def _on_topic(self, **filters: Any) -> list[Hit]:
        return self._find(self.question.topic, filters, limit=TOPIC_CANDIDATES).hits

    def _find(self, query: str, filters: dict[str, Any], **options: Any) -> Found:
        narrowed = Filters(self.scope_filter, **filters)
        return find(actor=self.actor, query=query, filters=narrowed, hop=False, **options)

    def _changes(self, period: Period) -> Answer:
        question, where = self.question, Q()
        since, until = periods.bounds(period, self.zone)
        only = set(question.changes or Change)
        if question.terms:
            where = self._on_subject(changed_between(since, until))
            only.update(*(RELATED.get(change, ()) for change in question.changes))
        groups = changes_in(
            actor=self.actor,
            scope_filter=self.scope_filter,
            since=since,
            until=until,
            only=only,
            where=where,
            most=MOST_CHANGES,
            zone=self.zone,
        )
        first, last = day_in_words(period.first), day_in_words(period.last)
        when = f"on {first}" if first == last else f"from {first} to {last}"
        when = f"up to {last}" if period.first == periods.EARLIEST else when
        if not groups:
            if question.terms and (told := self._told_later(since)):
                return Answer(self._in_full(told))
            return Answer([Line(f"You can see no such change {when}.")], answered=False)
        # The groups take turns, so that a busy one does not crowd out the others.
        turns = sorted(
            (place > 0 and group.change in ROUTINE, place, number)
            for number, group in enumerate(groups)
            for place in range(len(group.lines))
        )
        shown = sorted((number, place) for _, place, number in turns[:MOST_CHANGES])
        lines = [groups[number].lines[place] for number, place in shown]
        total = sum(group.total for group in groups)
        count = f"{total} change{'s' * (total > 1)} {when}"
        return Answer([Line(_counted(count, total, len(lines))), *lines])

    def _told_later(self, since: datetime) -> list[Hit]:
        """What went wrong in February may have been written down in March, naming the month."""
        months = cues.MONTHS.intersection(terms(self.question.text))
        try:
            chosen = self.evidence()[0].answering() if months else []
        except ModelUnavailable:
            return []
        named = [one.hit for one in chosen if months.issubset(terms(one.passage))]
        return [hit for hit in named if timedelta(0) <= hit.occurred_at - since < YEAR]

    def _on_subject(self, changed: Q) -> Q:
        """The subject of "what did Ada decide about billing today?" is an author and a topic."""
        question = self.question
        authors, wanted = topics.authors_named(self.actor, self.scope_filter, changed, question)
        by = Q(author__in=authors) | Q(acting_for__in=authors) if authors else Q()
        if not wanted:
            return by
        hits = self._on_topic(sources=[MEMORY], memories=changed & by, ended=True)
        return Q(id__in=[hit.id for hit in hits if topics.is_about(hit, question, wanted)])

    def _latest(self) -> Answer:
        memories = access.memories(self.actor, self.scope_filter).select_related("scope")
        memories = memories.filter(in_force(), ~made_by_upkeep(), kind__in=self.question.kinds)
        listed = list(
            memories.order_by("-importance", "-occurred_at", "content_hash")[:MOST_LISTED]
        )
        if not listed:
            return Answer([Line(NOT_KNOWN)], answered=False)
        total = memories.count()
        describer = Describer(self.actor, listed, self.zone)
        heading = _counted(f"{total} in force", total, len(listed)).rstrip(".")
        return Answer([describer.in_brief(memory, heading, label=True) for memory in listed])

    def _about(self) -> list[Line]:
        question = self.question
        only: dict[str, Any] = (
            {"kinds": question.kinds, "sources": [MEMORY]} if question.kinds else {}
        )
        hits = topics.most_telling(question.topic, self._on_topic(**only))[:MOST_ABOUT_A_NAME]
        if len(hits) < 2:
            return self._in_full(hits)
        describer = Describer(self.actor, _memories(hits), self.zone)
        return [
            describer.in_brief(hit.record, label=True) if hit.source == MEMORY else self._quote(hit)
            for hit in hits
        ]

    def _one_thing(self) -> Answer:
        evidence, mode = self.evidence()
        caveat = "" if mode == "hybrid" else IN_ONE_MODE.format(mode=mode)
        try:
            chosen = evidence.answering()
        except ModelUnavailable:
            chosen, caveat = evidence.matching_words(), caveat or WITHOUT_MODEL
        if chosen:
            return Answer(self._in_full([candidate.hit for candidate in chosen]))
        return Answer([Line(NOT_KNOWN + caveat)], answered=False)

    def evidence(self) -> tuple[Evidence, Mode]:
        question = self.question
        # In another language the search alone decides, so it keeps its own order.
        fusion = "varied" if judge.can_read(question.text) else "score"
        found = self._find(
            question.text, {"ended": True}, limit=CANDIDATES, floor=LEAST_RELEVANCE, fusion=fusion
        )
        memories = _memories(found.hits)
        replaced, writers = {}, {}
        if question.asks_history:
            old = access.memories(self.actor, self.scope_filter).filter(
                superseded_by__in=memories, status=Status.SUPERSEDED
            )
            replaced = dict(old.order_by("occurred_at").values_list("superseded_by", "text"))
        if question.names:
            writers = {
                key: f"{one.slug} {one.name}"
                for key, one in writers_of(memories).items()
                if one.is_person
            }
        candidates = candidates_among(question, found.hits, replaced, writers)
        return Evidence(Shortlist(question, candidates, found.term_shares)), found.mode

    def _in_full(self, hits: Sequence[Hit]) -> list[Line]:
        """What has been replaced is told after what holds now, and never in its place."""
        told: list[Memory] = []
        for memory in _memories(hits):
            is_replaced = memory.status == Status.SUPERSEDED
            successor = current_successor(self.actor, memory) if is_replaced else None
            is_told_with_it = successor and successor.id == memory.superseded_by_id
            told += filter(None, [successor, None if is_told_with_it else memory])
        told = list(dict.fromkeys(told))
        describer = Describer(self.actor, told, self.zone)
        lines: list[Line] = []
        for memory in told:
            if all(source.record != memory for line in lines for source in line.sources):
                lines += describer.in_full(memory)
        return lines + [self._quote(hit) for hit in hits if hit.source != MEMORY]

    def _quote(self, hit: Hit) -> Line:
        start, words = best_excerpt(hit.passage, self.question.terms)
        return quotation(Source(hit.record, words, hit.start + start), self.zone)


def _memories(hits: Sequence[Hit]) -> list[Memory]:
    return [hit.record for hit in hits if hit.source == MEMORY]


def _counted(count: str, total: int, shown: int) -> str:
    return f"{count}, of which these are the main {shown}." if shown < total else f"{count}."
