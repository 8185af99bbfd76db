"""The server as careful reader, where the operator has named a language model."""

import math
import time
from datetime import timedelta

from django.db.models import Count, Max, Q, QuerySet
from django.utils import timezone

from lorecore import long_work
from lorecore.errors import Problem
from lorecore.steps import Slow, Steps
from memory import access, queues, wakeups
from memory.capture.careful import documents, readings
from memory.capture.careful.leases import Lease
from memory.capture.quick import task
from memory.inference import llm
from memory.inference.llm.settings import Endpoint
from memory.inference.prompts import Prompt
from memory.inference.prompts.documents import READ_DOCUMENT
from memory.inference.prompts.extraction import READ, Answer
from memory.models import Conversation, Document, Message, MessageRole, Reading
from memory.write import document_notes
from permissions.actor import Actor
from permissions.models import Organisation, Scope

PAUSE = timedelta(minutes=2)
# A conversation with this many unread turns is read without a pause.
ENOUGH_TURNS = 10
FIRST_RETRY = timedelta(minutes=1)
LONGEST_RETRY = timedelta(days=1)
MOST_TRIED = 20
# How far down a lane a turn looks for conversations that are due.
MOST_LOOKED_AT = 1_000
# How long a flush gives the model in all.
FLUSH_SECONDS = 30

_rotation = queues.Rotation()


def read_pending() -> int:
    """Answer one reading that is due, and say whether there was one."""
    endpoint = llm.configured()
    if endpoint is None:
        return 0
    return int(any(_take_turn(lane, endpoint) for lane in _rotation.turns(_lanes())))


def read_now(conversation: Conversation) -> Steps[None]:
    """For a caller who is waiting. What is not read in time stays for the worker."""
    endpoint = llm.configured()
    deadline = time.monotonic() + FLUSH_SECONDS
    failed = Reading.objects.filter(conversation=conversation)

    def read() -> None:
        # The model's answer is paid for, so it is worth the full wait.
        with long_work.giving_up_at_locks(after=long_work.longest_lock_wait()):
            while endpoint and (left := deadline - time.monotonic()) > 0:
                if not _read(conversation, endpoint, within=left) or failed.exists():
                    return

    if endpoint and _waiting().filter(conversation=conversation).exists():
        yield Slow(read, conversation.scope.organisation_id)


def retry_soon(conversation: Conversation) -> bool:
    """False if no failed reading of it waits for a retry."""
    failed = Reading.objects.filter(conversation=conversation).exclude(problem="")
    if found := failed.update(retry_at=timezone.now()):
        wakeups.after_commit("readings")
    return bool(found)


def pending_count(organisation: Organisation) -> int:
    if llm.configured() is None:
        return 0
    conversations = _due(_waiting().filter(conversation__scope__organisation=organisation))
    return conversations.count() + _due_documents().filter(scope__organisation=organisation).count()


def failures(actor: Actor) -> QuerySet[Reading]:
    """The readings that the model failed at, in conversations that the caller sees."""
    held_up = readings.waiting(actor, access.conversations(actor))
    return Reading.objects.filter(conversation__in=held_up).exclude(problem="")


def _lanes() -> list[queues.Lane]:
    found = [
        *queues.lanes(Message, "awaits_reading AND NOT erased", scope="queued_in"),
        *queues.lanes_of_one_kind(Document, "awaits_reading", bulk=True),
    ]
    scopes = Scope.objects.filter(id__in={lane.scope_id for lane in found}, outside_models=True)
    allowed = set(scopes.values_list("id", flat=True))
    return [lane for lane in dict.fromkeys(found) if lane.scope_id in allowed]


def _take_turn(lane: queues.Lane, endpoint: Endpoint) -> bool:
    in_lane = _not_taken(_waiting().filter(queued_in=lane.scope_id, bulk=lane.bulk))
    first = set(
        in_lane.order_by("created_at").values_list("conversation", flat=True)[:MOST_LOOKED_AT]
    )
    for row in _due(_waiting().filter(conversation__in=first)).order_by("turns")[:MOST_TRIED]:
        conversation = task.conversation_for_work(row["conversation"])
        if conversation and _read(conversation, endpoint):
            return True
    if not lane.bulk:
        return False
    due = _due_documents().filter(scope=lane.scope_id).select_related("scope")
    document = due.order_by("created_at").first()
    return document is not None and _read_document(document, endpoint)


