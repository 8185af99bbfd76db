"""Reads and checks the lines of an export."""

import json
from collections.abc import Iterable, Iterator
from typing import IO, Any

from rest_framework import serializers
from rest_framework.exceptions import ValidationError

from lorecore import limits
from lorecore.errors import Invalid, Problem
from memory.api.inputs import Choice, Input, Keyed, Many, Moment, Name, SubjectId, Text, validate
from memory.api.memory_inputs import MemoryInput
from memory.api.parsing import check_depth, parse_json
from memory.models import Authority, DocumentFormat, EdgeType, MessageRole, Status
from memory.portability import FORMAT, VERSION, mem0_users
from memory.write.documents import check_source_url
from memory.write.drafts import COLUMNS, check_not_future, prepare
from memory.write.held_tasks import checked_note
from memory.write.journal import SNAPSHOT
from memory.write.redaction import redact

# A memory's fields lie this much deeper in its history than in the request that wrote them.
DEPTH_OF_HISTORY = 3


def _count() -> serializers.IntegerField:
    """The limit leaves room for the count to grow in a 32-bit column."""
    return serializers.IntegerField(min_value=0, max_value=10**9)


class Authored(Input):
    author = Name()
    acting_for = Name(allow_null=True)


class ConversationRow(Authored):
    id = serializers.UUIDField()
    key = Text(max_length=limits.CONVERSATION_KEY)
    subject = SubjectId(allow_null=True)
    shared = serializers.BooleanField()
    created_at = Moment()


