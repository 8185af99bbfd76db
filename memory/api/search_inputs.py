"""The requests of recall, ask, check and context, as REST and MCP both take them."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.exceptions import ValidationError

from lorecore import limits
from memory.api.inputs import (
    Choice,
    Input,
    Labels,
    Many,
    Moment,
    Name,
    SubjectId,
    Text,
    Until,
    ZonedInput,
)
from memory.context.request import (
    FULL_LOG,
    LARGEST_BUDGET,
    MOST_CALLER_LANES,
    CallerLane,
    WindowUsage,
)
from memory.kinds import Kind
from memory.models.files import TOOLS
from memory.search.filters import SOURCES
from memory.search.service import DEFAULT_LIMIT

MOST_SCOPES = 1000
TOOL_CALL_SCHEMA = {
    "type": "object",
    "properties": {"tool": {"type": "string"}, "input": {}},
    "required": ["tool"],
    "additionalProperties": False,
}
ACTION_SCHEMA = {"anyOf": [{"type": "string"}, TOOL_CALL_SCHEMA]}
TOOL_HELP = "Your coding tool. Leaves out the instruction files that it loads by itself."


class Files(Many):
    def __init__(self, **options: Any) -> None:
        super().__init__(child=Text(), most=limits.FILES, required=False, **options)


class RepositoryName(Text):
    def __init__(self) -> None:
        super().__init__(
            required=False,
            max_length=limits.PATH,
            help_text="Where `tool` works, as in `provenance.files`. Only its files are left out.",
        )


class RecallInput(ZonedInput):
    query = Text(help_text="A question, a topic, or an exact name such as a ticket or a path.")
    scopes = Many(child=Name(), most=MOST_SCOPES, required=False)
    subject = SubjectId()
    sources = Many(child=Choice(choices=SOURCES), required=False)
    kinds = Many(child=Choice(choices=Kind.values), required=False)
    labels = Labels(required=False, help_text="Only memories that have all these labels.")
    limit = serializers.IntegerField(min_value=1, max_value=limits.PAGE, default=DEFAULT_LIMIT)
    since = Moment(required=False)
    until = Until(required=False)
    as_of = Until(required=False, help_text="Give what was true at this time.")
    archived = serializers.BooleanField(default=False, help_text="Also search what has faded.")
    effort = Choice(choices=["fast", "best"], default="fast")
    fusion = Choice(choices=["score", "rank"], default="score")
    hints = serializers.BooleanField(
        default=False,
        help_text="The query is a person's prompt. Give only what clearly bears on it: "
        "three results at most, and most often none.",
    )
    conversation = Text(
        required=False,
        max_length=limits.CONVERSATION_KEY,
        help_text="With `hints`, leave out what was captured from this conversation.",
    )
    tool = Choice(choices=TOOLS, required=False, help_text=TOOL_HELP)
    repository = RepositoryName()


class AskInput(ZonedInput):
    question = Text(help_text="In your own words.")
    scopes = Many(child=Name(), most=MOST_SCOPES, required=False)
    subject = SubjectId()
    prose = serializers.BooleanField(default=True, help_text="False calls no language model.")


class ToolCall(Input):
    tool = Name()
    input = serializers.JSONField(required=False)


@extend_schema_field(ACTION_SCHEMA)
class ActionField(serializers.Field):
    # Not every model's function calling takes a union, so MCP offers the string alone.
    json_schema = {"type": "string", "description": "A plan, a sentence or a shell command."}

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, str):
            return data
        if not isinstance(data, dict):
            raise ValidationError("Expected a string, or an object with `tool` and `input`.")
        return ToolCall().run_validation(data)


class CheckInput(Input):
    action = ActionField(help_text="A plan, a sentence, a shell command, or {tool, input}.")
    files = Files(help_text="The files that it touches, from the repository's root.")
    root = Text(  # type: ignore[assignment]
        required=False, max_length=limits.FILE_PATH, help_text="The repository's path."
    )
    cwd = Text(required=False, max_length=limits.FILE_PATH, help_text="Where a command runs.")
    scopes = Many(child=Name(), most=MOST_SCOPES, required=False)
    subject = SubjectId()


class WindowInput(Input):
    used = serializers.IntegerField(min_value=0)
    size = serializers.IntegerField(min_value=1, max_value=10**12)

    def validate(self, attrs: dict[str, Any]) -> Any:
        return WindowUsage(**attrs)


class LaneInput(Input):
    name = Name()
    text = Text(allow_blank=True)

    def validate(self, attrs: dict[str, Any]) -> Any:
        return CallerLane(**attrs)


class ContextInput(ZonedInput):
    scope = Name(required=False)
    subject = SubjectId()
    task = Text(required=False, allow_blank=True, help_text="What you are about to do.")
    budget = serializers.IntegerField(
        required=False,
        max_value=LARGEST_BUDGET,
        help_text="The most tokens. By default 2,000, or the tier's own size.",
    )
    reserve = serializers.IntegerField(
        required=False, min_value=0, help_text="Tokens of the budget to leave free."
    )
    tier = serializers.IntegerField(
        required=False,
        min_value=0,
        max_value=FULL_LOG,
        help_text="To recover lost context. 0: state. 1: also recent messages. "
        "2: also the daily recap. 3: the full log.",
    )
    topic = Name(
        required=False, allow_blank=True, help_text="Load this topic, and leave out the others."
    )
    conversation = Text(
        required=False,
        allow_blank=True,
        max_length=limits.CONVERSATION_KEY,
        help_text="The key or id of the conversation to take up.",
    )
    tool = Choice(choices=TOOLS, required=False, help_text=TOOL_HELP)
    repository = RepositoryName()
    files = Files(help_text="The files that the task touches. Rules for others are left out.")
    window = WindowInput(required=False, help_text="How full your context window is, in tokens.")
    lanes = Many(
        child=LaneInput(),
        most=MOST_CALLER_LANES,
        required=False,
        help_text="Your own material, to be budgeted with the rest.",
    )
