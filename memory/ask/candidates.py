"""A search result as the models read it, and the question's words that it leaves unexplained."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from uuid import UUID

from memory.ask.question import Question
from memory.ask.synonyms import Swap, swaps
from memory.ask.wording import LONGEST_PART, worded
from memory.kinds import RULES, Kind
from memory.models import Memory
from memory.search.entries import DOCUMENT, LONGEST_HEADING, searched_text
from memory.search.hits import Hit
from memory.search.terms import terms
from memory.text import dates
from memory.text.served import without_served_context

SHORTEST_PREFIX = 4
# A record that says "data" does not speak of Datadog.
PREFIX_SHARE = 0.7
# People leave these endings off a product's name.
PRODUCT_ENDING = re.compile(r"(sql|db|js|mq)$")
SENTENCE = re.compile(r"\S(?:[^.!?\n]|[.!?](?=\S))*[.!?]?")
NUMBER = re.compile(
    rf"\d|\b({'|'.join(dates.NUMBERS)}|eleven|twelve|\w{{3,5}}teen|(twen|thir|for|fif|six|nine)ty"
    r"|hundred|thousand|million|half|every|each|once|twice|hourly|daily|nightly|weekly|monthly"
    rf"|quarterly|yearly|annual(ly)?|an? (hour|{dates.UNIT})|({dates.WEEKDAY})s?)\b",
    re.IGNORECASE,
)
CONTRAST = re.compile(
    r"\b(instead|rather than|over|from|not|no longer|replac\w+|consider\w+|evaluat\w+|tried"
    r"|previous\w*|before|until|used to|was|were|options?|alternatives?)\b",
    re.IGNORECASE,
)
# A record answers to these words by what it is, without using them.
WORDS_FOR_KINDS: dict[str, list[str]] = {
    "gotcha pitfall caveat catch trap quirk issue problem trouble wrong watch careful aware bite "
    "experience lesson learn known advice tip cause happen fix solve avoid": [Kind.LESSON, *RULES],
    "step process procedure runbook instructions recipe handle deal": [Kind.SKILL],
    "policy rule requirement restriction permitted acceptable stance position strategy approach": [
        Kind.DECISION,
        *RULES,
    ],
    "reject turn rule drop veto propose suggest try against refuse decline object": [
        Kind.REJECTION,
        Kind.DECISION,
    ],
    "switch move change leave migrate replace prefer call agree": [Kind.DECISION],
    "prefer preference feel favour favorite best": [Kind.PREFERENCE],
    "task todo left open outstanding pending work status plan roadmap": [
        Kind.TASK,
        Kind.PLAN,
        Kind.QUESTION,
    ],
}
# And to these by holding a value of that type.
WORDS_FOR_VALUES = {
    re.compile(r"\b\d+\.\d|\bv\d|\b[A-Z]\w+ \d+\b"): terms("version"),
    re.compile(r"\d"): terms("limit maximum max minimum min number period"),
    re.compile(rf"\b({dates.FULL_MONTH}|{dates.WEEKDAY}|\d{{4}}-\d\d)", re.IGNORECASE): terms(
        "deadline due date day"
    ),
    re.compile(r"\d:\d\d|\d ?[ap]m\b"): terms("time hours"),
    re.compile(r"\d ?%|\bper ?cent"): terms("rate share percentage percent proportion"),
    re.compile(r"[$£€]\d"): terms("cost price pay spend charge fee"),
}
IMPLIED_BY_KIND = {
    kind: {
        term for words, kinds in WORDS_FOR_KINDS.items() if kind in kinds for term in terms(words)
    }
    for kind in Kind.values
}


@dataclass
class Candidate:
    question: Question
    hit: Hit
    # The text of the memory that it replaced.
    replaced: str = ""
    # The names of whoever wrote it.
    writers: str = ""

    @property
    def kind(self) -> str | None:
        return self.hit.record.kind if isinstance(self.hit.record, Memory) else None

    @property
    def entity_keys(self) -> list[str]:
        return self.hit.record.entity_keys if isinstance(self.hit.record, Memory) else []

    @cached_property
    def passage(self) -> str:
        """The record as the models were trained to read it."""
        record = self.hit.record
        if not isinstance(record, Memory):
            heading = record.title if self.hit.source == DOCUMENT else record.name
            words = best_excerpt(self.hit.passage, self.question.terms)[1]
            return f"{heading[:LONGEST_HEADING]}: {words}" if heading and words else words
        words = worded(
            record.kind, self._statement(record), record.reason, record.alternatives, self.replaced
        )
        # Its subject or its author may be named only in a label.
        labels = [record.key, record.topic, *record.entities, *record.paths, self.writers]
        unsaid = missing_terms(self.question.terms, words) if any(labels) else set()
        named = [one for one in labels if one and missing_terms(unsaid, one) != unsaid]
        return f"{words} ({', '.join(named)[:LONGEST_PART]})" if named else words

    def _statement(self, memory: Memory) -> str:
        whole = f"{memory.text} {memory.body}".strip()
        if len(whole) <= LONGEST_PART:
            return whole
        matched = searched_text(memory)[self.hit.start : self.hit.end]
        excerpt = best_excerpt(matched, self.question.terms)[1]
        opening = memory.text[: LONGEST_PART // 2]
        return excerpt if excerpt.startswith(opening) else f"{opening} {excerpt}"

    @property
    def names_another(self) -> bool:
        """Whether it tells of an alternative or a predecessor, or is one."""
        record, question = self.hit.record, self.question
        if isinstance(record, Memory) and (
            record.ended_at
            or record.kind == Kind.REJECTION
            or (question.asks_options and record.alternatives)
            or (question.asks_history and self.replaced)
        ):
            return True
        return bool(CONTRAST.search(self.hit.passage))

    @cached_property
    def missing(self) -> set[str]:
        """The question's terms that it does not account for, even by a synonym."""
        return self.unmatched.difference(*(terms(swap.asked) for swap in self._swaps))

    @cached_property
    def _swaps(self) -> list[Swap]:
        wanted = self.unmatched - self.question.names
        return swaps(self.question.text, wanted, self.passage) if wanted else []

    @cached_property
    def unmatched(self) -> set[str]:
        """The question's terms that are not in its words or its labels, nor implied by its kind."""
        record = self.hit.record
        implied = IMPLIED_BY_KIND[record.kind] if isinstance(record, Memory) else set()
        for value, words in WORDS_FOR_VALUES.items():
            implied = implied.union(words if value.search(self.hit.passage) else ())
        missing = missing_terms(self.question.terms, f"{self.passage}\n{self.hit.passage}")
        return missing - (implied - self.question.names)


