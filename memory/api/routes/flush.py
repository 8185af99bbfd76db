"""Extracting from a conversation now."""

from typing_extensions import TypedDict

from memory.api.endpoints import operation
from memory.api.presenters import MemoryShape, present_memories
from memory.api.subject_endpoints import OneConversationEndpoint
from memory.capture import job
from permissions.actor import Actor


class FlushedShape(TypedDict):
    memories: list[MemoryShape]


class Flush(OneConversationEndpoint):
    keeps_receipts = False

    @operation("Extract now, and list all that the conversation has yielded", reply=FlushedShape)
    def post(self, actor: Actor, key: str) -> FlushedShape:
        return {"memories": present_memories(actor, job.flush(actor=actor, key_or_id=key))}
