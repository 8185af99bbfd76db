"""A report that webhooks can carry. `WEEKLY_REPORTS` in the settings names those that exist."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Report:
    # For programs. It is sent as JSON, and may hold times and ids.
    data: Mapping[str, Any]
    # For people, as plain text: a title, and lines under each heading.
    title: str
    sections: Mapping[str, Sequence[str]]
    # The page of the dashboard that shows more.
    url: str
