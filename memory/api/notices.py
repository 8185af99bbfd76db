"""How a request asks for notices, and a notice as JSON."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from rest_framework import serializers
from rest_framework.request import Request
from typing_extensions import TypedDict

from lorecore import limits
from memory.api.endpoints import Data
from memory.api.inputs import Input, Many, Name
from memory.notices.changes import ChangeType
from memory.notices.inbox import Delivery
from memory.notices.wording import Notice


class AcknowledgingInput(Input):
    acknowledge = Many(
        child=Name(),
        most=limits.LIST_ITEMS,
        required=False,
        help_text="The ids of the notices that you have received. With this field, even empty, "
        "a notice comes again until it is acknowledged.",
    )


class NoticeOptions(AcknowledgingInput):
    notices = serializers.BooleanField(
        required=False, help_text="False takes no notices, and leads to none about this reply."
    )


class NoticeShape(TypedDict):
    id: str
    # `summary` stands for all that did not fit.
    change: ChangeType | Literal["summary"]
    # One line, ready for a model.
    text: str
    memory: str | None
    replacement: str | None
    by: str | None
    acting_for: str | None
    at: datetime | None


class NoticesShape(TypedDict):
    notices: list[NoticeShape]


def delivery_of(request: Request, body: Data) -> Delivery:
    """Remove the fields about notices from the body."""
    return Delivery(
        wanted=body.pop("notices", True),
        acknowledge=body.pop("acknowledge", None),
        request_key=request.headers.get("Idempotency-Key", ""),
    )


def present_notices(notices: Iterable[Notice]) -> list[NoticeShape]:
    return [_present(notice) for notice in notices]


def _present(notice: Notice) -> NoticeShape:
    change = notice.change
    return {
        "id": notice.id,
        "change": change.type if change else "summary",
        "text": notice.text,
        "memory": str(change.memory_id) if change else None,
        "replacement": str(change.replacement.id) if change and change.replacement else None,
        "by": change.by if change else None,
        "acting_for": change.acting_for if change else None,
        "at": change.at if change else None,
    }
