"""Checking a tool call against the team's rejections and constraints."""

import re
import threading
import time
from contextlib import suppress

from teamlore_client.errors import TeamloreError, Unavailable
from teamlore_client.hooks.blocks import block, describe
from teamlore_client.hooks.hook import Hook

# Claude Code starts the hook only for these. A plan counts: it is where a rejected idea returns.
CHECKED_TOOLS = "Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit|ExitPlanMode|mcp__.*"
_HARMLESS = re.compile(
    r"Read|Grep|Glob|LS|WebFetch|WebSearch|Task\w*|Agent|TodoWrite|AskUserQuestion|ToolSearch"
    r"|BashOutput|NotebookRead|mcp__teamlore__.*"
    r"|mcp__.+__(?:get|list|read|search|find|view|describe)(?![_-](?:and|or)[_-])(?:[_-].*)?",
    re.DOTALL,
)
# In any other mode a question is answered by nobody, or by a model.
_MODES_THAT_ASK = ("default", "plan", "acceptEdits")
_CAUTIONS = 3
_CONFLICTS = 2
# The server's limits.
_LONGEST_PLAN = 100_000
_LONGEST_CALL = 1_000_000
_LONGEST_STRING = 50_000
_MOST_ITEMS = 10
_CUT_SHORT = "The action is too large, so only its start was checked."
_USUAL_SECONDS = 0.4
# For a server that is up and at work. Claude Code ends the hook at ten seconds.
_PATIENT_SECONDS = 7.5
_SECONDS_TO_ANSWER = 0.05


def check_tool_call(hook: Hook) -> None:
    tool = str(hook.event.get("tool_name") or "")
    if not tool or _HARMLESS.fullmatch(tool):
        return
    check = _Check(hook, tool)
    check.wait()
    with hook.telling:
        if check.reply:
            _pass_on(hook, check.reply)
        elif check.is_server_up and not check.error:
            _stop(hook, "this action could not be checked against the team's rules in time.")
        else:
            _admit(hook, check.error or Unavailable(f"{hook.url} did not answer in time."))


class _Check:
    """One request, waited for longer if the server shows that it is slow and not away."""

    def __init__(self, hook: Hook, tool: str) -> None:
        self._hook = hook
        self._tool = tool
        self._done = threading.Event()
        self.reply: dict = {}
        self.error: Exception | None = None
        self.is_server_up = False

    def wait(self) -> None:
        threading.Thread(target=self._ask, daemon=True).start()
        if self._done.wait(min(_USUAL_SECONDS, self._hook.seconds_left / 4)):
            return
        threading.Thread(target=self._probe, daemon=True).start()
        while (left := self._hook.seconds_left - _SECONDS_TO_ANSWER) > 0:
            if self._done.wait(left):
                return

    def _ask(self) -> None:
        try:
            action, gaps = _action(self._tool, self._hook.event.get("tool_input") or {})
            body = {"action": action} | self._hook.reading_scopes()
            reply = self._hook.call("POST", "/check", body)
            self.reply = {
                "verdict": reply["verdict"],
                "matches": reply["matches"],
                "gaps": [*gaps, *reply.get("gaps", [])],
            }
        except Exception as error:
            self.error = error
        self._done.set()

    def _probe(self) -> None:
        patient_until = time.monotonic() + _PATIENT_SECONDS
        with suppress(TeamloreError):
            self._hook.call("GET", "/me")
            self._hook.deadline = max(self._hook.deadline, patient_until)
            self.is_server_up = True


def _pass_on(hook: Hook, reply: dict) -> None:
    if reply["verdict"] == "blocked":
        rule = reply["matches"][0]
        disputes = "".join(
            f" The rule is disputed, and holds until that is settled: {describe(other)}"
            for other in rule.get("conflicts", [])[:_CONFLICTS]
        )
        _stop(hook, f"this goes against a team rule. {describe(rule)}{disputes}")
        return
    rules = [rule for rule in reply["matches"][:_CAUTIONS] if _is_news(hook, rule["id"])]
    lines = [f"This action was not fully checked. {gap}" for gap in reply["gaps"]]
    for line in lines:
        if _is_news(hook, line):
            hook.tell_person(f"Teamlore: {line}")
    if rules:
        lines.append("These rules of the team may bear on this action:")
    if lines:
        hook.tell_model(block("\n".join(lines), rules))


def _is_news(hook: Hook, name: str) -> bool:
    """True once a conversation, or always if that cannot be noted down."""
    try:
        return hook.marks("cautioned").add(name)
    except OSError:
        return True


def _stop(hook: Hook, cause: str) -> None:
    """Every time: a person's yes is for one action, and their no must outlast a retry."""
    if hook.event.get("permission_mode", "default") in _MODES_THAT_ASK:
        hook.ask_person(f"Teamlore: {cause}")
        hook.tell_model(block(f"A person must allow this action, because {cause}", []))
    else:
        way_out = "Nobody is asked in this mode, so it was stopped. Tell the person."
        hook.refuse(block(f"Teamlore: {cause} {way_out}", []))
        hook.tell_person(f"Teamlore stopped an action: {cause}")


def _admit(hook: Hook, error: Exception) -> None:
    """Silence would pass for "no rule is against this", so it is said for each action."""
    message = unchecked(error)
    hook.tell_person(message)
    if hook.event.get("permission_mode", "default") not in _MODES_THAT_ASK:
        hook.tell_model(block(f"{message} Keep to the rules that you know of.", []))


def unchecked(error: Exception) -> str:
    cause = error.detail if isinstance(error, TeamloreError) else f"{type(error).__name__}: {error}"
    advice = "" if isinstance(error, Unavailable) else " Run `lore connect claude-code --check`."
    return f"Teamlore: this action was not checked. {cause.rstrip('.')}.{advice}"


def _action(tool: str, fields: object) -> tuple[object, list[str]]:
    """What to send, and what that leaves out."""
    plan = fields.get("plan") if tool == "ExitPlanMode" and isinstance(fields, dict) else None
    if isinstance(plan, str) and plan.strip() and len(plan) <= _LONGEST_PLAN:
        return plan, []
    call = {"tool": tool, "input": fields}
    if len(str(call)) <= _LONGEST_CALL:
        return call, []
    return {"tool": tool, "input": _shortened(fields)}, [_CUT_SHORT]


def _shortened(value: object, depth: int = 0) -> object:
    if isinstance(value, str):
        return value[: _LONGEST_STRING >> max(depth - 1, 0)]
    if isinstance(value, dict | list) and depth > 4:
        return None
    if isinstance(value, dict):
        return {name: _shortened(item, depth + 1) for name, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item, depth + 1) for item in value[:_MOST_ITEMS]]
    return value
