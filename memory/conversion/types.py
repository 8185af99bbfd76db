"""What a conversion gives, and how it refuses."""

from dataclasses import dataclass, field
from typing import Literal

from lorecore.errors import Invalid

FileType = Literal["markdown", "text", "html", "pdf", "docx"]
# The exit status of a child process that was refused memory.
OUT_OF_MEMORY = 3


@dataclass(frozen=True)
class Converted:
    text: str
    # A `DocumentFormat`.
    format: str
    warnings: list[str] = field(default_factory=list)


def refusal(code: str, advice: str) -> Invalid:
    return Invalid(f"file: {advice}", code=code)
