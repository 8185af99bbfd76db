"""Writing, listing and changing memories."""

from functools import partial
from typing import Any

from django.db.models import Q
from drf_spectacular.utils import PolymorphicProxySerializer
from rest_framework import serializers
from rest_framework.response import Response
from typing_extensions import TypedDict

from lorecore import limits
from lorecore.errors import Problem
from memory import access
from memory.access import MemoryFilter
from memory.api.endpoints import Data, Endpoint, OneMemoryEndpoint, SubjectEndpoint, operation
from memory.api.inputs import Input, Many, Name, Paging, SubjectId, validate
from memory.api.memory_inputs import (
    BulkInput,
    FeedbackInput,
    MemoryFilterInput,
    MemoryInput,
    RevisionInput,
    SeenInput,
)
from memory.api.paging import Page, page
from memory.api.presenters import (
    MemoryShape,
    WrittenShape,
    present_memories,
    present_memory,
    present_written,
)
from memory.api.problems import ProblemShape, present_problem
from memory.api.task_inputs import ResolveInput
from memory.models import Memory, Status
from memory.write import bulk, causes, feedback, lifecycle
from memory.write.browsing import open_record
from memory.write.drafts import Draft, Origin
from memory.write.erasure import erase
from memory.write.reconcile.links import unlink
from memory.write.remember import Written, remember, remember_many
from memory.write.revise import revise
from permissions.actor import Actor


class RefusedShape(TypedDict):
    error: ProblemShape


class BatchShape(TypedDict):
    results: list[WrittenShape | RefusedShape]


class TallyShape(TypedDict):
    count: int
    skipped: int
    dry_run: bool


class MemoryQuery(MemoryFilterInput, Paging):
    pass


class WriteQuery(Input):
    unless_erased = serializers.BooleanField(
        default=False, help_text="For imports: refuse a text that was erased from the scope."
    )


class ArchiveInput(BulkInput):
    subject = SubjectId()


class SettleInput(Input):
    keep = Many(child=Name())
    versions = serializers.DictField(
        child=serializers.IntegerField(),
        required=False,
        help_text="By id, the version of each memory that you saw in the conflict, this one too.",
    )


ONE_OR_A_BATCH = PolymorphicProxySerializer(
    "OneMemoryOrABatch",
    serializers=[MemoryInput, MemoryInput(many=True)],
    resource_type_field_name=None,
    many=False,
)


class MemoryEndpoint(OneMemoryEndpoint):
    def reload(self, actor: Actor, id: str) -> MemoryShape:
        return present_memory(actor, access.get_memory(actor, id))


class Memories(SubjectEndpoint):
    def reload(self, actor: Actor, id: str) -> MemoryShape:
        return present_memory(actor, access.get_memory(open_record(actor, Memory, id), id))

    @operation("List memories, newest first", query=MemoryQuery)
    def get(self, actor: Actor, query: Data) -> Page[MemoryShape]:
        chosen = {name: query[name] for name in query.keys() - {"cursor", "limit"}}
        by = MemoryFilter(**{"status": [Status.ACTIVE], **chosen})
        return page(access.filtered(actor, by), query, partial(present_memories, actor))

    @operation(
        "Store one memory, or a list of up to 1,000",
        raw_body=ONE_OR_A_BATCH,
        query=WriteQuery,
        reply=WrittenShape | BatchShape,
        status=(201, 200),
    )
    def post(self, actor: Actor, body: Any, query: Data) -> Response:
        origin = Origin(unless_erased=query["unless_erased"])
        if isinstance(body, list):
            return Response(_store_batch(actor, body, origin))
        written = remember(actor=actor, draft=Draft(**validate(MemoryInput(), body), origin=origin))
        status = 200 if written.outcome == "duplicate" else 201
        return Response(present_written(actor, written), status)


class OneMemory(MemoryEndpoint):
    @operation("Read a memory")
    def get(self, actor: Actor, id: str) -> MemoryShape:
        return self.reload(actor, id)

    @operation("Change the named fields of a memory", body=RevisionInput)
    def patch(self, actor: Actor, id: str, body: Data) -> MemoryShape:
        return present_memory(actor, revise(actor=actor, memory_id=id, **body))

    @operation("Archive a memory", query=SeenInput)
    def delete(self, actor: Actor, id: str, query: Data) -> MemoryShape:
        return present_memory(actor, lifecycle.archive(actor=actor, memory_id=id, **query))


def _action_route(
    name: str, summary: str, write: Any, body: type[Input] | None = None
) -> type[Endpoint]:
    """A POST that calls one write function on one memory, and returns the memory."""

    def post(self: Endpoint, actor: Actor, id: str, body: Data | None = None) -> MemoryShape:
        return present_memory(actor, write(actor=actor, memory_id=id, **body or {}))

    handler = operation(summary, body=body)(post)
    return type(name, (MemoryEndpoint,), {"post": handler})


Restore = _action_route(
    "Restore", "Undo archiving, resolving or supersession", lifecycle.restore, SeenInput
)
Approve = _action_route("Approve", "Publish a proposal", lifecycle.approve, SeenInput)
Confirm = _action_route("Confirm", "Confirm a memory as a person", lifecycle.confirm, SeenInput)
Review = _action_route(
    "Review", "Say that a plan or task stands though its cause changed", causes.review, SeenInput
)
Decline = _action_route("Decline", "Turn a proposal down", lifecycle.decline, SeenInput)
Resolve = _action_route(
    "Resolve", "End a task or question, or lift a rule", lifecycle.resolve, ResolveInput
)
Settle = _action_route("Settle", "End a conflict", lifecycle.settle, SettleInput)
Unlink = _action_route("Unlink", "Undo the links to restatements", unlink)
Erase = _action_route("Erase", "Erase a memory for good", erase.erase, SeenInput)
GiveFeedback = _action_route(
    "GiveFeedback", "Give feedback on a memory", feedback.give, FeedbackInput
)


class ArchiveMatching(SubjectEndpoint):
    @operation("Archive all that a filter matches", body=ArchiveInput)
    def post(self, actor: Actor, body: Data) -> TallyShape:
        dry_run = body.pop("dry_run")
        by = MemoryFilter(**body, also=Q(subject=actor.subject) if actor.subject else Q())
        tally = bulk.archive_matching(actor=actor, by=by, dry_run=dry_run)
        return {"count": tally.changed, "skipped": tally.skipped, "dry_run": dry_run}


def _store_batch(actor: Actor, items: list[Any], origin: Origin) -> BatchShape:
    limits.check_size("memories", len(items), limits.BATCH, "items")
    serializer = MemoryInput()
    drafts: dict[int, Draft] = {}
    outcomes: dict[int, Written | Problem] = {}
    for position, item in enumerate(items):
        try:
            drafts[position] = Draft(**validate(serializer, item), origin=origin)
        except Problem as problem:
            outcomes[position] = problem
    outcomes.update(zip(drafts, remember_many(actor=actor, drafts=[*drafts.values()]), strict=True))
    ordered = [outcomes[position] for position in range(len(items))]
    stored = [outcome.memory for outcome in ordered if isinstance(outcome, Written)]
    shown = iter(present_memories(actor, stored))
    results: list[WrittenShape | RefusedShape] = []
    for outcome in ordered:
        if isinstance(outcome, Written):
            results.append({**next(shown), "outcome": outcome.outcome})
        else:
            results.append({"error": present_problem(outcome)})
    return {"results": results}
