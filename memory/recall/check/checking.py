"""Check an action against every rule in force that the caller sees."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Literal
from uuid import UUID

import numpy as np
from django.core.exceptions import EmptyResultSet
from django.db.models import Q, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from memory import access, limits
from memory.kinds import RULES
from memory.models import Memory, Status
from memory.models.memories import in_force, within_window
from memory.providers import ModelUnavailable, judge, rule_finder
from memory.recall.check import actions
from memory.recall.check.nearness import Rule, Rulebook, nearest
from memory.recall.check.verdict import Finding, Verdict, rule_on
from memory.recall.statement_vectors import statement_vectors
from permissions.actor import Actor
from permissions.errors import Invalid
from permissions.statements import fetch

LONGEST_TOOL_CALL = 1_000_000
LONGEST_WHOLE_RULE = 400
# About a second's work. Rules beyond it are compared by their words until a later call.
MOST_EMBEDDED_AT_ONCE = 600
# Stands in a compiled statement for the time of each call.
NOW = datetime(1, 2, 3, tzinfo=UTC)

Mode = Literal["hybrid", "keyword"]
# Each rule's id, kind and text.
Rows = tuple[tuple[str, str, str], ...]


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
    rows = _rules_in_force(access.memory_filter(actor, reach))
    near = nearest(actions.steps_of(action), _rulebook(rows), rule_vectors)
    ruling = rule_on(near)
    ids = [finding.candidate.rule.id for finding in ruling.findings]
    memories = access.memories(actor, reach).filter(in_force()).in_bulk(ids) if ids else {}
    if len(memories) < len(ids):
        # A rule was lifted or hidden while it was being judged.
        return check(actor=actor, action=action, scopes=scopes)
    matches = [Match(memories[finding.candidate.rule.id], finding) for finding in ruling.findings]
    mode: Mode = "hybrid" if near.by_meaning else "keyword"
    return Checked(ruling.verdict, matches, mode, ruling.judged, reach)


def _rules_in_force(gate: Q) -> Rows:
    try:
        sql, values = _statement(gate)
    except EmptyResultSet:
        return ()
    now = timezone.now()
    return tuple(fetch(sql, [now if value == NOW else value for value in values]))


@lru_cache(maxsize=256)
def _statement(gate: Q) -> tuple[str, Sequence[Any]]:
    """Compiled once for each value of the gate's rule, so a change of rights is another key."""
    rules = Memory.objects.filter(gate, within_window(NOW), status=Status.ACTIVE, kind__in=RULES)
    rows = rules.order_by("-created_at", "id").values_list(Cast("id", TextField()), "kind", "text")
    return rows.query.sql_with_params()


@lru_cache(maxsize=32)
def _rulebook(rows: Rows) -> Rulebook:
    """Kept for as long as the same rows are read."""
    return Rulebook([rule for key, *rest in rows for rule in _as_rules(UUID(key), *rest)])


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


def warm_up() -> None:
    """Load the models before the first check, which a hook would not wait for."""
    with suppress(ModelUnavailable):
        rule_finder().embed(["Start."])
        judge.classify("check", [("Start.", "Start.")])
