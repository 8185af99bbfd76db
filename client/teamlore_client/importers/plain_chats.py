"""Messages with a role and a content, as model APIs take them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby, islice
from typing import Any

from teamlore_client.importers.json_values import Values
from teamlore_client.importers.records import Counts, FileReport, Message, usable_id
from teamlore_client.text import one_line
from teamlore_client.transcripts import as_object, conversation_key, digest, text_of

_ROLES = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "bot": "assistant",
    "system": "system",
    "developer": "system",
    "tool": "tool",
    "function": "tool",
}
_TIME_FIELDS = ("at", "timestamp", "created_at", "time", "date")
_CONVERSATION_FIELDS = ("conversation", "conversation_id", "session_id", "thread_id")
_TEXT_BLOCKS = ("text", "input_text", "output_text")
_DISTINCTIVE_LENGTH = 24


def is_plain(record: Any) -> bool:
    return _is_message(record) or any(map(_is_message, (_messages_in(record) or [])[:20]))


def read_plain(values: Values, report: FileReport, scope: str, counts: Counts) -> Iterator[Message]:
    for (name, _), rows in groupby(_rows(values), key=lambda row: row[0]):
        parsed = (_message(record, report, line) for _, line, record in rows)
        messages = (message for message in parsed if message)
        opening = [] if name else _opening(messages)
        identity = name or [(m.id, m.role, m.content, m.at) for m in opening]
        key = conversation_key("chat", scope, identity)
        for message in chain(opening, messages):
            id = message.id
            if not id:
                # Include the repeat count, so that a second "yes" gets its own stable id.
                said = (message.role, message.content, message.at)
                id = digest(said, counts.add(report.file, key, said))
            yield replace(message, conversation=key, id=id)


def _is_message(record: Any) -> bool:
    return isinstance(record, dict) and {"role", "content"} <= {name.lower() for name in record}


def _messages_in(record: Any) -> list | None:
    messages = record.get("messages") if isinstance(record, dict) else record
    return messages if isinstance(messages, list) else None


def _rows(values: Values) -> Iterator[tuple[tuple[str | None, int], int, Any]]:
    """Yield ((conversation name, record number), line, message) for each message."""
    current = None
    for number, (line, record) in enumerate(values, start=1):
        messages = _messages_in(record)
        if messages is None:
            yield (usable_id(_first(record, _CONVERSATION_FIELDS)) or current, 0), line, record
            continue
        name = usable_id(_first(record, (*_CONVERSATION_FIELDS, "id")))
        # A very large conversation is streamed as an empty one, followed by its messages.
        current = None if messages else name
        for message in messages:
            yield (name, number), line, message


def _opening(messages: Iterator[Message]) -> list[Message]:
    """Take enough opening messages to identify a chat that has no id, even after it grows."""
    opening = []
    spoken = 0
    for message in islice(messages, 20):
        opening.append(message)
        if message.role != "system":
            spoken += 1
            if spoken == 2 or message.at or len(message.content) >= _DISTINCTIVE_LENGTH:
                break
    return opening


def _message(record: Any, report: FileReport, line: int) -> Message | None:
    fields = {n.lower(): value for n, value in record.items()} if isinstance(record, dict) else {}
    role = _ROLES.get(str(fields.get("role")).strip().lower())
    if not role:
        found = one_line(repr(fields["role"]), 40) if "role" in fields else "missing"
        report.damage(line, f"a message's role is {found}, not user, assistant, system or tool")
        return None
    if "content" not in fields and not {"tool_calls", "function_call"} & fields.keys():
        report.damage(line, "a message has no content")
        return None
    content = fields.get("content")
    # Anthropic's format puts tool results in user messages, so take only the text blocks.
    text = text_of(str(content) if type(content) in (int, float) else content, _TEXT_BLOCKS)
    if not text:
        return None
    time = report.time(_first(fields, _TIME_FIELDS), line)
    name = one_line(fields["name"], 100) if isinstance(fields.get("name"), str) else None
    return Message("", usable_id(fields.get("id")) or "", role, text, time, line, name or None)


def _first(record: Any, names: Iterable[str]) -> Any:
    fields = as_object(record)
    return next((fields[name] for name in names if fields.get(name) is not None), None)
