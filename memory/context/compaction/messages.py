"""One view of OpenAI's and Anthropic's messages, through which they are measured and edited."""

import copy
import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from lorecore.errors import Invalid
from memory.context import tokens

ROLES = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}
# Items of OpenAI's Responses API that have no role.
ITEM_ROLES = {
    "function_call": "assistant",
    "reasoning": "assistant",
    "function_call_output": "tool",
}
TEXTS = ("text", "input_text", "output_text")
IMAGES = ("image", "image_url", "input_image")
ATTACHMENTS = (*IMAGES, "document", "file", "input_file", "input_audio", "audio")
REASONING = ("thinking", "redacted_thinking")
# The tokens that a chat template adds to each message.
FRAME_TOKENS = 4
# A picture is charged by its pixels, which are not known here. Its encoded size is used.
IMAGE_TOKENS = (1_600, 5_000)
CHARACTERS_AN_ATTACHED_TOKEN = 32

Json = dict[str, Any]


class Slot(NamedTuple):
    """A string in a message, which can be read and replaced."""

    holder: Json
    key: str

    @property
    def text(self) -> str:
        return self.holder[self.key]

    def put(self, text: str) -> None:
        self.holder[self.key] = text


class ChatMessage:
    def __init__(self, raw: Any, index: int = 0) -> None:
        self._where = f"messages[{index}]"
        self._require(isinstance(raw, dict), "", "expected an object")
        self.raw: Json = copy.deepcopy(raw)
        self.role = self._role()
        self._check_content(self.raw, "")
        self.calls = list(self._calls())
        self.answers = list(self._answers())
        self.size = 0
        self.measure()

    def measure(self) -> None:
        self.size = FRAME_TOKENS + size_of(self.raw)

    def spoken(self) -> list[Slot]:
        """What its sender said, which is not what a tool returned."""
        return [] if self.role == "tool" else _texts(self.raw)

    def tool_outputs(self) -> list[Slot]:
        if self.role == "tool":
            return _texts(self.raw) + _texts(self.raw, "output")
        return [slot for part in self._parts("tool_result") for slot in _texts(part)]

    def tool_inputs(self) -> list[Slot]:
        """Anthropic's are objects, and OpenAI's are JSON in a string."""
        holders = [call.get("function") for call in self.raw.get("tool_calls") or ()]
        holders += [self.raw.get("function_call"), self.raw]
        slots = [Slot(one, "arguments") for one in holders if isinstance(one, dict)]
        slots += [Slot(part, "input") for part in self._parts("tool_use")]
        return [slot for slot in slots if slot.key in slot.holder]

    def part_lists(self) -> list[list[Json]]:
        """Its content, and that of each tool result in it, where these are lists."""
        holders = [self.raw, *self._parts("tool_result")]
        return [one["content"] for one in holders if isinstance(one.get("content"), list)]

    def _parts(self, type: str) -> list[Json]:
        content = self.raw.get("content")
        parts = content if isinstance(content, list) else []
        return [part for part in parts if part["type"] == type]

    def _role(self) -> str:
        role, type = self.raw.get("role"), self.raw.get("type")
        if role is None and isinstance(type, str) and type in ITEM_ROLES:
            return ITEM_ROLES[type]
        is_known = isinstance(role, str) and role in ROLES
        self._require(is_known, ".role", f"choose one of {', '.join(ROLES)}")
        acts = any(self.raw.get(name) for name in ("tool_calls", "function_call", "refusal"))
        self._require(acts or self.raw.get("content") is not None, ".content", "this is missing")
        return ROLES[str(role)]

    def _check_content(self, holder: Json, path: str) -> None:
        content = holder.get("content")
        is_known = content is None or isinstance(content, str | list)
        self._require(is_known, f"{path}.content", "expected a string or a list of parts")
        for index, part in enumerate(content if isinstance(content, list) else ()):
            within = f"{path}.content[{index}]"
            has_type = isinstance(part, dict) and isinstance(part.get("type"), str)
            self._require(has_type, within, "expected an object with a type")
            if part["type"] in TEXTS:
                self._string(part, "text", within)
            elif part["type"] == "tool_result":
                self._check_content(part, within)

    def _calls(self) -> Iterator[str]:
        calls = self.raw.get("tool_calls") or []
        is_list = isinstance(calls, list) and all(isinstance(call, dict) for call in calls)
        self._require(is_list, ".tool_calls", "expected a list of objects")
        yield from (self._string(call, "id", ".tool_calls") for call in calls)
        yield from (self._string(part, "id", ".content") for part in self._parts("tool_use"))
        if self.raw.get("type") == "function_call":
            yield self._string(self.raw, "call_id")
        if isinstance(self.raw.get("function_call"), dict):
            yield self._string(self.raw["function_call"], "name", ".function_call")

    def _answers(self) -> Iterator[str]:
        for part in self._parts("tool_result"):
            yield self._string(part, "tool_use_id", ".content")
        if self.role == "tool":
            keys = {"tool": "tool_call_id", "function": "name"}
            yield self._string(self.raw, keys.get(self.raw.get("role", ""), "call_id"))

    def _string(self, holder: Json, key: str, path: str = "") -> str:
        self._require(isinstance(holder.get(key), str), f"{path}.{key}", "expected a string")
        return holder[key]

    def _require(self, holds: bool, path: str, problem: str) -> None:
        if not holds:
            raise Invalid(f"{self._where}{path}: {problem}.")


# Messages that stay or go together: a tool call, and everything up to its result.
Exchange = list[ChatMessage]


def size_of(value: Any) -> int:
    if isinstance(value, str):
        return tokens.count(value)
    if isinstance(value, list):
        return sum(map(size_of, value))
    if not isinstance(value, dict):
        return 0 if value is None else 1
    if value.get("type") in ATTACHMENTS:
        return _attachment_size(value)
    return sum(
        tokens.count(json.dumps(item, ensure_ascii=False)) if key == "input" else size_of(item)
        for key, item in value.items()
        if key not in ("role", "type")
    )


def exchanges(messages: Sequence[ChatMessage]) -> list[Exchange]:
    ends = list(range(len(messages)))
    called_at: dict[str, int] = {}
    for index, message in enumerate(messages):
        for call in message.answers:
            if call not in called_at:
                raise Invalid(f"messages[{index}]: this result answers no earlier tool call.")
            ends[called_at[call]] = index
        called_at |= dict.fromkeys(message.calls, index)
        if message.raw.get("type") == "reasoning":
            ends[index] = index + 1
    groups: list[Exchange] = []
    group_end = -1
    for index, message in enumerate(messages):
        if index > group_end:
            groups.append([])
        groups[-1].append(message)
        group_end = max(group_end, ends[index])
    return groups


def _texts(holder: Json, key: str = "content") -> list[Slot]:
    content = holder.get(key)
    if isinstance(content, str):
        return [Slot(holder, key)]
    parts = content if isinstance(content, list) and key == "content" else []
    return [Slot(part, "text") for part in parts if part["type"] in TEXTS]


def _attachment_size(part: Json) -> int:
    source = part.get("source")
    if isinstance(source, dict) and source.get("type") in ("text", "content"):
        return size_of(source)
    size = IMAGE_TOKENS[0] + len(json.dumps(part)) // CHARACTERS_AN_ATTACHED_TOKEN
    return min(size, IMAGE_TOKENS[1]) if part["type"] in IMAGES else size
