"""Turns a coding agent's permission and question dialogs into assistant and user turns."""

import json
import re

from teamlore_client.text import without_private
from teamlore_client.transcripts import as_object, text_of

Turn = tuple[str, str]

_REFUSAL_STARTS = (
    "The user doesn't want to proceed with this tool use.",
    "Permission for this tool use was denied.",
)
_REASON_FOLLOWS = "the user said:\n"
_CLAUDE_CODE_NOTE = "\nNote: The user's next message"
# The "chat about this" button writes this where a reason would stand.
_NO_REASON = "The user wants to clarify these questions"
_NO_ANSWER = ("[No preference]", "(notes only)")
_MAX_CALL_LENGTH = 500
_MAX_PLAN_LENGTH = 4000


def describe_call(tool: str, fields: dict) -> str:
    """Describe a tool call as the assistant's question, to give context to the user's answer."""

    def field(*names: str, limit: int = _MAX_CALL_LENGTH) -> str:
        text = next((text for name in names if (text := text_of(fields.get(name)))), "")
        return _shortened(text, limit)

    if command := field("command"):
        return (
            f"May I run this?\n{_fenced(command)}" if "\n" in command else f"May I run `{command}`?"
        )
    if plan := field("plan", limit=_MAX_PLAN_LENGTH):
        return f"May I go ahead with this plan?\n\n{plan}"
    if path := field("file_path", "notebook_path"):
        if new := field("new_string", "content", "new_source"):
            return f"May I write this to `{path}`?\n{_fenced(new)}"
        return f"May I use {tool} on `{path}`?"
    if tool == "AskUserQuestion":
        return "\n".join(text_of(row.get("question")) for row in _rows(fields.get("questions")))
    details = _shortened(json.dumps(fields, ensure_ascii=False), _MAX_CALL_LENGTH)
    return f"May I use {tool}?\n{_fenced(details)}" if fields else f"May I use {tool}?"


def refusal_turns(result: dict, request: str) -> list[Turn]:
    """The turns for a reason typed after "No" in Claude Code's permission dialog, if any."""
    text = text_of(result.get("content")) if result.get("is_error") else ""
    lead_in, _, reason = text.partition(_REASON_FOLLOWS)
    if not lead_in.startswith(_REFUSAL_STARTS) or "\n" in lead_in:
        return []
    reason = reason.partition(_CLAUDE_CODE_NOTE)[0]
    if reason.lstrip().startswith(_NO_REASON):
        return []
    return _turns(request and f"{request}\n(Refused in the permission dialog.)", reason)


def approval_turns(words: str, request: str) -> list[Turn]:
    """The turns for words typed after "Yes" in the permission dialog."""
    return _turns(request and f"{request}\n(Allowed in the permission dialog.)", words)


def answer_turns(result: dict) -> list[Turn]:
    """The turns for each AskUserQuestion question that a person answered."""
    chosen, annotations = result.get("answers"), result.get("annotations")
    if not isinstance(chosen, dict) or result.get("afkTimeoutMs") is not None:
        return []
    turns: list[Turn] = []
    open_questions = []
    for row in _rows(result.get("questions")):
        question = str(row.get("question") or "")
        extra = as_object(as_object(annotations).get(question))
        answer = text_of(chosen.get(question))
        if extra.get("unanswered") or answer in _NO_ANSWER:
            answer = ""
        # The assistant wrote the options' descriptions, so they belong to its turn.
        options = [
            f"- {text_of(option.get('label'))}: {text_of(option.get('description'))}"
            for option in _rows(row.get("options"))
        ]
        asked = "\n".join([question, *options])
        if answered := _turns(asked, text_of([answer, extra.get("notes")])):
            turns += answered
        else:
            open_questions.append(asked)
    return turns + _turns("\n\n".join(open_questions), text_of(result.get("response")))


def codex_answer_turns(text: str) -> list[Turn] | None:
    """The questions and answers in a Codex prompt. None for an ordinary prompt."""
    tag = "send_user_message_question_reply"
    if not (found := re.fullmatch(f"<{tag}>(.*)</{tag}>", text, re.DOTALL)):
        return None
    try:
        rows = _rows(json.loads(found[1]))
    except (ValueError, RecursionError):
        return []
    pairs = [(text_of(row.get("question")), text_of(row.get("answer"))) for row in rows]
    return [turn for pair in pairs for turn in _turns(*pair)]


def _turns(asked: str, answer: str) -> list[Turn]:
    asked, answer = without_private(text_of(asked)), without_private(answer).strip()
    if not answer:
        return []
    return [("assistant", asked), ("user", answer)] if asked else [("user", answer)]


def _rows(value: object) -> list[dict]:
    return [row for row in value if isinstance(row, dict)] if isinstance(value, list) else []


def _shortened(text: str, limit: int) -> str:
    text = without_private(text)
    return text if len(text) <= limit else text[:limit] + "…"


def _fenced(code: str) -> str:
    return "```\n" + code.replace("```", "'''") + "\n```"
