"""Check, as REST and MCP both take and answer it."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.exceptions import ValidationError
from typing_extensions import TypedDict

from memory import access
from memory.api.endpoints import Data, SubjectEndpoint, operation
from memory.api.inputs import Input, Many, Name, SubjectId
from memory.api.presenters import MemoryShape, present_memories
from memory.api.routes.recall import MOST_SCOPES
from memory.rules.service import Checked, Mode, check
from memory.rules.verdict import Verdict
from memory.write import traces
from permissions.actor import Actor

TOOL_CALL_SCHEMA = {
    "type": "object",
    "properties": {"tool": {"type": "string"}, "input": {}},
    "required": ["tool"],
    "additionalProperties": False,
}
ACTION_SCHEMA = {"anyOf": [{"type": "string"}, TOOL_CALL_SCHEMA]}
TRACE_REASONS = {"blocked": "broken by the action", "caution": "related", "clear": "near"}


class ToolCall(Input):
    tool = Name()
    input = serializers.JSONField(required=False)


@extend_schema_field(ACTION_SCHEMA)
class ActionField(serializers.Field):
    json_schema = ACTION_SCHEMA

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, str):
            return data
        if not isinstance(data, dict):
            raise ValidationError("Expected a string, or an object with `tool` and `input`.")
        return ToolCall().run_validation(data)


class CheckInput(Input):
    action = ActionField(help_text="A plan, a sentence, a shell command, or {tool, input}.")
    scopes = Many(child=Name(), most=MOST_SCOPES, required=False)
    subject = SubjectId()


class ConflictShape(TypedDict):
    id: str
    url: str
    kind: str
    text: str
    author: str
    acting_for: str | None
    occurred_at: datetime


class MatchShape(MemoryShape):
    # The part of the action that this rule bears on.
    step: str
    # The judge's probability that the step breaks the rule, if it was asked.
    breach: float | None
    # What contradicts the rule. It holds all the same, until somebody who may settles that.
    conflicts: list[ConflictShape]


class CheckShape(TypedDict):
    verdict: Verdict
    matches: list[MatchShape]
    mode: Mode
    # False when a rule lay near and the judge could not read it.
    judged: bool
    # What the check could not do, in words. With any, the verdict is not `clear`.
    gaps: list[str]
    trace: str | None


class Check(SubjectEndpoint):
    reads_only = True

    @operation("Check an action against the rules in force", body=CheckInput, reply=CheckShape)
    def post(self, actor: Actor, body: Data) -> CheckShape:
        return answer_check(actor, body)


def answer_check(actor: Actor, request: Data) -> CheckShape:
    checked = check(actor=actor, **request)
    memories = [match.memory for match in checked.matches]
    presented = present_memories(actor, memories) if memories else []
    conflicts = _conflicts(actor, presented)
    matches: list[MatchShape] = [
        {
            **memory,
            "step": match.finding.candidate.step.text,
            "breach": match.finding.breach and round(match.finding.breach, 3),
            "conflicts": [
                conflicts[each] for each in memory["conflicts_with"] if each in conflicts
            ],
        }
        for memory, match in zip(presented, checked.matches, strict=True)
    ]
    return {
        "verdict": checked.verdict,
        "matches": matches,
        "mode": checked.mode,
        "judged": checked.judged,
        "gaps": [gap.value for gap in checked.gaps],
        "trace": _trace(actor, request["action"], checked),
    }


def _conflicts(actor: Actor, rules: Sequence[MemoryShape]) -> dict[str, ConflictShape]:
    ids = {other for rule in rules for other in rule["conflicts_with"]}
    if not ids:
        return {}
    return {
        str(other.id): {
            "id": str(other.id),
            "url": other.url,
            "kind": other.kind,
            "text": other.text,
            "author": other.author_label,
            "acting_for": other.acting_for_label,
            "occurred_at": other.occurred_at,
        }
        for other in access.memories(actor)
        .filter(id__in=ids)
        .select_related("author", "acting_for")
    }


def _trace(actor: Actor, action: Any, checked: Checked) -> str | None:
    served = [
        traces.row_of(
            match.memory,
            score=match.finding.candidate.similarity,
            reasons=[TRACE_REASONS[match.finding.verdict]],
        )
        for match in checked.matches
    ]
    return traces.record(
        actor=actor,
        call="check",
        query=action if isinstance(action, str) else json.dumps(action, ensure_ascii=False),
        scope_filter=checked.scope_filter,
        mode=checked.mode,
        served=served,
        verdict=checked.verdict,
    )
