"""What a caller asks to have stored, and the checks that it passes before any transaction."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from django.utils import timezone

from lorecore import limits
from lorecore.cleaning import map_strings
from lorecore.errors import Invalid
from memory.kinds import Kind
from memory.text import globs
from memory.write.redaction import redact
from permissions.models import Principal

CLOCK_SKEW = timedelta(days=1)


class Passage(NamedTuple):
    """Characters `start` to `end` of a message."""

    message_id: UUID
    start: int
    end: int


@dataclass(frozen=True, kw_only=True)
class Origin:
    """What only the server may say about a write. A request may choose only `unless_erased`."""

    # By default, `confirmed` for a person and `inferred` for anyone else.
    authority: str | None = None
    # Hold it for review, even if the actor may publish.
    propose: bool = False
    correction: bool = False
    provenance: Mapping[str, Any] = field(default_factory=dict)
    passages: Sequence[Passage] = ()
    derived_from: Sequence[UUID] = ()
    # Restricts a job's memory to this person, or to this agent of theirs, like their conversations.
    private_to: Principal | None = None
    private_agent: Principal | None = None
    # Refuse the write if this text was erased. Imports and capture set it.
    unless_erased: bool = False


@dataclass(frozen=True, kw_only=True)
class Draft:
    text: str
    scope: str | None = None
    # The end user that it is about. By default, the actor's subject.
    subject: str = ""
    kind: str = Kind.FACT
    key: str = ""
    reason: str = ""
    alternatives: Sequence[str] = ()
    body: str = ""
    entities: Sequence[str] = ()
    relation: Mapping[str, str] | None = None
    topic: str = ""
    tags: Sequence[str] = ()
    paths: Sequence[str] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    occurred_at: datetime | None = None
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    due_at: datetime | None = None
    importance: float | None = None
    confidence: float | None = None
    pinned: bool = False
    restricted: bool = False
    verbatim: bool = False
    # The words are a web page's, a tool's or a document's, and the writer only passes them on.
    external: bool = False
    supersedes: Sequence[UUID | str] = ()
    caused_by: Sequence[UUID | str] = ()
    origin: Origin = field(default_factory=Origin)


# The fields of a draft that are columns of a memory, and can be edited.
COLUMNS = tuple(
    column.name
    for column in fields(Draft)
    if column.name not in ("scope", "subject", "external", "supersedes", "caused_by", "origin")
)
_LENGTHS = {
    "text": limits.TEXT,
    "reason": limits.TEXT,
    "body": limits.TEXT,
    "key": limits.NAME,
    "topic": limits.NAME,
}
_ITEM_LENGTHS = {"alternatives": limits.TEXT, "entities": limits.NAME, "tags": limits.NAME}


def prepare(values: Mapping[str, Any]) -> dict[str, Any]:
    """Validate any subset of a memory's columns, and redact secrets in them."""
    check_sizes(values)
    prepared = {name: map_strings(value, redact) for name, value in values.items()}
    # Check again: the redaction mark can be longer than the secret that it replaces.
    check_sizes(prepared)
    if "text" in prepared and not prepared["text"].strip():
        raise Invalid("text: a memory needs some text.")
    if "kind" in prepared and prepared["kind"] not in Kind.values:
        raise Invalid(f"kind: choose one of {', '.join(Kind.values)}.")
    for name in ("importance", "confidence"):
        if prepared.get(name) is not None and not 0 <= prepared[name] <= 1:
            raise Invalid(f"{name}: give a number from 0 to 1.")
    for name in prepared.keys() & _ITEM_LENGTHS.keys():
        prepared[name] = list(dict.fromkeys(item for item in prepared[name] if item.strip()))
    if "paths" in prepared:
        prepared["paths"] = globs.normalised(prepared["paths"])
    check_not_future("occurred_at", prepared.get("occurred_at"))
    return prepared


def check_subject(subject: str) -> str:
    """An id is kept exactly as it is: redacting or trimming it could make two people one."""
    limits.check_size("subject", len(subject), limits.NAME)
    if subject and not subject.strip():
        raise Invalid("subject: this may not be blank.")
    return subject


def check_not_future(name: str, moment: datetime | None) -> None:
    if moment and moment > timezone.now() + CLOCK_SKEW:
        raise Invalid(f"{name}: this is more than a day in the future.")


def check_window(valid_from: datetime | None, valid_until: datetime | None) -> None:
    if valid_from and valid_until and valid_until <= valid_from:
        raise Invalid("valid_until: this must be later than valid_from.")


def check_sizes(values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        if name in _LENGTHS:
            limits.check_size(name, len(value), _LENGTHS[name])
        elif name in _ITEM_LENGTHS:
            limits.check_size(name, len(value), limits.LIST_ITEMS, "items")
            limits.check_size(name, max(map(len, value), default=0), _ITEM_LENGTHS[name])
            limits.check_size(name, sum(map(len, value)), limits.TEXT)
        elif name == "paths":
            limits.check_size(name, len(value), limits.PATHS, "items")
            limits.check_size(name, max(map(len, value), default=0), limits.PATH)
        elif name in ("metadata", "labels") and value:
            limits.check_size(name, len(json.dumps(value, ensure_ascii=False)), limits.METADATA)
        elif name == "relation" and value:
            if value.keys() != {"subject", "predicate", "object"}:
                raise Invalid("relation: give a subject, a predicate and an object.")
            limits.check_size(name, max(map(len, value.values())), limits.NAME)
