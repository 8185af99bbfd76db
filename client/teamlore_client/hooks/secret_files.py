"""Keeps what is written to a file of secrets, such as `.env`, from being sent to be checked."""

import re

from teamlore_client.hooks.scrubbing import MARK
from teamlore_client.hooks.tool_calls import ToolCall

_NAME = (
    r"(?:\.env(?:\.[\w.-]{1,40})?|[\w.-]{1,80}\.(?:env|pem|key|tfvars)"
    r"|\.(?:envrc|netrc|npmrc|pgpass|pypirc)"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)|\.?(?:secrets?|credentials)(?:\.(?:json|ya?ml|toml|txt))?)"
)
_PATCHED = rf"(?m)^(\*\*\* (?:Add|Update) File: (?:.*/)?{_NAME}\r?\n)(?:(?!\*\*\* ).*\n?)*+"
# `cat > FILE <<END` or `cat <<END > FILE`, and the lines that it writes.
_HEREDOC = (
    rf"""(?m)^((?=.{{0,500}}> ?["']?(?:[^\n>]{{0,200}}/)?{_NAME}["'\s])"""
    r""".{0,500}?<<-? ?["']?(\w++).*+\n)"""
    r"(?:(?!\t*\2$).*\n?)*+"
)


def input_without_secrets(call: ToolCall) -> object:
    """The file's name is still sent, since a rule may forbid touching it."""
    files = call.files_edited
    writes_one = len(files) == 1 and call.name not in ("apply_patch", "Delete")
    if writes_one and re.fullmatch(_NAME, files[0].name):
        return {"file_path": str(files[0]), "content": MARK}
    if isinstance(call.input, dict):
        return {name: _masked(value) for name, value in call.input.items()}
    return _masked(call.input)


def _masked(value: object) -> object:
    if isinstance(value, str) and "*** " in value:
        value = re.sub(_PATCHED, rf"\1+{MARK}\n", value)
    if isinstance(value, str) and "<<" in value:
        value = re.sub(_HEREDOC, rf"\1{MARK}\n", value)
    return value
