"""What the language model has been used for, and whether it is answering."""

from datetime import date, datetime
from typing import Any, NotRequired

from typing_extensions import TypedDict

from memory.api.endpoints import Endpoint, operation
from memory.inference.llm import usage
from permissions.actor import Actor


class CountsShape(TypedDict, total=False):
    calls: int
    calls_by_purpose: dict[str, int]
    failed_calls: int
    fallbacks: int
    input_tokens: int
    output_tokens: int


class DayShape(CountsShape):
    day: date


class UsageShape(CountsShape):
    state: str
    days: list[DayShape]
    # These, and today's counts, are left out while the state is off.
    model: NotRequired[str]
    daily_calls: NotRequired[int]
    resets_at: NotRequired[datetime]
    last_failure: NotRequired[str | None]
    last_failure_at: NotRequired[datetime | None]
    resting_until: NotRequired[datetime | None]


class ModelUsage(Endpoint):
    @operation("The language model's state, daily cap and usage", reply=UsageShape)
    def get(self, actor: Actor) -> dict[str, Any]:
        return usage.report(actor)


class RetryModel(Endpoint):
    keeps_receipts = False

    @operation("End the pause that follows a failure", reply=UsageShape)
    def post(self, actor: Actor) -> dict[str, Any]:
        usage.try_again(actor=actor)
        return usage.report(actor)
