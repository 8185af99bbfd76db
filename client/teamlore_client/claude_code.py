"""Who said what in a Claude Code transcript. The hooks and the importer read it alike."""

from teamlore_client import dialogs
from teamlore_client.text import PRIVATE_MARK, without_private
from teamlore_client.transcripts import conversation_key, digest, text_of, typed_in_claude_code

_NOT_SPOKEN = ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage")
_MACHINE_PROMPTS = ("system", "loop_wakeup", "schedule_wakeup", "poll_event")
_MOST_OPEN_CALLS = 30


class Reader:
    """Reads one transcript's lines in order. `state` is JSON, from which a later hook goes on."""

    def __init__(self, scope: str, state: dict) -> None:
        self._scope = scope
        self.key: str | None = state.get("key")
        # Tool calls that have no result yet, and messages that came before the key was known.
        self._calls: dict[str, list[str]] = state.get("calls", {})
        self._held: list[dict] = state.get("held", [])

    @property
    def state(self) -> dict:
        return {"key": self.key, "calls": self._calls, "held": self._held}

    def read(self, line: object) -> list[dict]:
        """What a person or the main agent said on this line."""
        if not isinstance(line, dict) or any(line.get(flag) for flag in _NOT_SPOKEN):
            return []
        role, content, details = _speaker(line)
        if not role:
            return []
        self._note_calls(content)
        if results := _blocks(content, "tool_result"):
            turns = [turn for result in results for turn in self._said_in(result, line, content)]
            self._held += [_message(line, *turn, f"-{n}") for n, turn in enumerate(turns, 1)]
        elif _is_human(line, details):
            written = text_of(content)
            if role == "user":
                text = typed_in_claude_code(written, private_mark=PRIVATE_MARK)
            else:
                text = without_private(written)
            if text:
                self._held.append(_message(line, role, text))
                if not self.key and "<command-name>" not in written[:500]:
                    self.key = _key(self._scope, self._held[-1])
        return self.rest() if self.key else []

    def rest(self) -> list[dict]:
        """The messages that were held back, for when the transcript is known to have ended."""
        messages, self._held = self._held, []
        if messages and not self.key:
            self.key = _key(self._scope, messages[0])
        return messages

    def _note_calls(self, content: object) -> None:
        for call in _blocks(content, "tool_use"):
            tool, fields = str(call.get("name")), call.get("input")
            request = dialogs.request_for(tool, fields if isinstance(fields, dict) else {})
            self._calls[str(call.get("id"))] = [tool, request]
            if len(self._calls) > _MOST_OPEN_CALLS:
                del self._calls[next(iter(self._calls))]

    def _said_in(self, result: dict, line: dict, content: object) -> list[dialogs.Turn]:
        tool, request = self._calls.pop(str(result.get("tool_use_id")), ["", ""])
        details = line.get("toolUseResult")
        if tool in ("AskUserQuestion", "") and isinstance(details, dict) and "answers" in details:
            return dialogs.answers(details)
        decision = line.get("permissionDecision")
        if isinstance(decision, dict) and decision.get("decision") == "accept":
            # When nobody was asked, text beside the result is the harness's.
            is_persons = str(decision.get("source")).startswith("user")
            beside = text_of(content) if is_persons else ""
            return dialogs.approval(
                typed_in_claude_code(beside, private_mark=PRIVATE_MARK), request
            )
        # Older versions do not say who refused. An MCP server words its own errors, and could
        # word one like a person's refusal.
        who = line.get("toolDenialKind") or ("" if tool.startswith("mcp__") else "user-rejected")
        return dialogs.refusal(result, request) if who == "user-rejected" else []


def _key(scope: str, opening: dict) -> str:
    """Resuming copies a conversation to a new session and file, so its opening is what names it.

    That is the first plain prompt or reply. Conversations on the server are already named by it.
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
