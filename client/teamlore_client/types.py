"""Request and response types. They are plain dicts, so new server fields pass through."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, NotRequired, Required, TypedDict

Record = dict[str, Any]
Time = datetime | str
Role = Literal["reader", "contributor", "writer", "admin"]


class Relation(TypedDict):
    subject: str
    predicate: str
    object: str


class MemoryFields(TypedDict, total=False):
    """What a writer may set, beside the text and the scope."""

    # The end user whom it is about. It cannot be changed later.
    subject: str | None
    kind: str
    key: str | None
    reason: str | None
    alternatives: Sequence[str]
    body: str | None
    entities: Sequence[str]
    relation: Relation | None
    topic: str | None
    tags: Sequence[str]
    # Gitignore-style globs of the files that it is about. A rule applies only there.
    paths: Sequence[str]
    metadata: Mapping[str, Any]
    occurred_at: Time
    valid_from: Time | None
    valid_until: Time | None
    due_at: Time | None
    importance: float
    confidence: float
    pinned: bool
    restricted: bool
    verbatim: bool
    labels: dict[str, str]
    supersedes: Sequence[str]
    caused_by: Sequence[str]


class NewFields(MemoryFields, total=False):
    # The text comes from a page, a file or a tool. A rule or a preference then goes to review.
    external: bool


class NewMemory(NewFields, total=False):
    text: Required[str]
    scope: str


class MemoryChanges(MemoryFields, total=False):
    text: str


class MemoryFilters(TypedDict, total=False):
    scope: str | None
    subject: str | None
    kind: str | None
    status: str | None
    entity: str | None
    author: str | None
    topic: str | None
    tag: str | None
    key: str | None
    labels: Mapping[str, str] | None
    authority: str | None
    pinned: bool | None
    conversation: str | None
    since: Time | None
    until: Time | None


class Holder(TypedDict):
    holder: str
    acting_for: str | None
    claimed_at: str
    expires_at: str


class TaskNote(TypedDict):
    author: str
    acting_for: str | None
    text: str
    at: str


class Memory(TypedDict):
    id: str
    url: str
    scope: str
    subject: str | None
    text: str
    kind: str
    status: str
    version: int
    key: str | None
    reason: str | None
    alternatives: list[str]
    body: str | None
    entities: list[str]
    relation: Relation | None
    topic: str | None
    tags: list[str]
    paths: list[str]
    # The cited files and names that the default branch has lost.
    gone: list[str]
    stale: bool
    metadata: Record
    occurred_at: str
    valid_from: str | None
    valid_until: str | None
    due_at: str | None
    importance: float
    confidence: float
    pinned: bool
    restricted: bool
    verbatim: bool
    labels: dict[str, str]
    supersedes: list[str]
    superseded_by: str | None
    caused_by: list[str]
    conflicts_with: list[str]
    claim: Holder | None
    notes: list[TaskNote]
    result: str | None
    changed_causes: list[str]
    author: str
    acting_for: str | None
    authority: str
    provenance: Record
    correction: bool
    created_at: str
    updated_at: str
    last_used_at: str | None


class Written(Memory):
    outcome: str


class Claim(Holder):
    # Pass it as `claim` to renew, release or resolve.
    id: str
    task: Memory


class Refused(TypedDict):
    """The result for a memory in a batch that was not stored."""

    error: Record


class NewMessage(TypedDict):
    role: str
    content: str
    id: NotRequired[str]
    name: NotRequired[str]
    at: NotRequired[Time]


class Added(TypedDict):
    added: int
    skipped: int


class NewReading(TypedDict):
    """A leased part of a conversation for a model to read. `next` is the position after it."""

    id: str
    instructions: str
    input: Record
    schema: Record
    next: int
    expires_at: str


class Filed(TypedDict):
    """What an answer changed. Each note in `dropped` has its `text`, and `why` it was not kept."""

    added: list[Memory]
    ended: list[Memory]
    conflicts: list[Memory]
    dropped: list[Record]


class Hit(TypedDict):
    """A recall result. One whose source is `memory` also has every field of a Memory."""

    source: str
    id: str
    text: str
    scope: str
    subject: str | None
    score: float
    reasons: list[str]
    url: str
    kind: NotRequired[str]
    reason: NotRequired[str | None]
    author: NotRequired[str]
    occurred_at: NotRequired[str]
    conversation: NotRequired[str]
    message_id: NotRequired[str]


class Notice(TypedDict):
    id: str
    change: str
    text: str  # One line, ready for a model.
    memory: str | None
    replacement: str | None
    by: str | None
    acting_for: str | None
    at: str | None


class Recalled(TypedDict):
    results: list[Hit]
    mode: str
    trace: str
    notices: list[Notice]


class AnswerCitation(TypedDict):
    number: int
    id: str
    url: str
    source: str
    text: str


class Answer(TypedDict):
    answer: str
    answered: bool
    citations: list[AnswerCitation]
    prose: bool


class Match(Memory):
    step: str
    breach: float | None
    conflicts: list[Record]


class Checked(TypedDict):
    verdict: str
    matches: list[Match]
    mode: str
    judged: bool
    gaps: list[str]
    trace: str
    notices: list[Notice]


class Context(TypedDict):
    text: str
    tokens: int
    admitted: list[Record]
    skipped: list[Record]
    advice: Any
    trace: str
    notices: list[Notice]


class Compacted(TypedDict):
    messages: list[Record]
    tokens: int
    steps: list[Any]


class Event(TypedDict):
    cursor: str
    type: str
    scope: str | None
    object: str | None
    actor: str | None
    at: str


class ScopeRole(TypedDict):
    scope: str
    role: str


class Identity(TypedDict):
    principal: str
    acting_for: str | None
    org: str
    scopes: list[ScopeRole]
    default_scope: NotRequired[str | None]
