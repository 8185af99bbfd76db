"""Extracting from a conversation now, and what is holding extraction up."""

from datetime import datetime

from typing_extensions import TypedDict

from memory.api.endpoints import Endpoint, operation
from memory.api.presenters import MemoryShape, present_memories
from memory.capture.stenographer import job
from permissions.actor import Actor

MOST_SETBACKS_SHOWN = 20


class FlushedShape(TypedDict):
    memories: list[MemoryShape]


class SetbackShape(TypedDict):
    conversation: str
    problem: str
    failures: int
    retry_at: datetime


class Flush(Endpoint):
    keeps_receipts = False

    @operation("Extract now, and list all that the conversation has yielded", reply=FlushedShape)
    def post(self, actor: Actor, key: str) -> FlushedShape:
        return {"memories": present_memories(actor, job.flush(actor=actor, key_or_id=key))}


def present_setbacks(actor: Actor) -> list[SetbackShape]:
    return [
        {
            "conversation": str(setback.conversation_id),
            "problem": setback.problem,
            "failures": setback.failures,
            "retry_at": setback.retry_at,
        }
        for setback in job.setbacks(actor)[:MOST_SETBACKS_SHOWN]
    ]
