"""Capturing memories from a conversation without waiting for the background task."""

from rest_framework import serializers
from typing_extensions import TypedDict

from memory.api.endpoints import Data, operation
from memory.api.inputs import Input
from memory.api.presenters import MemoryShape, present_memories
from memory.api.subject_endpoints import OneConversationEndpoint
from memory.capture import service
from permissions.actor import Actor


class FlushInput(Input):
    careful = serializers.BooleanField(
        default=True, help_text="With false, it does not wait for the server's language model."
    )


class FlushedShape(TypedDict):
    memories: list[MemoryShape]


class Flush(OneConversationEndpoint):
    keeps_receipts = False

    @operation(
        "Extract now, and list all the memories from this conversation",
        body=FlushInput,
        reply=FlushedShape,
    )
    def post(self, actor: Actor, key: str, body: Data) -> FlushedShape:
        captured = service.flush(actor=actor, key_or_id=key, careful=body["careful"])
        return {"memories": present_memories(actor, captured)}