class MessageRow(Input):
    id = serializers.UUIDField()
    conversation = serializers.UUIDField()
    external_id = Text(allow_blank=True, max_length=limits.CONVERSATION_KEY)
    role = Choice(MessageRole.values)
    name = Name(allow_blank=True)
    content = Text(allow_blank=True, max_length=limits.MESSAGE)
    at = Moment()
    unreadable = serializers.BooleanField(default=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        check_not_future("at", attrs["at"])
        limits.check_size("name", len(redact(attrs["name"])), limits.NAME)
        return attrs


class DocumentRow(Authored):
    id = serializers.UUIDField()
    subject = SubjectId(allow_null=True)
    title = Text(max_length=limits.TITLE)
    text = Text(max_length=limits.DOCUMENT)
    format = Choice(DocumentFormat.values, default=DocumentFormat.MARKDOWN)
    key = Text(default="", max_length=limits.DOCUMENT_KEY)
    source_url = Text(default="")
    read_until = serializers.IntegerField(default=0, min_value=0, max_value=limits.DOCUMENT)
    created_at = Moment()

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        limits.check_size("title", len(redact(attrs["title"])), limits.TITLE)
        check_source_url(attrs["source_url"])
        if not attrs["text"].strip():
            raise ValidationError({"text": "A document needs some text."})
        return attrs


# The first release's exports lack these.
LATER_FIELDS: dict[str, Any] = {"paths": []}


class Snapshot(MemoryInput):
    """Validated in full, since reverting an agent writes it back. An erased version's is empty."""

    scope = subject = supersedes = caused_by = None  # type: ignore[assignment]
    text = Text(required=False, allow_blank=True)
    status = Choice(Status.values, required=False)
    authority = Choice(Authority.values, required=False)
    correction = serializers.BooleanField(required=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        attrs = attrs and LATER_FIELDS | attrs
        if attrs and (missing := set(SNAPSHOT) - attrs.keys()):
            raise ValidationError({min(missing): "This field is required."})
        return super().validate(attrs)


class PastVersion(Authored):
    version = _count()
    action = Text(max_length=20)
    at = Moment()
    snapshot = Snapshot()


class RevisionRow(PastVersion):
    """A version on a line of its own, used when a history is too long for the memory's line."""

    memory = serializers.UUIDField()


class PassageRow(Input):
    message = serializers.UUIDField()
    start = _count()
    end = _count()


class DocumentPassageRow(Input):
    document = serializers.UUIDField()
    start = _count()
    end = _count()


class FileSourceRow(Input):
    repository = Text(allow_blank=True)
    path = Text()
    line = _count()
    url = Text(allow_null=True)
    loaded_by = Many(child=Text())
    statement = Text()
    quote = Text()
    details = Text()
    committed_at = serializers.IntegerField()
    removed = serializers.BooleanField(required=False)


class MemoryRow(Authored, MemoryInput):
    scope = supersedes = caused_by = None  # type: ignore[assignment]
    id = serializers.UUIDField()
    subject = SubjectId(allow_null=True)
    status = Choice([status for status in Status.values if status != Status.ERASED])
    published = serializers.BooleanField()
    version = _count()
    authority = Choice(Authority.values)
    correction = serializers.BooleanField()
    entities_given = serializers.BooleanField(required=False)
    provenance = serializers.DictField()
    signals = Keyed(child=_count())
    ended_at = Moment(allow_null=True)
    created_at = Moment()
    updated_at = Moment()
    last_used_at = Moment(allow_null=True)
    use_count = _count()
    superseded_by = serializers.UUIDField(allow_null=True)
    history = Many(child=PastVersion(), most=limits.JSON_VALUES)
    passages = Many(child=PassageRow(), most=limits.JSON_VALUES)
    document_passages = Many(child=DocumentPassageRow(), most=limits.JSON_VALUES, default=list)

    def validate_provenance(self, provenance: dict[str, Any]) -> dict[str, Any]:
        size = len(json.dumps(provenance, ensure_ascii=False))
        limits.check_size("provenance", size, limits.METADATA)
        # Upkeep relies on these two.
        for name in provenance.keys() & {"form", "day"}:
            Name().run_validation(provenance[name])
        # Importing a file again relies on these.
        if "loaded_by" in provenance or "files" in provenance:
            Many(child=Text()).run_validation(provenance.get("loaded_by"))
            files = Many(child=FileSourceRow(), most=limits.MEMORIES_PER_FILE)
            files.run_validation(provenance.get("files"))
        return provenance

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        attrs = LATER_FIELDS | attrs
        if missing := set(COLUMNS) - attrs.keys():
            raise ValidationError({min(missing): "This field is required."})
        attrs |= super().validate({name: attrs[name] for name in COLUMNS})
        prepare({name: attrs[name] for name in COLUMNS})
        check_depth({"metadata": attrs["metadata"]})
        versions = [past["version"] for past in attrs["history"]]
        if versions != sorted(set(versions)) or max(versions, default=0) > attrs["version"]:
            raise ValidationError({"history": "List versions in rising order, up to the memory's."})
        if attrs["status"] == (Status.PROPOSED if attrs["published"] else Status.ACTIVE):
            raise ValidationError({"published": "This contradicts the memory's status."})
        return attrs


class TaskNoteRow(Authored):
    id = serializers.UUIDField()
    memory = serializers.UUIDField()
    version = _count()
    text = Text()
    is_result = serializers.BooleanField()
    at = Moment()

    def validate_text(self, text: str) -> str:
        return checked_note("text", text)


class EdgeRow(Input):
    source = serializers.UUIDField()  # type: ignore[assignment]
    relation = Choice(EdgeType.values)
    target = serializers.UUIDField()
    since = Moment(required=False)


SERIALIZERS = {
    "conversation": ConversationRow,
    "message": MessageRow,
    "document": DocumentRow,
    "memory": MemoryRow,
    "revision": RevisionRow,
    "task_note": TaskNoteRow,
    "edge": EdgeRow,
}


def checked_rows(file: IO[bytes]) -> Iterable[dict[str, Any]]:
    """The file is read through once first, so that a damaged one stores nothing."""
    file.seek(0)
    subjects = mem0_users.subjects_of_conversations(read_export(file))
    file.seek(0)
    return mem0_users.with_subjects(read_export(file), subjects)


def read_export(file: IO[bytes]) -> Iterator[dict[str, Any]]:
    """Each checked row, or a `Problem` that names the line."""
    by_type = {name: serializer() for name, serializer in SERIALIZERS.items()}
    has_begun = has_ended = False
    for number, line in enumerate(iter(lambda: file.readline(limits.EXPORT_LINE + 1), b""), 1):
        if not line.strip():
            continue
        try:
            limits.check_size("this line", len(line), limits.EXPORT_LINE, "bytes")
            row = parse_json(line, depth=limits.JSON_DEPTH + DEPTH_OF_HISTORY)
            if not has_begun:
                _check_header(row)
                has_begun = True
                continue
            row_type = row.pop("type", None) if isinstance(row, dict) else None
            if has_ended or row_type not in [*by_type, "end"]:
                raise Invalid(
                    f"expected a row of the type {', '.join(by_type)} or end, before the end."
                )
            has_ended = row_type == "end"
            checked = (
                None if has_ended else {"type": row_type, **validate(by_type[str(row_type)], row)}
            )
        except Problem as problem:
            raise type(problem)(f"Line {number}: {problem}", code=problem.code) from None
        if checked:
            yield checked
    if not has_ended:
        raise Invalid("This export is cut off: its last line is missing.", code="cut_off")


def _check_header(row: Any) -> None:
    if not isinstance(row, dict) or row.get("format") != FORMAT:
        raise Invalid("this is not a Teamlore export in UTF-8.", code="unknown_format")
    if row.get("version") != VERSION:
        raise Invalid(
            f"this server reads format version {VERSION}, not {str(row.get('version'))[:20]}.",
            code="unknown_version",
        )
