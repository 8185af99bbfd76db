"""Readings: excerpts of a conversation or a document that are leased to a careful reader."""

from datetime import datetime
from typing import Any

from django.db import transaction
from rest_framework import serializers
from rest_framework.response import Response
from typing_extensions import TypedDict

from memory import access
from memory.api import waiting
from memory.api.endpoints import (
    Data,
    OneConversationEndpoint,
    SubjectEndpoint,
    operation,
)
from memory.api.inputs import Input, Name
from memory.api.presenters import MemoryShape, present_memories
from memory.capture import service
from memory.capture.careful import answers, documents, readings
from memory.capture.careful.leases import Lease
from memory.inference import llm
from memory.inference.prompts import Prompt
from memory.inference.prompts.documents import READ_DOCUMENT
from memory.inference.prompts.extraction import READ
from memory.write.redaction import redact
from permissions.actor import Actor


class LeaseInput(Input):
    start = serializers.IntegerField(
        required=False,
        min_value=0,
        max_value=2**31 - 1,
        help_text="Read again from this position. Notes that are not confirmed are archived.",
    )


class AnswerInput(Input):
    answer = serializers.JSONField(help_text="It must fit the reading's schema.")
    reader = Name(required=False, help_text="The tool or model that answered.")
    dry_run = serializers.BooleanField(default=False, help_text="Change nothing; keep the lease.")


class ReadingShape(TypedDict):
    id: str
    instructions: str
    input: dict[str, Any]
    schema: dict[str, Any]
    # The position of the message, or the offset of the character, after the excerpt.
    next: int
    expires_at: datetime


class DroppedShape(TypedDict):
    text: str
    why: str


class FiledShape(TypedDict):
    added: list[MemoryShape]
    ended: list[MemoryShape]
    conflicts: list[MemoryShape]
    dropped: list[DroppedShape]


class Readings(OneConversationEndpoint):
    keeps_receipts = False

    @operation(
        "Lease the next unread excerpt, or get 204",
        body=LeaseInput,
        reply=ReadingShape,
        status=(200, 204),
    )
    def post(self, actor: Actor, key: str, body: Data) -> ReadingShape | Response:
        steps = service.lease(actor=actor, key_or_id=key, start=body.get("start"))
        return waiting.reply(self.request, steps, lambda lease: _present(lease, READ))


class DocumentReadings(SubjectEndpoint):
    keeps_receipts = False

    @operation(
        "Lease the next unread part of a document that waits for a reader, or get 204",
        reply=ReadingShape,
        status=(200, 204),
    )
    def post(self, actor: Actor, id: str) -> ReadingShape | Response:
        lease = documents.lease(actor=actor, document=access.get_document(actor, id))
        return _present(lease, READ_DOCUMENT)


class OneReading(SubjectEndpoint):
    keeps_receipts = False

    @operation("Answer a reading", body=AnswerInput)
    def post(self, actor: Actor, id: str, body: Data) -> FiledShape:
        answer, reader = answers.parse(body["answer"]), redact(body.get("reader", ""))
        with readings.released_if_stale(actor, id), transaction.atomic():
            filed = readings.answer(actor=actor, reading_id=id, answer=answer, reader=reader)
            changed = [*filed.added, *filed.ended, *filed.conflicts]
            actor = actor.fresh().about(changed[0].subject if changed else None)
            reply: FiledShape = {
                "added": present_memories(actor, filed.added),
                "ended": present_memories(actor, filed.ended),
                "conflicts": present_memories(actor, filed.conflicts),
                "dropped": [{"text": text, "why": why} for text, why in filed.dropped],
            }
            transaction.set_rollback(body["dry_run"])
        return reply

    @operation("Release a reading without answering it", status=204)
    def delete(self, actor: Actor, id: str) -> None:
        readings.release(actor=actor, reading_id=id)


def _present(lease: Lease | None, prompt: Prompt) -> ReadingShape | Response:
    if lease is None:
        return Response(status=204)
    return {
        "id": str(lease.reading.id),
        "instructions": llm.instructions_for(prompt),
        "input": lease.input,
        "schema": llm.schema_of(prompt.answer),
        "next": lease.reading.next_position,
        "expires_at": lease.reading.expires_at,
    }