def _waiting() -> QuerySet[Message]:
    """The queue. It bypasses the gate, so only ids, counts and times are read from it."""
    return Message.objects.filter(
        awaits_reading=True, erased=False, conversation__scope__outside_models=True
    )


def _due(waiting: QuerySet[Message]) -> QuerySet:
    now = timezone.now()
    counted = (
        _not_taken(waiting)
        .values("conversation")
        .annotate(
            turns=Count("id", filter=Q(role=MessageRole.USER)),
            before_quick=Count("id", filter=Q(unread=True, conversation__retry=None)),
            last=Max("at"),
            received=Max("created_at"),
        )
    )
    has_paused = Q(last__lte=now - PAUSE) | Q(received__lte=now - PAUSE)
    # Wait for the quick reader, so that the careful one can review its notes.
    return counted.filter(has_paused | Q(turns__gte=ENOUGH_TURNS), before_quick=0)


def _due_documents() -> QuerySet[Document]:
    """This queue bypasses the gate too. A document is read by a job that sees only its scope."""
    return documents.waiting(Document.objects.exclude(reading__in=_taken()))


def _not_taken(messages: QuerySet[Message]) -> QuerySet[Message]:
    taken = _taken().exclude(conversation=None).values("conversation")
    return messages.exclude(conversation__in=taken)


def _taken() -> QuerySet[Reading]:
    now = timezone.now()
    return Reading.objects.filter(Q(expires_at__gt=now) | Q(retry_at__gt=now))


def _read(conversation: Conversation, endpoint: Endpoint, *, within: float = math.inf) -> bool:
    """False if there was nothing to lease."""
    waiting = _waiting().filter(conversation=conversation)
    limits = waiting.order_by("position").values_list("sender_limits", flat=True).first()
    if limits is None:
        return False
    sender = task.sender_of(conversation, limits)
    try:
        lease = readings.lease(
            actor=sender, conversation=conversation, characters=endpoint.max_characters
        )
    except Problem:
        # The sender may no longer write here, so these messages are dropped from the queue.
        return waiting.filter(sender_limits=limits).update(awaits_reading=False) > 0
    if lease:
        _answer(sender, lease, READ, conversation.scope, endpoint, within=within)
    return lease is not None


def _read_document(document: Document, endpoint: Endpoint) -> bool:
    job = Actor.for_job(document_notes.JOB, document.scope)
    lease = documents.lease(actor=job, document=document, characters=endpoint.max_characters)
    if lease:
        _answer(job, lease, READ_DOCUMENT, document.scope, endpoint)
    return lease is not None


def _answer(
    actor: Actor,
    lease: Lease,
    prompt: Prompt[Answer],
    scope: Scope,
    endpoint: Endpoint,
    *,
    within: float = math.inf,
) -> None:
    try:
        answer = llm.ask_about(
            prompt, lease.input, scope=scope, records=lease.records, within=within
        )
        # Rights may have changed while the model ran.
        readings.answer(
            actor=actor.fresh(), reading_id=lease.reading.id, answer=answer, reader=endpoint.name
        )
    except (llm.NoAnswer, Problem) as error:
        _put_off(lease.reading, error)


def _put_off(reading: Reading, error: Exception) -> None:
    """Schedule a retry and end the lease, so that a scribe can take the excerpt meanwhile."""
    now = timezone.now()
    if isinstance(error, llm.CapReached):
        retry_at, failures = error.retry_at, reading.failures
    else:
        retry_at = now + min(FIRST_RETRY * 3 ** min(reading.failures, 10), LONGEST_RETRY)
        failures = reading.failures + 1
    Reading.objects.filter(id=reading.id).update(
        expires_at=now,
        retry_at=retry_at,
        failures=failures,
        problem=str(error),
    )
