"""Records as the lines of an answer, in their own words, each line with its sources."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from typing import Any, Literal
from uuid import UUID

from django.utils import timezone

from memory import access
from memory.access.authorship import rewrites
from memory.access.relations import related_ids
from memory.freshness import is_stale
from memory.kinds import RULES, Kind
from memory.models import Authority, Document, EdgeType, Memory, Message, Status
from permissions.actor import Actor
from permissions.models import Principal

LONGEST_STATEMENT = 1200
LONGEST_DETAIL = 300
MOST_RELATED = 2
LABELS: dict[str, str] = {
    Kind.REJECTION: "Turned down",
    Kind.CONSTRAINT: "Rule",
    Kind.QUESTION: "Still an open question",
    Kind.TASK: "Open task",
    Kind.PLAN: "Planned",
}
VERBS: dict[str, str] = {Kind.DECISION: "Decided", Kind.REJECTION: "Turned down"}


@dataclass(frozen=True)
class Source:
    record: Memory | Message | Document
    # The words that the answer rests on, and where they start in a document.
    quote: str
    start: int = 0

    @property
    def type(self) -> Literal["memory", "message", "document"]:
        if isinstance(self.record, Memory):
            return "memory"
        return "message" if isinstance(self.record, Message) else "document"

    @property
    def url(self) -> str:
        if isinstance(self.record, Document):
            return f"{self.record.url}?start={self.start}&end={self.start + len(self.quote)}"
        return self.record.url


@dataclass(frozen=True)
class Line:
    """Plain text, which may hold anything that a user wrote."""

    text: str
    sources: tuple[Source, ...] = ()
    # Consecutive lines with one heading are a list under it.
    heading: str = ""
    # That its source is disputed, stale or no longer in force. They are not part of `text`.
    warnings: tuple[str, ...] = ()

    @property
    def with_warnings(self) -> str:
        return " ".join([self.text, *self.warnings])


class Describer:
    """Words memories that have passed the gate, with a fixed number of queries for them all."""

    def __init__(self, actor: Actor, memories: Sequence[Memory], zone: tzinfo) -> None:
        self._zone = zone
        self._rewrites = rewrites(actor, [one for one in memories if one.version > 1])
        self._related = related_ids(actor, memories) if memories else {}
        ids = {
            UUID(key)
            for by_type in self._related.values()
            for type in (EdgeType.SUPERSEDES, EdgeType.CONTRADICTS)
            for key in by_type.get(type, [])[:MOST_RELATED]
        }
        others = access.memories_by_id(actor, None, ids) if ids else []
        self._others = {str(one.id): one for one in others if one.status != Status.ERASED}
        self._principals = writers_of(memories)

    def in_full(self, memory: Memory) -> list[Line]:
        """With its reason, alternatives, author and date, what it replaced and what disputes it."""
        label = _label_of(memory) if memory.status == Status.ACTIVE else None
        parts = [
            _labelled(label, memory.text, LONGEST_STATEMENT),
            _labelled(
                "Steps" if memory.kind == Kind.SKILL else None, memory.body, LONGEST_STATEMENT
            ),
            _labelled("Reason", memory.reason, LONGEST_STATEMENT),
            _labelled("Alternatives considered", "; ".join(memory.alternatives)),
            _labelled("Only for", ", ".join(memory.paths)),
            f"Due on {self._day(memory.due_at)}." if memory.due_at else "",
            self._attribution(memory),
        ]
        warnings = self.warnings(memory)
        if not memory.gone and memory.status == Status.ACTIVE and is_stale(memory, timezone.now()):
            warnings += ("It may be stale.",)
        return [
            Line(_joined(parts), (source_of(memory),), warnings=warnings),
            *(
                Line(_labelled(title, other.text), (source_of(other),))
                for type, title in (
                    (EdgeType.SUPERSEDES, "It replaced"),
                    (EdgeType.CONTRADICTS, "Another memory says"),
                )
                for other in self._linked(memory, type)
            ),
        ]

    def in_brief(self, memory: Memory, heading: str = "", *, label: bool = False) -> Line:
        """One line for a list. `label` names its kind, for a list of mixed kinds."""
        replaced = self._linked(memory, EdgeType.SUPERSEDES)[:1]
        parts = [
            _labelled(_label_of(memory) if label else None, memory.text),
            _labelled("Reason", memory.reason),
            _labelled("Only for", ", ".join(memory.paths)),
            *(_labelled("It replaced", old.text) for old in replaced),
            f"({self._writer(memory)}, {self._day(memory.occurred_at)})",
        ]
        sources = tuple(map(source_of, [memory, *replaced]))
        return Line(_joined(parts), sources, heading, self.warnings(memory))

    def warnings(self, memory: Memory) -> tuple[str, ...]:
        return tuple(self._warnings(memory))

    def _warnings(self, memory: Memory) -> Iterator[str]:
        if memory.status in (Status.SUPERSEDED, Status.RESOLVED):
            ended = "lifted" if memory.kind in RULES else "closed"
            ended = "replaced" if memory.status == Status.SUPERSEDED else ended
            yield f"It was {ended} on {self._day(memory.ended_at or memory.updated_at)}."
        elif self._linked(memory, EdgeType.CONTRADICTS):
            yield "It is disputed."
        if memory.gone:
            yield _labelled("It is stale. Gone from the code", ", ".join(memory.gone))
        if memory.valid_until:
            verb = "holds" if memory.valid_until > timezone.now() else "held"
            yield f"It {verb} until {self._day(memory.valid_until)}."
        if memory.authority in (Authority.INFERRED, Authority.EXTERNAL):
            yield "No person has confirmed it."

    def _linked(self, memory: Memory, type: EdgeType) -> list[Memory]:
        ids = self._related.get(memory.id, {}).get(type, [])[:MOST_RELATED]
        return [self._others[key] for key in ids if key in self._others]

    def _attribution(self, memory: Memory) -> str:
        author = self._principals.get(memory.author_id)
        # An agent or a job that wrote a decision down did not make it.
        is_own = author and author.is_person and not memory.job and not memory.provenance
        verb = VERBS.get(memory.kind, "Recorded") if is_own else "Recorded"
        return f"{verb} by {self._writer(memory)} on {self._day(memory.occurred_at)}."

    def _writer(self, memory: Memory) -> str:
        author, person = map(self._principals.get, (memory.author_id, memory.acting_for_id))
        name = _name(author) if author and not memory.job else f"the {memory.job} job"
        first = f"{name} for {_name(person)}" if person else name
        rewrite = self._rewrites.get(memory.id)
        editor = rewrite and rewrite.author
        return f"{first} (rewritten since by {_name(editor)})" if editor else first

    def _day(self, moment: datetime) -> str:
        return day_of(moment, self._zone)


def writers_of(memories: Sequence[Memory]) -> dict[Any, Principal]:
    ids = {key for one in memories for key in (one.author_id, one.acting_for_id) if key}
    return Principal.objects.in_bulk(ids)


def source_of(memory: Memory) -> Source:
    return Source(memory, clipped(memory.text, LONGEST_STATEMENT))


def quotation(source: Source, zone: tzinfo) -> Line:
    """A passage of a message or a document, with where it is from."""
    record, words = source.record, clipped(source.quote, LONGEST_STATEMENT)
    if isinstance(record, Message):
        speaker = clipped(record.name) or f"The {record.role}"
        return Line(f"{speaker} said on {day_of(record.at, zone)}: “{words}”", (source,))
    assert isinstance(record, Document)
    return Line(f"The document “{clipped(record.title)}” says: “{words}”", (source,))


def day_of(moment: datetime, zone: tzinfo) -> str:
    try:
        return day_in_words(moment.astimezone(zone).date())
    except OverflowError:
        # The first and last days of the calendar do not exist in every zone.
        return day_in_words(moment.date())


def day_in_words(day: date) -> str:
    return f"{day.day} {day:%B} {day.year}"


def clipped(text: str, longest: int = LONGEST_DETAIL) -> str:
    """On one line, so that stored text cannot pose as another line of the answer."""
    words = " ".join(text[: 4 * longest].split())
    return words if len(words) <= longest else f"{words[:longest].rsplit(' ', 1)[0]}…"


def _label_of(memory: Memory) -> str | None:
    # An imported decision record says so itself.
    if memory.kind == Kind.REJECTION and memory.text.startswith("Rejected: "):
        return None
    return LABELS.get(memory.kind)


def _labelled(label: str | None, text: str, longest: int = LONGEST_DETAIL) -> str:
    if not (words := clipped(text, longest)):
        return ""
    stop = "" if words[-1] in ".!?…。！？" else "."
    return f"{label}: {words}{stop}" if label else f"{words}{stop}"


def _joined(parts: Iterable[str]) -> str:
    return " ".join(filter(None, parts))


def _name(principal: Principal) -> str:
    return clipped(principal.name) or principal.slug if principal.is_person else principal.label
