"""The lines of a briefing. Each is one record, in its own words."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from uuid import UUID

from lorecore.zones import local_day
from memory.access.authorship import rewrites
from memory.ask.lines import Describer, Line, clipped, writers_of
from memory.kinds import Kind
from memory.models import Memory, Status
from permissions.actor import Actor
from permissions.models import Scope

LONGEST_REASON = 200
MOST_PATHS = 4
LABELS: dict[str, str] = {
    Kind.CONSTRAINT: "Rule",
    Kind.REJECTION: "Turned down",
    Kind.QUESTION: "Open question",
}


@dataclass(frozen=True, kw_only=True)
class Entry:
    id: UUID
    url: str
    # A memory's kind, or "document".
    kind: str
    text: str
    reason: str = ""
    # The text of the memory that it replaced.
    replaced: str = ""
    paths: Sequence[str] = ()
    scope: str
    author: str
    acting_for: str | None = None
    at: datetime
    due_at: datetime | None = None
    # That it is disputed, stale, unconfirmed or no longer in force, as sentences.
    warnings: Sequence[str] = ()
    is_open: bool = True
    is_restricted: bool = False

    @property
    def label(self) -> str:
        is_answered = self.kind == Kind.QUESTION and not self.is_open
        return "Question" if is_answered else LABELS.get(self.kind, self.kind.capitalize())

    @property
    def only_for(self) -> str:
        more = len(self.paths) - MOST_PATHS
        return ", ".join(self.paths[:MOST_PATHS]) + (f" and {more} more" if more > 0 else "")

    @property
    def in_words(self) -> str:
        """All of it but its author and address, on one line."""
        parts = {
            "": f"Only for {self.only_for}: {self.text}" if self.paths else self.text,
            "Why: ": self.reason,
            "It replaced: ": self.replaced,
            "Due ": f"{local_day(self.due_at)}" if self.due_at else "",
        }
        said = [_sentence(label + words) for label, words in parts.items() if words]
        return " ".join([*said, *self.warnings])


@dataclass(frozen=True)
class Section:
    heading: str
    entries: list[Entry]
    # With those that were left out.
    total: int
    # The page that lists them all.
    url: str

    @property
    def left_out(self) -> int:
        return self.total - len(self.entries)


def describe(actor: Actor, memories: Sequence[Memory], zone: tzinfo) -> dict[UUID, Entry]:
    """For memories that have passed the gate, with a fixed number of queries for them all."""
    describer = Describer(actor, memories, zone)
    return from_lines(actor, [describer.in_brief(memory) for memory in memories])


def from_lines(actor: Actor, lines: Sequence[Line]) -> dict[UUID, Entry]:
    """Each line's first source is its memory, and any second is the one that it replaced."""
    sources = [[source.record for source in line.sources] for line in lines]
    memories = [[one for one in records if isinstance(one, Memory)] for records in sources]
    shown = [memory for memory, *_ in memories]
    writers, rewritten = writers_of(shown), rewrites(actor, shown)
    entries = {}
    for line, (memory, *replaced) in zip(lines, memories, strict=True):
        memory.author, memory.acting_for = map(
            writers.get, (memory.author_id, memory.acting_for_id)
        )
        signed = rewritten.get(memory.id, memory)
        # A proposal has replaced nothing yet.
        replaced = replaced if memory.published else []
        is_open = memory.status in (Status.ACTIVE, Status.PROPOSED)
        entries[memory.id] = Entry(
            id=memory.id,
            url=memory.url,
            kind=memory.kind,
            text=clipped(memory.text),
            reason=clipped(memory.reason, LONGEST_REASON),
            replaced=clipped(replaced[0].text, LONGEST_REASON) if replaced else "",
            paths=memory.paths,
            scope=memory.scope.label,
            author=signed.author_label,
            acting_for=signed.acting_for_label,
            at=memory.occurred_at,
            due_at=memory.due_at if is_open else None,
            warnings=line.warnings,
            is_open=is_open,
            is_restricted=memory.restricted,
        )
    return entries


def title_of(scope: Scope) -> str:
    return clipped(scope.name) or scope.label


def _sentence(words: str) -> str:
    return words if words[-1] in ".!?…。！？" else f"{words}."
