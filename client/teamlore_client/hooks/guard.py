"""Checks a tool call against the team's rejections and constraints."""

import re
import threading
import time

from teamlore_client.errors import Overloaded, TeamloreError, Unavailable
from teamlore_client.hooks.blocks import block, describe
from teamlore_client.hooks.events import Event, Kind
from teamlore_client.hooks.hook import Hook
from teamlore_client.hooks.secret_files import input_without_secrets
from teamlore_client.hooks.tool_calls import EDITING_TOOLS, SHELL_TOOLS, ToolCall
from teamlore_client.repository import Repository

# Plans are checked too, since they can propose a rejected idea.
CHECKED_TOOLS = (*SHELL_TOOLS, *EDITING_TOOLS, "ExitPlanMode")
_READ_ONLY_MCP_TOOL = (
    r"(?s)mcp__teamlore__.*"
    r"|mcp__.+__(?:get|list|read|search|find|view|describe)(?![_-](?:and|or)[_-])(?:[_-].*)?"
)
_MAX_CAUTIONS = 3
_MAX_CONFLICTS = 2
# The server's limits.
_MAX_PLAN_LENGTH = 100_000
_MAX_CALL_LENGTH = 1_000_000
_MAX_STRING_LENGTH = 50_000
_MAX_ITEMS = 10
_MAX_FILES = 500
_TRUNCATED = "The action is too large, so only its start was checked."
_USUAL_SECONDS = 0.4
# The deadline if the server is up but slow. The tool kills the hook after ten seconds.
_SLOW_SERVER_SECONDS = 7.5
_SECONDS_TO_ANSWER = 0.05


def is_checked(event: Event) -> bool:
    name = event.call.name if event.call and event.kind is Kind.BEFORE_TOOL else ""
    if name.startswith("mcp__"):
        return not re.fullmatch(_READ_ONLY_MCP_TOOL, name)
    return name in CHECKED_TOOLS


def check_tool_call(hook: Hook) -> None:
    if not hook.event.call or not is_checked(hook.event):
        return
    check = _Check(hook, hook.event.call)
    check.wait()
    with hook.output_lock:
        if check.reply:
            _apply_verdict(hook, check.reply)
        elif check.is_server_up and not check.error:
            _stop(hook, "this action could not be checked against the team's rules in time.")
        else:
            report_unchecked(hook, check.error or hook.timeout_error())
        hook.has_verdict = True


class _Check:
    """A check request. Its deadline is extended once the server shows that it is up."""

    def __init__(self, hook: Hook, call: ToolCall) -> None:
        self._hook = hook
        self._call = call
        self._done = threading.Event()
        self._longer_deadline = time.monotonic() + _USUAL_SECONDS + _SLOW_SERVER_SECONDS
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
            action, gaps = _action(self._call.name, input_without_secrets(self._call))
            reply = self._send({"action": action} | _place(self._hook, self._call))
            self.reply = {
                "verdict": reply["verdict"],
                "matches": reply["matches"],
                "gaps": [*gaps, *reply.get("gaps", [])],
            }
        except Exception as error:
            # Handed to the waiting thread, which reports it.
            self.error = error
        self._done.set()

    def _send(self, body: dict) -> dict:
        """Ask a busy server again until the deadline, so that load lets no action slip past."""
        while True:
            try:
                return self._hook.call("POST", "/check", body | self._hook.search_scopes())
            except Overloaded as refusal:
                self._allow_longer()
                time.sleep(refusal.retry_after)

    def _probe(self) -> None:
        try:
            self._hook.call("GET", "/me")
        except TeamloreError as error:
            if not isinstance(error, Overloaded):
                return
        self._allow_longer()

    def _allow_longer(self) -> None:
        self._hook.deadline = max(self._hook.deadline, self._longer_deadline)
        self.is_server_up = True


def _apply_verdict(hook: Hook, reply: dict) -> None:
    if reply["verdict"] == "blocked":
        rule = reply["matches"][0]
        disputes = "".join(
            f" The rule is disputed, and holds until that is settled: {describe(other)}"
            for other in rule.get("conflicts", [])[:_MAX_CONFLICTS]
        )
        _stop(hook, f"this goes against a team rule. {describe(rule)}{disputes}")
        return
    rules = [rule for rule in reply["matches"][:_MAX_CAUTIONS] if _is_first_time(hook, rule["id"])]
    lines = [f"This action was not fully checked. {gap}" for gap in reply["gaps"]]
    for line in lines:
        if _is_first_time(hook, line):
            hook.tell_person(f"Teamlore: {line}")
    if rules:
        lines.append("These rules of the team may bear on this action:")
    if lines:
        hook.tell_model(block("\n".join(lines), rules))


def _is_first_time(hook: Hook, name: str) -> bool:
    """True the first time in a session, or every time if the state cannot be written."""
    try:
        return hook.session_set("cautioned").add(name)
    except OSError:
        return True


def _stop(hook: Hook, cause: str) -> None:
    """Ask the person, or refuse. An earlier answer is never reused, even for a retry."""
    if hook.event.can_ask:
        hook.ask_person(f"Teamlore: {cause}")
        hook.tell_model(block(f"A person must allow this action, because {cause}", []))
    else:
        advice = "Nobody can be asked here, so it was stopped. Tell the person."
        hook.refuse(block(f"Teamlore: {cause} {advice}", []))
        hook.tell_person(f"Teamlore stopped an action: {cause}")


def report_unchecked(hook: Hook, error: Exception) -> None:
    """Report every unchecked action, so that it is not mistaken for an allowed one."""
    message = unchecked_message(hook.tool, error)
    hook.tell_person(message)
    if not hook.event.can_ask:
        hook.tell_model(block(f"{message} Keep to the rules that you know of.", []))


def unchecked_message(tool: str, error: Exception) -> str:
    cause = error.detail if isinstance(error, TeamloreError) else f"{type(error).__name__}: {error}"
    advice = "" if isinstance(error, Unavailable) else f" Run `lore connect {tool} --check`."
    return f"Teamlore: this action was not checked. {cause.rstrip('.')}.{advice}"


def _place(hook: Hook, call: ToolCall) -> dict:
    """Where the action happens, for the rules that apply only to some files."""
    edited = call.files_edited
    if 0 < len(edited) <= _MAX_FILES:
        return {"files": hook.in_repository(edited)}
    own, around = Repository(hook.event.project), Repository(call.folder)
    root = around.root if around.settings_file == own.settings_file else own.root
    place = {"root": str(root)}
    return place | {"cwd": str(call.folder.resolve())} if call.command else place


def _action(tool: str, fields: object) -> tuple[object, list[str]]:
    """Return the action to send, and messages about any part that was left out."""
    plan = fields.get("plan") if tool == "ExitPlanMode" and isinstance(fields, dict) else None
    if isinstance(plan, str) and plan.strip() and len(plan) <= _MAX_PLAN_LENGTH:
        return plan, []
    call = {"tool": tool, "input": fields}
    if len(str(call)) <= _MAX_CALL_LENGTH:
        return call, []
    return {"tool": tool, "input": _shortened(fields)}, [_TRUNCATED]


def _shortened(value: object, depth: int = 0) -> object:
    if isinstance(value, str):
        return value[: _MAX_STRING_LENGTH >> max(depth - 1, 0)]
    if isinstance(value, dict | list) and depth > 4:
        return None
    if isinstance(value, dict):
        return {name: _shortened(item, depth + 1) for name, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item, depth + 1) for item in value[:_MAX_ITEMS]]
    return value
