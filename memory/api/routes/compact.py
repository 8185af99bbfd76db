"""Compaction of a list of chat messages."""

from typing import Any

from rest_framework import serializers
from typing_extensions import TypedDict

from memory.api.endpoints import Data, SubjectEndpoint, operation
from memory.api.inputs import Input, Many
from memory.api.schema import fill
from memory.context.compaction.compact import MOST_MESSAGES, compact
from memory.context.request import LARGEST_BUDGET
from permissions.actor import Actor


class CompactInput(Input):
    messages = Many(most=MOST_MESSAGES, help_text="In OpenAI's or Anthropic's shape.")
    budget = serializers.IntegerField(min_value=1, max_value=10 * LARGEST_BUDGET)


class StepShape(TypedDict):
    step: str
    messages: int
    saved: int
    note: str | None


class CompactedShape(TypedDict):
    messages: list[dict[str, Any]]
    tokens: int
    steps: list[StepShape]


class Compact(SubjectEndpoint):
    reads_only = True

    @operation("Make chat messages fit a budget", body=CompactInput)
    def post(self, actor: Actor, body: Data) -> CompactedShape:
        result = compact(**body)
        steps: list[StepShape] = [fill(StepShape, one, step=one.name) for one in result.steps]
        return {"messages": result.messages, "tokens": result.tokens, "steps": steps}
