"""The optional `version` of a change to a team, a link, a person or a scope."""

from memory.api.inputs import Input, Name


class VersionInput(Input):
    version = Name(
        required=False, help_text="The version that you read. Any other is refused with 409."
    )