def candidates_among(
    question: Question,
    hits: Sequence[Hit],
    replaced: Mapping[Any, str],
    writers: Mapping[Any, str],
) -> list[Candidate]:
    """A replaced memory is read as part of its successor, which takes the better place of the two.

    `replaced` has texts by their successors' ids, and `writers` has names by principals' ids.
    """
    by_id = {hit.id: hit for hit in hits if isinstance(hit.record, Memory)}
    found: dict[tuple[UUID, int], Candidate] = {}
    for hit in hits:
        old = None
        if isinstance(hit.record, Memory) and hit.record.superseded_by_id in by_id:
            old, hit = hit, by_id[hit.record.superseded_by_id]
        candidate = found.setdefault(
            (hit.id, hit.position), Candidate(question, hit, replaced.get(hit.id, ""))
        )
        if old:
            candidate.replaced = old.record.text
            similarity, fused = max(hit.similarity, old.similarity), max(hit.fused, old.fused)
            candidate.hit = replace(hit, similarity=similarity, fused=fused)
        if isinstance(memory := hit.record, Memory):
            names = (writers.get(key, "") for key in (memory.author_id, memory.acting_for_id))
            candidate.writers = " ".join(filter(None, names))
    return list(found.values())


def missing_terms(wanted: Collection[str], text: str) -> set[str]:
    """A word and its beginning count as one, as "Postgres" and "PostgreSQL" do."""
    held = set(terms(text))
    words = [word for word in held if len(word) >= SHORTEST_PREFIX and word.isalpha()]

    def is_near(term: str) -> bool:
        if len(term) < SHORTEST_PREFIX or not term.isalpha():
            return term.removesuffix("s") in held or f"{term}s" in held
        least = PREFIX_SHARE * len(PRODUCT_ENDING.sub("", term))
        return any(
            word.startswith(term) or (term.startswith(word) and len(word) >= least)
            for word in words
        )

    missing = {term for term in wanted if term not in held and not is_near(term)}
    # "MongoDB" also has the term "db", which "Mongo" need not account for.
    endings = (PRODUCT_ENDING.search(term, 1) for term in wanted if term not in missing)
    return missing - {ending[0] for ending in endings if ending}


def best_excerpt(passage: str, wanted: Collection[str]) -> tuple[int, str]:
    """The start and the words of the few sentences that hold the most of these terms.

    A question tells nothing, and neither does what Teamlore itself served.
    """
    own = without_served_context(passage)
    spans = [match.span() for match in SENTENCE.finditer(own)]
    if all(own[end - 1] in "?？" for _, end in spans):
        return 0, ""
    held = [
        set() if own[end - 1] in "?？" else set(terms(own[start:end])).intersection(wanted)
        for start, end in spans
    ]

    def window(first: int) -> range:
        ends = [end for _, end in spans[first:] if end - spans[first][0] <= LONGEST_PART]
        return range(first, first + max(len(ends), 1))

    def worth(places: range) -> tuple[int, int]:
        return len(set().union(*(held[at] for at in places))), len(held[places[0]])

    best = max(map(window, range(len(spans))), key=worth)
    words = own[spans[best[0]][0] : spans[best[-1]][1]]
    return max(passage.find(words), 0), words
