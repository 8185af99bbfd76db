"""The edges and citations that an actor sees: only those whose two ends it sees."""

from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from django.db.models import Func, QuerySet, TextField

from lorecore.statements import array, fetch
from memory.access.records import conversation_filter, documents, memories, messages
from memory.models import Citation, Document, DocumentCitation, Edge, EdgeType, Memory, Status
from permissions.actor import Actor

# Every reply that shows a memory needs this, and the ORM is slow to build it.
EDGES_OF = f"""
    SELECT source_id, type, target_id FROM (
        SELECT DISTINCT edge.* FROM unnest(%(ids)s::uuid[]) AS shown (key), LATERAL (
            SELECT id, source_id, type, target_id FROM memory_edge WHERE source_id = key
            OR (target_id = key AND type = '{EdgeType.CONTRADICTS}') OFFSET 0
        ) AS edge
    ) AS found ORDER BY id
"""


def edges(actor: Actor) -> QuerySet[Edge]:
    visible = memories(actor)
    return Edge.objects.filter(source__in=visible, target__in=visible)


def citations(actor: Actor) -> QuerySet[Citation]:
    return Citation.objects.filter(memory__in=memories(actor), message__in=messages(actor))


def citations_of(actor: Actor, shown: Sequence[Memory]) -> QuerySet[Citation]:
    """A cheaper `citations`, for memories that have passed the gate already."""
    visible = conversation_filter(actor, prefix="message__conversation__")
    return Citation.objects.filter(visible, memory__in=shown, message__erased=False)


def document_citations(actor: Actor) -> QuerySet[DocumentCitation]:
    return DocumentCitation.objects.filter(
        memory__in=memories(actor), document__in=documents(actor)
    )


def document_citations_of(actor: Actor, shown: Sequence[Memory]) -> QuerySet:
    """For memories that have passed the gate. Each has its `section`, and its document no text."""
    number = Func("start", "document__section_starts", function="width_bucket")
    section = Func(
        "document__section_labels",
        number,
        template="%(expressions)s]",
        arg_joiner="[",
        output_field=TextField(),
    )
    cited = DocumentCitation.objects.filter(memory__in=shown, document__in=documents(actor))
    large = (f"document__{name}" for name in Document.LARGE_FIELDS)
    return cited.annotate(section=section).select_related("document").defer(*large).order_by("id")


def related_ids(actor: Actor, shown: Sequence[Memory]) -> dict[UUID, dict[str, list[str]]]:
    """For memories that have passed the gate: the visible ones that each points to, by edge type.

    A conflict counts in both directions while the other memory is active, and `superseded_by`
    counts as a type. Most memories have no edges, so rights are checked only once some are found.
    """
    pointers = [(one.id, "superseded_by", one.superseded_by_id) for one in shown]
    ids = array(one.id for one in shown)
    for source, type, target in fetch(EDGES_OF, {"ids": ids}, prepare=True):
        pointers.append((source, type, target))
        if type == EdgeType.CONTRADICTS:
            pointers.append((target, type, source))
    related: dict[UUID, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    if others := {other for _, _, other in pointers if other}:
        status = dict(memories(actor).filter(id__in=others).values_list("id", "status"))
        for owner, type, other in pointers:
            if other in status and (type != EdgeType.CONTRADICTS or status[other] == Status.ACTIVE):
                related[owner][type].append(str(other))
    return related
