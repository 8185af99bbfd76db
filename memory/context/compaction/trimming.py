"""The steps before the summary. Each edits one message in place, and marks what it removed."""

import json
import re
from typing import Any

from memory.context import tokens
from memory.context.compaction.excerpts import (
    ORDERS,
    SUMMARY_OPENING,
    served_rules,
)
from memory.context.compaction.messages import ATTACHMENTS, REASONING, ChatMessage, Slot
from memory.context.render import CLOSING, OPENING, RULES_HEADING
from memory.text.served import SERVED_CONTEXT

# In characters. Removing anything shorter saves too little.
LONG_TEXT = 1_000
STALE_OUTPUT = 200
OUTPUT_KEPT = 80
CUT_MARK = "\n[… shortened …]\n"

_ENCODED = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{400,}+={0,2}")
_FENCED = re.compile(r"^(```++|~~~++)([^\n]*)\n(.*?)(?:^\1|\Z)", re.DOTALL | re.MULTILINE)


def drop_old_context(message: ChatMessage, *, newest: str) -> None:
    """Remove older context blocks, keeping any of their rules that the newest lacks."""

    def rest_of(block: re.Match[str]) -> str:
        if block[0].startswith(SUMMARY_OPENING) or not block[0].endswith(CLOSING):
            return block[0]
        rules = "".join(line for line in served_rules(block[0]) if line not in newest)
        return f"{OPENING}{RULES_HEADING}{rules}{CLOSING}" if rules else "[older context removed]"

    for slot in message.spoken():
        slot.put(SERVED_CONTEXT.sub(rest_of, slot.text))


def drop_artifacts(message: ChatMessage) -> None:
    drop_attachments(message)
    for slot in [*message.spoken(), *message.tool_outputs()]:
        slot.put(_ENCODED.sub("[encoded data removed]", slot.text))
    for slot in message.spoken():
        slot.put(_FENCED.sub(_without_listing, slot.text))
    shorten_tool_inputs(message)


def drop_attachments(message: ChatMessage) -> None:
    for parts in message.part_lists():
        for index, part in enumerate(parts):
            if part["type"] in ATTACHMENTS:
                # The Responses API has its own name for a text part.
                is_response = part["type"] in ("input_image", "input_file")
                type = "input_text" if is_response else "text"
                parts[index] = {"type": type, "text": f"[{part['type']} removed]"}


def shorten_tool_inputs(message: ChatMessage) -> None:
    """They stay valid JSON, with the same keys."""
    for holder, key in message.tool_inputs():
        given = holder[key]
        if not isinstance(given, str):
            holder[key] = _shortened(given)
        elif len(given) > LONG_TEXT:
            try:
                holder[key] = json.dumps(_shortened(json.loads(given)), ensure_ascii=False)
            except (ValueError, RecursionError):
                holder[key] = "{}"


def clear_tool_output(message: ChatMessage) -> None:
    for slot in message.tool_outputs():
        if len(slot.text) > STALE_OUTPUT:
            slot.put(f"{slot.text[:OUTPUT_KEPT]}… [stale tool output removed]")


def drop_reasoning(message: ChatMessage) -> None:
    for parts in message.part_lists()[:1]:
        parts[:] = [part for part in parts if part["type"] not in REASONING] or parts


def shorten(slot: Slot, most: int) -> None:
    """Cut the middle, since a request or a verdict often comes last."""
    half = max(most - tokens.count(CUT_MARK), 0) // 2
    slot.put(tokens.cut(slot.text, half) + CUT_MARK + tokens.cut_start(slot.text, half))


def _without_listing(block: re.Match[str]) -> str:
    fence, language, body = block.groups()
    if len(body) < LONG_TEXT:
        return block[0]
    lines = body.splitlines()
    orders = [line for line in lines if ORDERS.search(line)]
    note = f"[{len(lines) - len(orders)} lines removed]"
    return "\n".join([fence + language, *orders, note, fence])


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item) for item in value[:20]]
    if isinstance(value, str) and len(value) > LONG_TEXT:
        return f"{value[:OUTPUT_KEPT]}… [removed]"
    return value
