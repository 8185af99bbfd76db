"""One line of the output of `teamlore doctor`."""

from enum import StrEnum
from typing import NamedTuple


class Status(StrEnum):
    OK = "ok"
    WARN = "warn"
    FAIL = "FAIL"


class CheckResult(NamedTuple):
    status: Status
    part: str
    detail: str
