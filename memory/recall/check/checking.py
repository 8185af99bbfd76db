"""Check an action against every rule in force that the caller sees."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal
from uuid import UUID

import numpy as np

from memory import access, limits
from memory.kinds import RULES
from memory.models import Memory
from memory.models.memories import in_force
from memory.providers import ModelUnavailable, judge, rule_finder
from memory.recall.check import actions
from memory.recall.check.nearness import Rule, nearest
from memory.recall.check.verdict import Finding, Verdict, rule_on
from memory.recall.statement_vectors import statement_vectors
from permissions.actor import Actor
from permissions.errors import Invalid

LONGEST_TOOL_CALL = 1_000_000
LONGEST_WHOLE_RULE = 400
# About a second's work. Rules beyond it are compared by their words until a later call.
MOST_EMBEDDED_AT_ONCE = 600

Mode = Literal["hybrid", "keyword"]


@dataclass(frozen=True)
class Match:
    memory: Memory
    finding: Finding


@dataclass(frozen=True)
class Checked:
    verdict: Verdict
    matches: list[Match]
    mode: Mode
    judged: bool
    reach: access.Reach | None


def check(*, actor: Actor, action: actions.Action, scopes: Sequence[str] | None = None) -> Checked:
    """The organisation's rules and the caller's own apply in whichever scopes are named."""
    if isinstance(action, str):
        limits.check_size("action", len(action), limits.TEXT)
        if not action.strip():
            raise Invalid("action: say what is about to be done.")
    else:
        limits.check_size("action", len(str(action)), LONGEST_TOOL_CALL)
    reach = access.reach(actor, scopes, surroundings=True)
    visible = access.memories(actor, reach).filter(in_force(), kind__in=RULES)
    rows = visible.order_by("-created_at", "id").values_list("id", "kind", "text")
    rules = [rule for row in rows for rule in _as_rules(*row)]
    near = nearest(actions.steps_of(action), rules, _vectors_of)
    ruling = rule_on(near)
    memories = visible.in_bulk([finding.candidate.rule.id for finding in ruling.findings])
    if len(memories) < len(ruling.findings):
        # A rule was lifted or hidden while it was being judged.
        return check(actor=actor, action=action, scopes=scopes)
    matches = [Match(memories[finding.candidate.rule.id], finding) for finding in ruling.findings]
    mode: Mode = "hybrid" if near.by_meaning else "keyword"
    return Checked(ruling.verdict, matches, mode, ruling.judged, reach)


def _as_rules(memory_id: UUID, kind: str, text: str) -> list[Rule]:
    if len(text) <= LONGEST_WHOLE_RULE:
        return [Rule(memory_id, kind, text)]
    return [Rule(memory_id, kind, step.text, is_part=True) for step in actions.steps_of(text)]


def rule_vectors(texts: Sequence[str]) -> dict[str, np.ndarray]:
    """Under the rule finder. Raises ModelUnavailable."""
    statements = [(text, None) for text in texts]
    return statement_vectors(
        statements, embedder=rule_finder(), most_to_embed=MOST_EMBEDDED_AT_ONCE
    )


def _vectors_of(rules: Sequence[Rule]) -> list[np.ndarray | None]:
    found = rule_vectors([rule.text for rule in rules])
    return [found.get(rule.text) for rule in rules]


def warm_up() -> None:
    """Load the models before the first check, which a hook would not wait for."""
    with suppress(ModelUnavailable):
        rule_finder().embed(["Start."])
        judge.classify("check", [("Start.", "Start.")])
