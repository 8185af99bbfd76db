"""Checking a tool call against the team's rejections and constraints."""

import re

from teamlore_client.hooks.blocks import block, describe
from teamlore_client.hooks.hook import Hook

# Claude Code starts the hook only for these. A plan counts: it is where a rejected idea returns.
CHECKED_TOOLS = "Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit|ExitPlanMode|mcp__.*"
_HARMLESS = (
    r"Read|Grep|Glob|LS|WebFetch|WebSearch|Task\w*|Agent|TodoWrite|AskUserQuestion|ToolSearch"
    r"|BashOutput|NotebookRead|mcp__teamlore__.*"
    r"|mcp__.+__(?:get|list|read|search|find|view|describe)(?![_-](?:and|or)[_-])(?:[_-].*)?"
)
_CAUTIONS = 3
_LONGEST_STRING = 50_000
_MOST_ITEMS = 10


def check_tool_call(hook: Hook) -> None:
    tool = str(hook.event.get("tool_name") or "")
    if not tool or re.fullmatch(_HARMLESS, tool):
        return
    fields = _shortened(hook.event.get("tool_input") or {})
    plan = fields.get("plan") if tool == "ExitPlanMode" and isinstance(fields, dict) else None
    action = plan or {"tool": tool, "input": fields}
    reply = hook.call("POST", "/check", {"action": action} | hook.reading_scopes())
    if reply["verdict"] == "clear" or not reply["matches"]:
        return
    asked, cautioned = hook.marks("asked"), hook.marks("cautioned")
    with hook.telling:
        if reply["verdict"] == "blocked":
            rule = reply["matches"][0]
            # A caution that only the model saw does not use up the person's one question.
            if asked.add(rule["id"]):
                hook.ask_person(f"Teamlore: this goes against a team rule. {describe(rule)}")
                hook.tell_model(block("This action goes against a rule of the team:", [rule]))
            return
        nearest = reply["matches"][:_CAUTIONS]
        new = [rule for rule in nearest if rule["id"] not in asked and cautioned.add(rule["id"])]
        if new:
            hook.tell_model(block("These rules of the team may bear on this action:", new))


def _shortened(value: object, depth: int = 0) -> object:
    """A large file's content is judged by its start, rather than refused for its size."""
    if isinstance(value, str):
        return value[: _LONGEST_STRING >> max(depth - 1, 0)]
    if isinstance(value, dict | list) and depth > 4:
        return None
    if isinstance(value, dict):
        return {name: _shortened(item, depth + 1) for name, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item, depth + 1) for item in value[:_MOST_ITEMS]]
    return value
