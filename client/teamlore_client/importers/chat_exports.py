"""The data exports of ChatGPT and Claude.ai."""

import re
from collections.abc import Iterator
from typing import Any

from teamlore_client.importers.json_values import Values
from teamlore_client.importers.records import Counts, FileReport, Message, section, usable_id
from teamlore_client.transcripts import conversation_key, digest, text_of

_CITATION = re.compile(" ?\ue200[^\ue200\ue201]*\ue201")
_NAMED_ENTITY = re.compile('\ue200entity\ue202\\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')
_MARKS = re.compile("[\ue200-\ue206]")
_CLAUDE_ROLES = {"human": "user", "assistant": "assistant"}
# The start of the id that a first message has for its parent.
_CLAUDE_ROOT = "00000000-0000-"


def is_chatgpt(record: Any) -> bool:
    marks = ("current_node", "create_time", "conversation_id", "title")
    return isinstance(record, dict) and "mapping" in record and any(m in record for m in marks)


def read_chatgpt(
    values: Values, report: FileReport, scope: str, counts: Counts
) -> Iterator[Message]:
    for line, chat in values:
        if not section(chat, "mapping"):
            report.notice(line, "a conversation has no messages in this export")
            continue
        if chat.get("is_do_not_remember"):
            report.notice(line, "a conversation that is marked not to be remembered was left out")
            continue
        path = _live_path(chat)
        identity = chat.get("conversation_id") or chat.get("id") or path[:3]
        key = conversation_key("chatgpt", scope, identity)
        time = report.time(chat.get("create_time"), line)
        for node in path:
            message = section(chat["mapping"][node], "message")
            time = report.time(message.get("create_time"), line) or time
            if text := _visible_text(message):
                id = usable_id(message.get("id") or node) or digest(text)
                yield Message(key, id, message["author"]["role"], text, time, line)


def _live_path(chat: dict) -> list[str]:
    """The nodes from the first to the current one. The others are abandoned edits."""
    nodes = {id: node for id, node in chat["mapping"].items() if isinstance(node, dict)}
    id = str(chat.get("current_node"))
    if id not in nodes:
        parents = {str(node.get("parent")) for node in nodes.values()}
        # If the parents form a cycle, there is no leaf.
        leaves = [id for id in nodes if id not in parents and nodes[id].get("message")] or [*nodes]
        id = max(reversed(leaves), key=lambda leaf: _written_at(nodes[leaf]), default="")
    path: dict[str, None] = {}
    while id in nodes and id not in path:
        path[id] = None
        id = str(nodes[id].get("parent"))
    return list(reversed(path))


def _written_at(node: dict) -> float:
    time = section(node, "message").get("create_time")
    return time if isinstance(time, int | float) else 0


def _visible_text(message: dict) -> str:
    content, metadata = section(message, "content"), section(message, "metadata")
    if (
        section(message, "author").get("role") not in ("user", "assistant")
        or content.get("content_type", "text") not in ("text", "multimodal_text")
        or (message.get("recipient") or "all") != "all"
        or metadata.get("is_visually_hidden_from_conversation")
        or metadata.get("is_user_system_message")
    ):
        return ""
    parts = content.get("parts")
    words = [
        part
        for part in (parts if isinstance(parts, list) else [parts])
        if not isinstance(part, dict) or part.get("content_type") == "audio_transcription"
    ]
    text = _NAMED_ENTITY.sub(r"\1", text_of(words))
    return _MARKS.sub("", _CITATION.sub("", text)).strip()


def is_claude_ai(record: Any) -> bool:
    return isinstance(record, dict) and isinstance(record.get("chat_messages"), list)


def read_claude_ai(
    values: Values, report: FileReport, scope: str, counts: Counts
) -> Iterator[Message]:
    for line, chat in values:
        if not is_claude_ai(chat):
            report.notice(line, "a conversation has no messages in this export")
            continue
        key = conversation_key("claude-ai", scope, chat.get("uuid") or chat["chat_messages"][:1])
        time = report.time(chat.get("created_at"), line)
        for number, message in _live_branch(chat):
            sender = message.get("sender") if isinstance(message, dict) else None
            if not (role := _CLAUDE_ROLES.get(str(sender).strip().lower())):
                report.damage(line, f"the sender of message {number + 1} is not human or assistant")
                continue
            time = report.time(message.get("created_at"), line) or time
            # `text` also holds thinking and tool calls, so it is used only if there are no blocks.
            if text := text_of(message.get("content")) or _text_without_blocks(message):
                id = usable_id(message.get("uuid")) or digest(number, role, text)
                yield Message(key, id, role, text, time, line)


def _live_branch(chat: dict) -> list[tuple[int, Any]]:
    """The numbered messages that lead to the current one. The others are abandoned edits."""
    messages = [one if isinstance(one, dict) else {} for one in chat["chat_messages"]]
    numbers = {str(one["uuid"]): number for number, one in enumerate(messages) if one.get("uuid")}
    parents = [one.get("parent_message_uuid") for one in messages]
    # Older exports name no parents, or give every message the same placeholder.
    if not any(str(parent) in numbers for parent in parents):
        return list(enumerate(chat["chat_messages"]))
    newest = max(reversed(numbers.values()), key=lambda n: str(messages[n].get("created_at") or ""))
    number = numbers.get(str(chat.get("current_leaf_message_uuid")), newest)
    branch: dict[int, None] = {}
    while number >= 0 and number not in branch:
        branch[number] = None
        if str(parents[number]).startswith(_CLAUDE_ROOT):
            break
        # Where a parent is missing from the export, the message before stands in for it.
        number = numbers.get(str(parents[number]), number - 1)
    return [(number, chat["chat_messages"][number]) for number in reversed(branch)]


def _text_without_blocks(message: dict) -> str:
    blocks = message.get("content")
    has_other_blocks = isinstance(blocks, list) and any(
        isinstance(block, dict) and block.get("type") != "text" for block in blocks
    )
    return "" if has_other_blocks else text_of(message.get("text"))
