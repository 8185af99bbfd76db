"""Check an action against every rule in force that the caller sees, and record a trace."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal
from uuid import UUID

from django.db.models import Q

from lorecore import limits
from lorecore.errors import Invalid
from memory import access
from memory.inference import ModelUnavailable, judge, rule_finder
from memory.kinds import RULES
from memory.models import Memory
from memory.models.memories import in_force
from memory.rules import actions
from memory.rules.gaps import Gap
from memory.rules.matching import LONGEST_WHOLE_RULE, Rule, RuleIndex, nearest, parts_of
from memory.rules.placement import Placement, is_placed_by_paths_alone, without_places
from memory.rules.vectors import rule_vectors
from memory.rules.verdict import Finding, Verdict, decide
from memory.search import store
from memory.text.files import Base, given
from memory.write import traces
from permissions.actor import Actor

LONGEST_TOOL_CALL = 1_000_000
TRACE_REASONS = {"blocked": "broken by the action", "caution": "related", "clear": "near"}

Mode = Literal["hybrid", "keyword"]
# Each rule's id, kind and text.
Rows = tuple[tuple[str, str, str], ...]


@dataclass(frozen=True)
class Match:
    memory: Memory
    finding: Finding


@dataclass(frozen=True)
class CheckResult:
    verdict: Verdict
    matches: list[Match]
    mode: Mode
    judged: bool
    gaps: list[Gap]
    # The trace's id, if one was recorded.
    trace: str | None


def check(
    *,
    actor: Actor,
    action: actions.Action,
    scopes: Sequence[str] | None = None,
    files: Sequence[str] | None = None,
    root: str = "",
    cwd: str = "",
) -> CheckResult:
    """The organisation's rules and the caller's own apply in whichever scopes are named.

    Without `files`, those that the action names are taken, from `cwd` in the repository at `root`.
    """
    base = Base.of(root, cwd)
    touched = None if files is None else given(files, base)
    if isinstance(action, str):
        limits.check_size("action", len(action), limits.TEXT)
        if not action.strip():
            raise Invalid("action: say what is about to be done.")
    else:
        limits.check_size("action", len(str(action)), LONGEST_TOOL_CALL)
    scope_filter = access.scope_filter(actor, scopes, with_defaults=True)
    rules = access.memory_filter(actor, scope_filter) & in_force() & Q(kind__in=RULES)
    found = store.memory_texts(rules)
    rows = tuple(row[:3] for row in found)
    paths = {UUID(key): globs for key, _, _, globs in found if globs}
    steps = actions.steps_of(action) if rows else []
    plain = {UUID(key) for key, _, text, globs in found if globs and is_placed_by_paths_alone(text)}
    steps += without_places(steps) if plain else []
    placement = Placement(steps, touched, base, paths, plain) if paths else None
    near = nearest(steps, _rule_index(rows), rule_vectors, placement)
    decision = decide(near, steps)
    ids = [finding.candidate.rule.id for finding in decision.findings]
    memories = access.memories(actor, scope_filter).filter(in_force()).in_bulk(ids) if ids else {}
    if len(memories) < len(ids):
        # A rule was lifted or hidden while it was being judged.
        return check(actor=actor, action=action, scopes=scopes, files=files, root=root, cwd=cwd)
    matches = [Match(memories[finding.candidate.rule.id], finding) for finding in decision.findings]
    mode: Mode = "hybrid" if near.used_vectors else "keyword"
    served = [
        traces.row_of(
            match.memory,
            score=match.finding.candidate.similarity,
            reasons=[TRACE_REASONS[match.finding.verdict]],
        )
        for match in matches
    ]
    trace = traces.record(
        actor=actor,
        call="check",
        query=action if isinstance(action, str) else json.dumps(action, ensure_ascii=False),
        scope_filter=scope_filter,
        mode=mode,
        served=served,
        verdict=decision.verdict,
    )
    return CheckResult(decision.verdict, matches, mode, decision.judged, decision.gaps, trace)


@lru_cache(maxsize=32)
def _rule_index(rows: Rows) -> RuleIndex:
    """Cached by the rows themselves, so any change of rules or rights is another key."""
    return RuleIndex([rule for key, *rest in rows for rule in _as_rules(UUID(key), *rest)])


def _as_rules(memory_id: UUID, kind: str, text: str) -> list[Rule]:
    is_long = len(text) > LONGEST_WHOLE_RULE
    return [Rule(memory_id, kind, part, is_part=is_long) for part in parts_of(text)]


def warm_up() -> None:
    """Load the models before the first check, which a hook would not wait for."""
    with suppress(ModelUnavailable):
        rule_finder().embed(["Start."])
        judge.classify("check", [("Start.", "Start.")])
