"""Check an action against every rule in force that the caller sees."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Literal
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db.models import Q, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from lorecore import limits
from lorecore.errors import Invalid
from lorecore.statements import fetch
from memory import access
from memory.inference import ModelUnavailable, judge, rule_finder
from memory.kinds import RULES
from memory.models import Memory, Status
from memory.models.memories import in_force, within_window
from memory.rules import actions
from memory.rules.gaps import Gap
from memory.rules.matching import LONGEST_WHOLE_RULE, Rule, RuleIndex, nearest, parts_of
from memory.rules.vectors import rule_vectors
from memory.rules.verdict import Finding, Verdict, decide
from permissions.actor import Actor

LONGEST_TOOL_CALL = 1_000_000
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
    gaps: list[Gap]
    scope_filter: access.ScopeFilter | None


def check(*, actor: Actor, action: actions.Action, scopes: Sequence[str] | None = None) -> Checked:
    """The organisation's rules and the caller's own apply in whichever scopes are named."""
    if isinstance(action, str):
        limits.check_size("action", len(action), limits.TEXT)
        if not action.strip():
            raise Invalid("action: say what is about to be done.")
    else:
        limits.check_size("action", len(str(action)), LONGEST_TOOL_CALL)
    scope_filter = access.scope_filter(actor, scopes, with_defaults=True)
    rows = _rules_in_force(access.memory_filter(actor, scope_filter))
    steps = actions.steps_of(action) if rows else []
    near = nearest(steps, _rule_index(rows), rule_vectors)
    decision = decide(near, steps)
    ids = [finding.candidate.rule.id for finding in decision.findings]
    memories = access.memories(actor, scope_filter).filter(in_force()).in_bulk(ids) if ids else {}
    if len(memories) < len(ids):
        # A rule was lifted or hidden while it was being judged.
        return check(actor=actor, action=action, scopes=scopes)
    matches = [Match(memories[finding.candidate.rule.id], finding) for finding in decision.findings]
    mode: Mode = "hybrid" if near.used_vectors else "keyword"
    return Checked(decision.verdict, matches, mode, decision.judged, decision.gaps, scope_filter)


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
def _rule_index(rows: Rows) -> RuleIndex:
    """Kept for as long as the same rows are read."""
    return RuleIndex([rule for key, *rest in rows for rule in _as_rules(UUID(key), *rest)])


def _as_rules(memory_id: UUID, kind: str, text: str) -> list[Rule]:
    is_long = len(text) > LONGEST_WHOLE_RULE
    return [Rule(memory_id, kind, part, is_part=is_long) for part in parts_of(text)]


def warm_up() -> None:
    """Load the models before the first check, which a hook would not wait for."""
    with suppress(ModelUnavailable):
        rule_finder().embed(["Start."])
        judge.classify("check", [("Start.", "Start.")])
