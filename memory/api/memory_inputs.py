"""What REST and MCP take when they write or filter memories."""

from typing import Any

from rest_framework import serializers

from memory.api.inputs import (
    Choice,
    Input,
    Keyed,
    Labels,
    Many,
    Moment,
    Name,
    OneOrMany,
    SubjectId,
    Text,
    Until,
)
from memory.kinds import Kind
from memory.models import Authority, Signal, Status
from memory.write.drafts import Draft

OPTIONAL: dict[str, Any] = {"required": False}
CLEARABLE: dict[str, Any] = {"required": False, "allow_null": True}
_EMPTY = Draft(text="")


class RelationInput(Input):
    subject = Text()
    predicate = Text()
    object = Text()


class MemoryInput(Input):
    text = Text(help_text="One statement that makes sense by itself.")
    scope = Name(**OPTIONAL, help_text="Such as project:billing. By default, the token's.")
    subject = SubjectId()
    kind = Choice(Kind.values, **OPTIONAL, help_text="By default, fact.")
    key = Text(
        **CLEARABLE, allow_blank=True, help_text="A later memory with this key replaces this one."
    )
    reason = Text(**CLEARABLE, allow_blank=True, help_text="Why it was decided or turned down.")
    alternatives = Many(child=Text(), **CLEARABLE, help_text="What was considered and dropped.")
    body = Text(**CLEARABLE, allow_blank=True, help_text="A skill's steps.")
    entities = Many(child=Text(), **CLEARABLE)
    relation = RelationInput(**CLEARABLE)
    topic = Text(**CLEARABLE, allow_blank=True)
    tags = Many(child=Text(), **CLEARABLE)
    paths = Many(
        child=Text(),
        **CLEARABLE,
        help_text="Gitignore-style globs of the files that it is about. A rule applies only there.",
    )
    metadata = serializers.DictField(**CLEARABLE)
    labels = Keyed(child=Text(), **CLEARABLE, help_text="Your program's own keys.")
    occurred_at = Moment(**OPTIONAL)
    valid_from = Moment(**CLEARABLE)
    valid_until = Moment(**CLEARABLE)
    due_at = Moment(**CLEARABLE)
    importance = serializers.FloatField(min_value=0, max_value=1, **OPTIONAL)
    confidence = serializers.FloatField(min_value=0, max_value=1, **OPTIONAL)
    pinned = serializers.BooleanField(**OPTIONAL)
    restricted = serializers.BooleanField(
        **OPTIONAL, help_text="Visible only to those with a grant on it."
    )
    verbatim = serializers.BooleanField(**OPTIONAL, help_text="Never merged, summarised or aged.")
    external = serializers.BooleanField(
        **OPTIONAL, help_text="True if you read it in a page, a file or a tool's output."
    )
    supersedes = Many(child=Name(), **OPTIONAL, help_text="Ids of the memories that it replaces.")
    caused_by = Many(child=Name(), **CLEARABLE, help_text="Ids of the memories that led to it.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """Null clears a field."""
        return {
            name: getattr(_EMPTY, name) if value is None else value for name, value in attrs.items()
        }


class RevisionInput(MemoryInput):
    text = Text(**OPTIONAL)
    external = None  # type: ignore[assignment]
    version = serializers.IntegerField(help_text="The version that you last read.")


class SeenInput(Input):
    version = serializers.IntegerField(
        required=False, help_text="The version that you read. Any other is refused with 409."
    )


class FeedbackInput(Input):
    signal = Choice(Signal.values, help_text="succeeded and failed are for skills.")


class MemoryFilterInput(Input):
    scope = OneOrMany(child=Name(), **OPTIONAL)
    kind = OneOrMany(child=Choice(Kind.values), **OPTIONAL)
    status = OneOrMany(child=Choice(Status.values), **OPTIONAL)
    entity = Name(**OPTIONAL)
    author = Name(**OPTIONAL)
    authority = Choice(Authority.values, **OPTIONAL)
    topic = Name(**OPTIONAL)
    tag = Name(**OPTIONAL)
    key = Name(**OPTIONAL)
    labels = Labels(**OPTIONAL, help_text="A JSON object: only memories with all these labels.")
    conversation = Text(**OPTIONAL)
    pinned = serializers.BooleanField(**OPTIONAL)
    recheck = serializers.BooleanField(
        **OPTIONAL, help_text="Only those that are due for a recheck."
    )
    changed_causes = serializers.BooleanField(
        **OPTIONAL, help_text="Only the plans and tasks that rest on a changed decision."
    )
    since = Moment(**OPTIONAL)
    until = Until(**OPTIONAL)


class BulkInput(MemoryFilterInput):
    dry_run = serializers.BooleanField(default=False)

    def to_internal_value(self, data: Any) -> Any:
        """Refuse an empty filter: a caller's unset variable must not widen a bulk change."""
        checked = super().to_internal_value(data)
        for name in data:
            if checked.get(name) in ([], {}) or data[name] is None:
                raise serializers.ValidationError({name: "Give a value, or leave the field out."})
        return checked
