"""The cheap steps. Each edits one message in place, and leaves a note of what it took."""

import json
import re
from typing import Any

from memory.context import tokens
from memory.context.compaction.keeping import (
    ORDERS,
    RULES_HEADING,
    SUMMARY_OPENING,
    served_rules,
)
from memory.context.compaction.shapes import ATTACHMENTS, REASONING, Message, Slot
from memory.context.writing import CLOSING, OPENING
from memory.text.served import SERVED_CONTEXT

# In characters. Anything smaller is not worth a note.
HEAVY = 1_000
STALE_OUTPUT = 200
OUTPUT_KEPT = 80
CUT_MARK = "\n[… shortened …]\n"

_ENCODED = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{400,}+={0,2}")
_FENCED = re.compile(r"^(```++|~~~++)([^\n]*)\n(.*?)(?:^\1|\Z)", re.DOTALL | re.MULTILINE)


def drop_old_context(message: Message, *, newest: str) -> None:
    """A newer block stands for the older ones, but for any rule that it lacks."""

    def rest_of(block: re.Match[str]) -> str:
        if block[0].startswith(SUMMARY_OPENING) or not block[0].endswith(CLOSING):
            return block[0]
        rules = "".join(line for line in served_rules(block[0]) if line not in newest)
        return f"{OPENING}{RULES_HEADING}{rules}{CLOSING}" if rules else "[older context removed]"

    for slot in message.spoken():
        slot.put(SERVED_CONTEXT.sub(rest_of, slot.text))


def drop_artifacts(message: Message) -> None:
    drop_attachments(message)
    for slot in [*message.spoken(), *message.tool_outputs()]:
        slot.put(_ENCODED.sub("[encoded data removed]", slot.text))
    for slot in message.spoken():
        slot.put(_FENCED.sub(_without_listing, slot.text))
    shorten_tool_inputs(message)


def drop_attachments(message: Message) -> None:
    for parts in message.part_lists():
        for place, part in enumerate(parts):
            if part["type"] in ATTACHMENTS:
                # The Responses API has its own name for a text part.
                is_response = part["type"] in ("input_image", "input_file")
                type = "input_text" if is_response else "text"
                parts[place] = {"type": type, "text": f"[{part['type']} removed]"}


def shorten_tool_inputs(message: Message) -> None:
    """They stay valid JSON, with the same keys."""
    for holder, key in message.tool_inputs():
        given = holder[key]
        if not isinstance(given, str):
            holder[key] = _light(given)
        elif len(given) > HEAVY:
            try:
                holder[key] = json.dumps(_light(json.loads(given)), ensure_ascii=False)
            except (ValueError, RecursionError):
                holder[key] = "{}"


def clear_tool_output(message: Message) -> None:
    for slot in message.tool_outputs():
        if len(slot.text) > STALE_OUTPUT:
            slot.put(f"{slot.text[:OUTPUT_KEPT]}… [stale tool output removed]")


def drop_reasoning(message: Message) -> None:
    for parts in message.part_lists()[:1]:
        parts[:] = [part for part in parts if part["type"] not in REASONING] or parts


def shorten(slot: Slot, most: int) -> None:
    """Both ends stay: a request or a verdict is often last."""
    half = max(most - tokens.count(CUT_MARK), 0) // 2
    slot.put(tokens.cut(slot.text, half) + CUT_MARK + tokens.cut_start(slot.text, half))


def _without_listing(block: re.Match[str]) -> str:
    fence, language, body = block.groups()
    if len(body) < HEAVY:
        return block[0]
    lines = body.splitlines()
    orders = [line for line in lines if ORDERS.search(line)]
    note = f"[{len(lines) - len(orders)} lines removed]"
    return "\n".join([fence + language, *orders, note, fence])


def _light(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _light(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_light(item) for item in value[:20]]
    if isinstance(value, str) and len(value) > HEAVY:
        return f"{value[:OUTPUT_KEPT]}… [removed]"
    return value
