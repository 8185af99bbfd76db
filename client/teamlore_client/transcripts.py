"""Message and key helpers that the importers and the hooks share."""

import hashlib
import json
import re

from teamlore_client.text import clean, without_private

CONTEXT_TAG = "teamlore-context"
# Longer messages are sent in parts, well inside the server's limits.
MAX_MESSAGE_LENGTH = 1_000_000
BATCH_MESSAGES = 200
BATCH_CHARACTERS = 300_000
_MAX_PASTE_TAG_LENGTH = 80

# Claude Code and the editors around it add these to a person's words.
_ADDED_BLOCKS = (
    f"{CONTEXT_TAG}|system-reminder|ide_[a-z_]+|task-notification|teammate-message"
    "|user-prompt-submit-hook|session-start-hook"
)
# These follow the notice of a background task, outside its tags.
_TASK_NOTICE_LINES = (
    r"(?m)^(?:Full transcript available at:.*|Read the output file\b.*?(?:[.!?](?=\s)|$))"
)
# Claude Code's own commands, whose arguments are settings rather than words.
_SETTING_COMMANDS = (
    "add-dir|agents|color|config|context|copy|effort|exit|export|fast|ide|login|mcp|model"
    "|output-style|permissions|plugins?|rename|resume|sandbox|theme|usage"
)
# Claude Code generates the user lines that start like this.
_GENERATED_PREFIXES = (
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
    """The key includes the scope, because the server ties each key to one scope."""
    return f"{source}-{digest(scope, identity)}"


def as_object(value: object) -> dict:
    """Return a JSON value if it is an object, and otherwise an empty one."""
    return value if isinstance(value, dict) else {}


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
    """Remove the elements whose name matches `tags`. An unclosed one runs to the end."""
    if "<" not in text:
        return text
    # An unclosed tag in the middle of a line is only a mention, and is kept.
    kept = []
    position = 0
    unclosed: set[str] = set()
    opening = re.compile(rf"<({tags})(?:\s[^<>]*)?>")
    while found := opening.search(text, position):
        closing = f"</{found[1]}>"
        # A failed search scans the rest of the text, so do not repeat it.
        is_known_unclosed = closing in unclosed or len(unclosed) > 100
        end = -1 if is_known_unclosed else text.find(closing, found.end())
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


def typed_in_claude_code(text: str, *, private_mark: str = "") -> str:
    """Return the part of a user line that a person typed, without private text."""
    text = without_blocks(text, _ADDED_BLOCKS)
    if text.startswith("<command-"):
        text = _slash_command(text)
    if "Full transcript" in text or "Read the output" in text:
        text = re.sub(_TASK_NOTICE_LINES, "", text).strip()
    return (
        ""
        if text.startswith(_GENERATED_PREFIXES)
        else without_private(_escape_nested_pastes(text), private_mark)
    )


def _escape_nested_pastes(text: str) -> str:
    """Escape paste tags inside a paste, which ends only at the closing tag with its own id."""
    if "<pasted_content" not in text:
        return text
    kept = []
    position = 0
    pattern = re.compile(r"<pasted_content [^<>]{0,60}>")
    while opening := pattern.search(text, position):
        end = text.find(f"</{opening[0][1:]}", opening.end())
        if end < 0:
            break
        inside = re.sub(r"(?i)<(?=/?pasted_content)", "‹", text[opening.end() : end])
        kept += [text[position : opening.end()], inside]
        position = end
    return "".join([*kept, text[position:]])


def _slash_command(record: str) -> str:
    """Return the slash command as typed, or "" if it has no arguments or changes a setting."""
    name = record.partition("<command-name>")[2].partition("<")[0].strip().removeprefix("/")
    words = record.partition("<command-args>")[2].rpartition("</command-args>")[0].strip()
    return f"/{name} {words}" if words and not re.fullmatch(_SETTING_COMMANDS, name) else ""


def local_time(time: str | None) -> str | None:
    """Agents log in UTC, but "today" and "on Friday" are meant in this machine's zone."""
    from datetime import datetime

    try:
        return datetime.fromisoformat(time or "").astimezone().isoformat()
    except (TypeError, ValueError, OverflowError, OSError):
        return time


def split_message(message: dict) -> list[dict]:
    """Remove private text and empty fields, and split a very long message into parts."""
    message = {name: value for name, value in message.items() if value is not None}
    text = without_private(message["content"])
    parts: list[dict] = []
    start = 0
    paste = ""
    while start < len(text):
        end = start + MAX_MESSAGE_LENGTH - 2 * _MAX_PASTE_TAG_LENGTH
        if end < len(text):
            end = text.rfind(" ", end - 1000, end) + 1 or end
            # Do not split inside a paste tag.
            end = max(text.rfind("<", end - _MAX_PASTE_TAG_LENGTH, end), 0) or end
        id = f"{message['id']}.{len(parts) + 1}" if parts else message["id"]
        content = paste + text[start:end]
        # Each part is parsed alone, so close an open paste here and reopen it in the next part.
        if paste := _open_paste(content) if end < len(text) else "":
            content += f"</{paste[1:]}"
        parts.append({**message, "id": id, "content": content})
        start = end
    return parts


def _open_paste(text: str) -> str:
    """Return the opening tag of a paste that is still open at the end of the text."""
    opening = ""
    for tag in re.findall(r"</?pasted_content(?: [^<>]{0,60})?>", text):
        if not opening and tag[1] != "/":
            opening = tag
        elif tag in (f"</{opening[1:]}", "</pasted_content>"):
            opening = ""
    return opening
