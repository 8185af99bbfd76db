"""The plan of a bulk erasure: it gives the preview, and then the receipt."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from uuid import UUID, uuid4

from django.db.models import QuerySet

from lorecore.errors import Conflict
from memory import access
from memory.models import Citation, Conversation, Edge, EdgeType, Memory, Message, Status
from memory.models.memories import made_by_upkeep
from memory.write.erasure import checkpoints, erase
from memory.write.erasure.document_citations import read_only_from
from permissions import events, people
from permissions.actor import Actor
from permissions.models import Scope

BATCH = 500
SAMPLE = 10
COUNTS = ("memories", "derived", "messages", "documents", "others")


@dataclass(frozen=True)
class Erased:
    """What was or would be erased, counting only records that the caller can see."""

    memories: int = 0
    # Summaries, checkpoints, promoted copies and notes on documents, which go with their sources.
    derived: int = 0
    # Erased whole, or with a part blanked.
    messages: int = 0
    documents: int = 0
    # Old versions, traces, cases, keys and names.
    others: int = 0
    # Matches of a filter that the eraser sees and may not erase.
    skipped: int = 0
    # Members, teams and projects whose slug or account holds the value, and is not changed.
    kept: Sequence[str] = ()
    # Whether it also reaches what the eraser cannot see.
    include_hidden: bool = False
    # The ids of a few of the memories.
    sample: Sequence[UUID] = ()
    # Changes whenever the request does, or any of the records that are counted here.
    fingerprint: str = ""
    # The object of its `erasure.completed` event. None for a preview.
    receipt: UUID | None = None


@dataclass
class Plan:
    actor: Actor
    # The kind of erasure, as the receipt names it, and the scopes that get a receipt.
    by: str
    scopes: Sequence[Scope]
    request: object
    include_hidden: bool
    # Maps each memory's id to its version.
    memories: dict[UUID, int] = field(default_factory=dict)
    derived: set[UUID] = field(default_factory=set)
    messages: set[UUID] = field(default_factory=set)
    documents: set[UUID] = field(default_factory=set)
    others: set[str] = field(default_factory=set)
    skipped: int = 0
    kept: Sequence[str] = ()

    @property
    def erases_whole_documents(self) -> bool:
        return self.by != "value"

    def add_memories(self, memories: QuerySet[Memory]) -> None:
        self.memories.update(memories.exclude(status=Status.ERASED).values_list("id", "version"))

    def add_conversations(self, conversations: QuerySet[Conversation]) -> None:
        messages = Message.objects.filter(conversation__in=conversations, erased=False)
        self.messages.update(ids_of(messages))
        saved = checkpoints.saved_with(self.actor.organisation, ids_of(conversations))
        self.derived.update(ids_of(access.memories(self.actor).filter(id__in=saved)))

    def add_passages(self) -> None:
        cited = Citation.objects.filter(memory__in=list(self.memories)).values("message")
        self.messages.update(ids_of(access.messages(self.actor).filter(id__in=cited)))

    def carry_out(
        self, work: Callable[[], None], *, dry_run: bool, previewed: str | None
    ) -> Erased:
        """Run `work`, except in a dry run. The caller holds the locks that keep the plan valid."""
        self._add_derived()
        erased = Erased(
            memories=len(self.memories),
            derived=len(self.derived),
            messages=len(self.messages),
            documents=len(self.documents),
            others=len(self.others),
            skipped=self.skipped,
            kept=self.kept,
            include_hidden=self.include_hidden,
            sample=list(self.memories)[:SAMPLE],
            fingerprint=self._fingerprint(),
        )
        if previewed and previewed != erased.fingerprint:
            raise Conflict(
                "What this would erase has changed since its preview, so nothing was erased. "
                "Preview it again.",
                code="stale_preview",
            )
        if dry_run:
            return erased
        work()
        return replace(erased, receipt=self._receipt(erased))

    def _add_derived(self) -> None:
        quoting = Citation.objects.filter(message__in=list(self.messages)).values("memory")
        made = ids_of(Memory.objects.filter(made_by_upkeep(), id__in=quoting))
        if self.erases_whole_documents:
            made |= ids_of(Memory.objects.filter(read_only_from(self.documents)))
        sources = {*self.memories, *made}
        while sources:
            edges = Edge.objects.filter(type=EdgeType.DERIVED_FROM, target__in=list(sources))
            sources = set(edges.values_list("source", flat=True)) - made
            made |= sources
        seen = access.memories(self.actor).filter(id__in=list(made | self.derived))
        self.derived = ids_of(seen.exclude(status=Status.ERASED)) - self.memories.keys()

    def _fingerprint(self) -> str:
        taken = [sorted(getattr(self, name)) for name in COUNTS]
        whole = (self.by, self.request, self.include_hidden, sorted(self.memories.items()), taken)
        return hashlib.sha256(repr(whole).encode()).hexdigest()[:24]

    def _receipt(self, erased: Erased) -> UUID:
        """Log who erased how much and when, but never what."""
        receipt = uuid4()
        detail = {name: getattr(erased, name) for name in (*COUNTS, "include_hidden")}
        for scope in self.scopes or [people.org_scope(self.actor.organisation)]:
            events.audit(self.actor, "erasure.completed", scope, receipt, by=self.by, **detail)
        return receipt


def ids_of(rows: QuerySet) -> set[UUID]:
    return set(rows.values_list("id", flat=True))


def erase_memories(actor: Actor, ids: Collection[UUID], sparing: Collection[int] = ()) -> None:
    """Each batch is read just before it is erased, since an earlier one may have erased part."""
    ordered = list(ids)
    for start in range(0, len(ordered), BATCH):
        batch = Memory.objects.filter(id__in=ordered[start : start + BATCH])
        left = batch.exclude(status=Status.ERASED).select_related("scope")
        erase.erase_checked_out(actor, list(left), sparing=sparing)
