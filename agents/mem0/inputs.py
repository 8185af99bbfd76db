"""What Mem0's client sends."""

from datetime import UTC, datetime
from typing import Any

from rest_framework import serializers

from lorecore import limits
from memory.api.inputs import Choice, ExternalId, Input, Many, Moment, Name, Text, Until
from memory.models import MessageRole

OPTIONAL: dict[str, Any] = {"required": False}
# Options that steer Mem0's own models or name its own projects. They are accepted and ignored.
IGNORED = frozenset(
    {"org_id", "project_id", "version", "output_format", "async_mode", "enable_graph", "fields"}
    | {"custom_categories", "immutable", "source"}
    | {"keyword_search", "latest_only", "reference_date", "delete_linked", "structured_data_schema"}
)
# These say what must or must not be kept. To ignore them could store what the caller forbade.
EXTRACTION_OPTIONS = ("custom_instructions", "includes", "excludes")
# The fields of a chat model's reply other than its text. Programs pass replies on whole.
NON_TEXT_FIELDS = frozenset(
    {"annotations", "refusal", "audio", "tool_calls", "function_call", "tool_call_id"}
    | {"reasoning", "reasoning_content", "provider_specific_fields"}
)
TEXT_PARTS = ("text", "input_text", "output_text")
OTHER_ROLES = {"developer": MessageRole.SYSTEM, "function": MessageRole.TOOL}


class Mem0Input(Input):
    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict):
            data = {name: value for name, value in data.items() if name not in IGNORED}
        return super().to_internal_value(data)


class Timestamp(Moment):
    def to_internal_value(self, value: Any) -> datetime:
        if type(value) in (int, float) and 0 <= value < 2**35:
            return datetime.fromtimestamp(value, UTC)
        return super().to_internal_value(value)


class Labelled(Mem0Input):
    user_id = ExternalId(**OPTIONAL, max_length=limits.NAME)
    agent_id = ExternalId(**OPTIONAL, max_length=limits.NAME)
    app_id = ExternalId(**OPTIONAL, max_length=limits.NAME)
    run_id = ExternalId(**OPTIONAL, max_length=limits.NAME)
    filters = serializers.JSONField(**OPTIONAL)


class Part(Input):
    """One part of a message's content. Only text parts are read."""

    type = Name()
    text = Text(default="", allow_blank=True)

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict):
            names = self.fields if data.get("type") in TEXT_PARTS else ["type"]
            data = {name: data[name] for name in names if name in data}
        return super().to_internal_value(data)


class Turn(Input):
    role = Choice([*MessageRole.values, *OTHER_ROLES])
    content = Many(child=Part())
    name = Name(**OPTIONAL)

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict):
            if data.get("content") is None and not NON_TEXT_FIELDS.isdisjoint(data):
                data = {**data, "content": []}
            data = {name: value for name, value in data.items() if name not in NON_TEXT_FIELDS}
            if isinstance(content := data.get("content"), str):
                data["content"] = [{"type": "text", "text": content}]
            elif isinstance(content, dict):
                data["content"] = [content]
        turn = super().to_internal_value(data)
        words = [part["text"] for part in turn["content"] if part["type"] in TEXT_PARTS]
        return turn | {
            "role": OTHER_ROLES.get(turn["role"], turn["role"]),
            "content": "\n".join(words),
            "has_media": len(words) < len(turn["content"]),
        }


class AddInput(Labelled):
    messages = Many(child=Turn(), most=limits.BATCH, allow_empty=False)
    metadata = serializers.DictField(default=dict)
    infer = serializers.BooleanField(default=True)
    timestamp = Timestamp(**OPTIONAL)
    expiration_date = Until(**OPTIONAL)
    custom_instructions = serializers.JSONField(**OPTIONAL)
    agent_custom_instructions = serializers.JSONField(**OPTIONAL)
    includes = serializers.JSONField(**OPTIONAL)
    excludes = serializers.JSONField(**OPTIONAL)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """`unused` lists the options that were accepted but had no effect."""
        for name in EXTRACTION_OPTIONS if attrs["infer"] else ():
            if attrs.get(name):
                refusal = (
                    "Teamlore cannot follow this, so nothing was stored. Leave it out, or choose "
                    "the memories yourself and add them with infer=False."
                )
                raise serializers.ValidationError({name: refusal})
        unused = []
        if attrs.get("agent_custom_instructions"):
            unused.append("agent_custom_instructions has no effect.")
        if any(turn["has_media"] for turn in attrs["messages"]):
            unused.append("Only text was kept: images and files are not read.")
        return attrs | {"unused": unused}


class Selection(Labelled):
    categories = Many(child=Name(), **OPTIONAL)
    metadata = serializers.DictField(**OPTIONAL)
    start_date = Moment(**OPTIONAL)
    end_date = Until(**OPTIONAL)
    show_expired = serializers.BooleanField(default=False)


class SearchInput(Selection):
    query = Text()
    top_k = serializers.IntegerField(min_value=1, max_value=limits.BATCH, default=10)
    threshold = serializers.FloatField(min_value=0, max_value=1, default=0.1)
    rerank = serializers.BooleanField(default=False)


class PageQuery(Mem0Input):
    page = serializers.IntegerField(min_value=1, max_value=10**6, default=1)
    page_size = serializers.IntegerField(min_value=1, max_value=limits.PAGE, default=100)


class UpdateInput(Mem0Input):
    text = Text(**OPTIONAL)
    metadata = serializers.DictField(**OPTIONAL)
    timestamp = Timestamp(**OPTIONAL)
    expiration_date = Until(**OPTIONAL, allow_null=True)
