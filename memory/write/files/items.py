"""A file's statement, checked and redacted, with the source that its memory will have."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lorecore.errors import Problem
from memory.kinds import Kind
from memory.models import Memory
from memory.write import journal
from memory.write.drafts import COLUMNS, prepare
from memory.write.files.requests import ImportedFile, Statement
from memory.write.files.sources import Source, fingerprint
from memory.write.redaction import redact
from permissions.models import Scope

# When only these change, the memory gets a new version and is not superseded.
DETAILS = ("reason", "alternatives", "body", "metadata", "tags", "occurred_at")


@dataclass
class Item:
    statement: Statement
    values: dict[str, Any]
    source: Source
    # The memory that says this already, or else those that it replaces.
    memory: Memory | None = None
    replaces: Sequence[Memory] = ()

    def hashes(self, scope: Scope) -> set[str]:
        """The content hashes that it may have been stored under."""
        texts = {self.values["text"], *map(redact, self.statement.earlier_texts)}
        guesses = (Memory(scope=scope, kind=k, text=t) for k in Kind.values for t in texts)
        return {journal.derived_columns(guess)["content_hash"] for guess in guesses}


def item_of(file: ImportedFile, statement: Statement) -> Item:
    try:
        values = prepare({name: getattr(statement.draft, name) for name in COLUMNS})
    except Problem as problem:
        raise type(problem)(f"Line {statement.line}: {problem}") from None
    source = Source(
        repository=file.repository,
        path=file.path,
        line=statement.line,
        url=f"{redact(file.url)}#L{statement.line}" if file.url else None,
        loaded_by=sorted(file.loaded_by),
        statement=fingerprint(values["kind"], values["text"].split(), values["paths"]),
        quote=fingerprint(redact(statement.quote or values["text"]).split()),
        details=fingerprint([values[name] for name in DETAILS]),
        committed_at=file.committed_at,
    )
    return Item(statement, values, source)
