"""What an import says of one file, and what came of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from memory.models import Memory
from memory.write.drafts import Draft


@dataclass(frozen=True, kw_only=True)
class Statement:
    draft: Draft
    line: int
    # Its own words, without its headings.
    quote: str = ""
    # Other texts that it may have been stored as. If one was erased, it stays out.
    earlier_texts: Sequence[str] = ()
    # The path of the decision record that replaces it.
    successor: str = ""


class EarlierMemory(NamedTuple):
    """A memory that was made from these lines before memories had sources."""

    id: str
    line: int
    last_line: int
    edited: bool


@dataclass(frozen=True, kw_only=True)
class ImportedFile:
    scope: str | None = None
    repository: str = ""
    path: str
    url: str | None = None
    committed_at: int = 0
    loaded_by: Sequence[str] = ()
    # All that the file states. None, for a file that was deleted.
    statements: Sequence[Statement] = ()
    earlier: Sequence[EarlierMemory] = ()


@dataclass
class Changes:
    added: int = 0
    changed: int = 0
    moved: int = 0
    ended: int = 0
    unchanged: int = 0
    # Of those added or changed, how many wait for review.
    proposed: int = 0
    # A newer checkout was imported before, so nothing was changed.
    outdated: bool = False
    # The memories that differ from the file, each with the reason why it was left.
    left: list[tuple[Memory, str]] = field(default_factory=list)
