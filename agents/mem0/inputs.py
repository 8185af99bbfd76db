"""What Mem0's client sends."""

from datetime import UTC, datetime
from typing import Any

from rest_framework import serializers

from memory import limits
from memory.api.inputs import Choice, Input, Many, Moment, Name, Text, Until
from memory.api.routes.conversations import MessageId
from memory.models import MessageRole

OPTIONAL: dict[str, Any] = {"required": False}
# Options that steer Mem0's own models or name its own projects. They are taken, and do nothing.
IGNORED = frozenset(
    {"org_id", "project_id", "version", "output_format", "async_mode", "enable_graph", "fields"}
    | {"custom_instructions", "custom_categories", "includes", "excludes", "immutable", "source"}
    | {"keyword_search", "latest_only", "reference_date", "delete_linked", "structured_data_schema"}
)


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
    user_id = MessageId(**OPTIONAL, max_length=limits.NAME)
    agent_id = MessageId(**OPTIONAL, max_length=limits.NAME)
    app_id = MessageId(**OPTIONAL, max_length=limits.NAME)
    run_id = MessageId(**OPTIONAL, max_length=limits.NAME)
    filters = serializers.JSONField(**OPTIONAL)


class Turn(Input):
    role = Choice(MessageRole.values)
    content = Text(allow_blank=True)
    name = Name(**OPTIONAL)


class AddInput(Labelled):
    messages = Many(child=Turn(), most=limits.BATCH, allow_empty=False)
    metadata = serializers.DictField(default=dict)
    infer = serializers.BooleanField(default=True)
    timestamp = Timestamp(**OPTIONAL)
    expiration_date = Until(**OPTIONAL)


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
