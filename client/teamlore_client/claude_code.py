"""Parses Claude Code transcripts into messages, for both the hooks and the importer."""

from teamlore_client import dialog_turns
from teamlore_client.text import PRIVATE_MARK, without_private
from teamlore_client.transcripts import conversation_key, digest, text_of, typed_in_claude_code

_SKIP_FLAGS = ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage")
_MACHINE_PROMPTS = ("system", "loop_wakeup", "schedule_wakeup", "poll_event")
_MAX_OPEN_CALLS = 30


class TranscriptParser:
    """Parses one transcript's lines in order. A later hook can resume from the JSON `state`."""

    def __init__(self, scope: str, state: dict) -> None:
        self._scope = scope
        self.key: str | None = state.get("key")
        # Tool calls that have no result yet, and messages that came before the key was known.
        self._calls: dict[str, list[str]] = state.get("calls", {})
        self._pending: list[dict] = state.get("held", [])

    @property
    def state(self) -> dict:
        return {"key": self.key, "calls": self._calls, "held": self._pending}

    def read(self, line: object) -> list[dict]:
        """Return the messages on this line that a person or the main agent wrote."""
        if not isinstance(line, dict) or any(line.get(flag) for flag in _SKIP_FLAGS):
            return []
        role, content, details = _speaker(line)
        if not role:
            return []
        self._record_calls(content)
        if results := _blocks(content, "tool_result"):
            turns = [turn for result in results for turn in self._turns_in(result, line, content)]
            self._pending += [_message(line, *turn, f"-{n}") for n, turn in enumerate(turns, 1)]
        elif _is_human(line, details):
            written = text_of(content)
            if role == "user":
                text = typed_in_claude_code(written, private_mark=PRIVATE_MARK)
            else:
                text = without_private(written)
            if text:
                self._pending.append(_message(line, role, text))
                if not self.key and "<command-name>" not in written[:500]:
                    self.key = _key(self._scope, self._pending[-1])
        return self.flush() if self.key else []

    def flush(self) -> list[dict]:
        """Return the pending messages, even if no line has given the conversation a key."""
        messages, self._pending = self._pending, []
        if messages and not self.key:
            self.key = _key(self._scope, messages[0])
        return messages

    def _record_calls(self, content: object) -> None:
        for call in _blocks(content, "tool_use"):
            tool, fields = str(call.get("name")), call.get("input")
            request = dialog_turns.describe_call(tool, fields if isinstance(fields, dict) else {})
            self._calls[str(call.get("id"))] = [tool, request]
            if len(self._calls) > _MAX_OPEN_CALLS:
                del self._calls[next(iter(self._calls))]

    def _turns_in(self, result: dict, line: dict, content: object) -> list[dialog_turns.Turn]:
        tool, request = self._calls.pop(str(result.get("tool_use_id")), ["", ""])
        details = line.get("toolUseResult")
        if tool in ("AskUserQuestion", "") and isinstance(details, dict) and "answers" in details:
            return dialog_turns.answer_turns(details)
        decision = line.get("permissionDecision")
        if isinstance(decision, dict) and decision.get("decision") == "accept":
            # If no person made the decision, Claude Code wrote the text beside the result.
            is_persons = str(decision.get("source")).startswith("user")
            beside = text_of(content) if is_persons else ""
            return dialog_turns.approval_turns(
                typed_in_claude_code(beside, private_mark=PRIVATE_MARK), request
            )
        # Older versions do not record who refused. Distrust MCP tools then: their error text could
        # imitate a person's refusal.
        who = line.get("toolDenialKind") or ("" if tool.startswith("mcp__") else "user-rejected")
        return dialog_turns.refusal_turns(result, request) if who == "user-rejected" else []


def _key(scope: str, opening: dict) -> str:
    """Derive the key from the first prompt or reply, since resuming changes the session id.

    Conversations on the server already have these keys, so the derivation must not change.
    """
    is_uuid = len(opening["id"]) == 36
    return conversation_key("claude-code", scope, opening["id"] if is_uuid else opening)


def _message(line: dict, role: str, text: str, suffix: str = "") -> dict:
    time = line.get("timestamp")
    id = str(line.get("uuid") or digest(role, time, text))
    return {"id": id + suffix, "role": role, "content": text, "at": time}


def _speaker(line: dict) -> tuple[str, object, dict]:
    kind, message, attachment = line.get("type"), line.get("message"), line.get("attachment")
    if kind == "attachment" and isinstance(attachment, dict):
        # What a person types while the agent works is queued, and is recorded only here.
        queued = attachment.get("type") == "queued_command" and not attachment.get("isMeta")
        if queued and attachment.get("commandMode", "prompt") == "prompt":
            return "user", attachment.get("prompt"), attachment
    if kind not in ("user", "assistant") or not isinstance(message, dict):
        return "", None, line
    return ("" if message.get("model") == "<synthetic>" else kind), message.get("content"), line


def _is_human(line: dict, details: dict) -> bool:
    origin = details.get("origin")
    if isinstance(origin, dict) and origin.get("kind") != "human":
        return False
    return line.get("promptSource") not in _MACHINE_PROMPTS


def _blocks(content: object, type: str) -> list[dict]:
    blocks = content if isinstance(content, list) else []
    return [block for block in blocks if isinstance(block, dict) and block.get("type") == type]
