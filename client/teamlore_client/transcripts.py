"""What the importers and the hooks share, so that both give a conversation the same key."""

import hashlib
import json
import re

from teamlore_client.text import clean

CONTEXT_TAG = "teamlore-context"
# Longer messages are sent in parts, well inside the server's limits.
LONGEST_MESSAGE = 1_000_000
BATCH_MESSAGES = 200
BATCH_CHARACTERS = 300_000

# Claude Code and the editors around it add these to a person's words.
_ADDED_BLOCKS = (
    f"{CONTEXT_TAG}|system-reminder|ide_[a-z_]+|task-notification|teammate-message"
    "|user-prompt-submit-hook|session-start-hook"
)
_MACHINE_PROMPTS = ("system", "loop_wakeup", "schedule_wakeup", "poll_event")
# A user line that starts like this is a command's record or a notice, not something said.
_NOT_SAID = (
    "<command-",
    "<local-command-",
    "<bash-",
    "[Request interrupted by user",
    "Caveat: The messages below were generated",
    "This session is being continued from a previous conversation",
)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def conversation_key(source: str, scope: str, identity: object) -> str:
    """A key never changes scope on the server, so one chat in two projects needs two keys."""
    return f"{source}-{digest(scope, identity)}"


def text_of(content: object, types: tuple[str, ...] = ("text",)) -> str:
    """The words in a message's content: a string, or a list of strings and typed blocks."""
    pieces = []
    for block in content if isinstance(content, list) else [content]:
        if isinstance(block, dict) and block.get("type", types[0]) in types:
            block = block.get("text")
        if isinstance(block, str) and (piece := clean(block).strip()):
            pieces.append(piece)
    return "\n\n".join(pieces)


def without_blocks(text: str, tags: str) -> str:
    """Text less the elements whose name matches `tags`. One that never closes runs to the end."""
    if "<" not in text:
        return text
    # A name that is merely mentioned in a sentence starts no line and never closes.
    kept = []
    position = 0
    unclosed: set[str] = set()
    opening = re.compile(rf"<({tags})(?:\s[^<>]*)?>")
    while found := opening.search(text, position):
        closing = f"</{found[1]}>"
        # Each search in vain reads all the rest.
        is_in_vain = closing in unclosed or len(unclosed) > 100
        end = -1 if is_in_vain else text.find(closing, found.end())
        if end >= 0:
            kept.append(text[position : found.start()])
            position = end + len(closing)
        elif found.start() == 0 or text[found.start() - 1] == "\n":
            return "".join([*kept, text[position : found.start()]]).strip()
        else:
            unclosed.add(closing)
            kept.append(text[position : found.end()])
            position = found.end()
    return "".join([*kept, text[position:]]).strip()


def typed_in_claude_code(text: str) -> str:
    """The part of a user line that a person typed."""
    text = without_blocks(text, _ADDED_BLOCKS)
    return "" if text.startswith(_NOT_SAID) else text


def claude_code_message(line: object) -> dict | None:
    """The message on a Claude Code transcript line, if a person or the main agent said it."""
    if not isinstance(line, dict) or any(
        line.get(flag)
        for flag in ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage")
    ):
        return None
    role, content, details = _speaker(line)
    origin = details.get("origin")
    if isinstance(origin, dict) and origin.get("kind") != "human":
        return None
    if line.get("promptSource") in _MACHINE_PROMPTS:
        return None
    text = text_of(content)
    if role == "user":
        text = typed_in_claude_code(text)
    if not role or not text:
        return None
    time = line.get("timestamp")
    id = str(line.get("uuid") or digest(role, time, text))
    return {"id": id, "role": role, "content": text, "at": time}


def claude_code_key(scope: str, first_message: dict) -> str:
    """Resuming copies a conversation to a new session and file, so its opening is what names it."""
    is_uuid = len(first_message["id"]) == 36
    return conversation_key("claude-code", scope, first_message["id"] if is_uuid else first_message)


def _speaker(line: dict) -> tuple[str, object, dict]:
    kind, message, attachment = line.get("type"), line.get("message"), line.get("attachment")
    if kind == "attachment" and isinstance(attachment, dict):
        # What a person types while the agent works is queued, and is recorded only here.
        queued = attachment.get("type") == "queued_command" and not attachment.get("isMeta")
        if queued and attachment.get("commandMode", "prompt") == "prompt":
            return "user", attachment.get("prompt"), attachment
    if kind not in ("user", "assistant") or not isinstance(message, dict):
        return "", None, line
    content = message.get("content")
    if message.get("model") == "<synthetic>" or _holds_tool_result(content):
        return "", None, line
    return kind, content, line


def _holds_tool_result(content: object) -> bool:
    return isinstance(content, list) and any(
        isinstance(block, dict) and block.get("type") == "tool_result" for block in content
    )


def in_parts(message: dict) -> list[dict]:
    """A message as the server takes it: without empty fields, and cut up if it is very long."""
    message = {name: value for name, value in message.items() if value is not None}
    text = message["content"]
    parts: list[dict] = []
    start = 0
    while start < len(text):
        end = start + LONGEST_MESSAGE
        if end < len(text):
            end = text.rfind(" ", end - 1000, end) + 1 or end
        id = f"{message['id']}.{len(parts) + 1}" if parts else message["id"]
        parts.append({**message, "id": id, "content": text[start:end]})
        start = end
    return parts
