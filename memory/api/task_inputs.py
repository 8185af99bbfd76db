"""What REST and MCP take when they list, claim and finish tasks."""

from rest_framework import serializers

from lorecore import limits
from memory.api.inputs import Input, Labels, Name, OneOrMany, Text
from memory.api.memory_inputs import SeenInput
from memory.write.claims import DEFAULT_SECONDS


class TaskFilterInput(Input):
    scope = OneOrMany(child=Name(), required=False)
    claimed = serializers.BooleanField(required=False, help_text="False for only the free ones.")
    topic = Name(required=False)
    tag = Name(required=False)
    labels = Labels(required=False, help_text="A JSON object: only tasks with all these labels.")


class ClaimInput(Input):
    seconds = serializers.IntegerField(
        min_value=1,
        max_value=limits.CLAIM_SECONDS,
        default=DEFAULT_SECONDS,
        help_text=f"How long to hold it from now. By default, {DEFAULT_SECONDS}.",
    )


class HolderInput(Input):
    claim = Name(required=False, help_text="Your claim's id.")


class ReleaseInput(HolderInput):
    note = Text(required=False, allow_blank=True, help_text="For whoever takes the task next.")


class RenewInput(ClaimInput, ReleaseInput):
    pass


class ResolveInput(SeenInput, HolderInput):
    result = Text(required=False, allow_blank=True, help_text="What came of the task.")
