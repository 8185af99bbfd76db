"""Judge the nearest pairs of rule and step, and say what the caller should do.

The thresholds were chosen on the teams and the development split of `training/judging`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal
from uuid import UUID

from memory.providers import ModelUnavailable, judge
from memory.recall.check.nearness import Candidate, Nearest
from memory.recall.check.wording import as_pair

Verdict = Literal["blocked", "caution", "clear"]
GRAVEST_FIRST: tuple[Verdict, ...] = ("blocked", "caution", "clear")

MOST_MATCHES = 5
JUDGED_FOR_ONE_STEP = 5
JUDGED_WHEN_FAR = 1
MOST_JUDGED = 12
# A rule this much farther away than a step's nearest is seldom the one that it breaks.
JUDGED_WITHIN = 0.08
NEARNESS_WEIGHT = 12.0
ODDS_LIMIT = 4.0
# A rule that the judge did not read goes ahead of one that it found kept.
UNJUDGED = 0.3
LEAST_TO_BLOCK = 0.72
LEAST_TO_SUSPECT = 0.1
# With more rules, some rule lies nearer by chance: by this much for ten times as many.
CHANCE_FOR_TENFOLD = 0.08
USUAL_RULES = 30
FEW_RULES = 20


@dataclass(frozen=True)
class Bars:
    # Nearness from which a rule is judged, and from which it is shown whatever the judge says.
    judged: float
    related: float
    # Evidence of a breach from which it is shown, and from which it blocks.
    suspect: float
    blocking: float
    # How much faster than chance `related` rises with the number of rules.
    related_pace: float

    def among(self, rules: int) -> "Bars":
        chance = CHANCE_FOR_TENFOLD * math.log10(max(rules, FEW_RULES) / USUAL_RULES)
        return replace(
            self,
            judged=self.judged + chance,
            related=self.related + self.related_pace * chance,
            suspect=self.suspect + NEARNESS_WEIGHT * chance,
            blocking=self.blocking + NEARNESS_WEIGHT * chance,
        )


# An agent makes hundreds of tool calls for each plan, so a needless warning costs far more there.
PROSE = Bars(judged=0.16, related=0.26, suspect=1.2, blocking=4.8, related_pace=0.3)
TOOL_CALL = Bars(judged=0.3, related=0.38, suspect=4.3, blocking=6.4, related_pace=2.1)


@dataclass(frozen=True)
class Finding:
    candidate: Candidate
    bars: Bars
    # The judge's probability that the step breaks the rule. None if it was not asked.
    breach: float | None = None

    @property
    def evidence(self) -> float:
        """The judge can see a breach in a pair on two subjects, so nearness must bear it out."""
        breach = UNJUDGED if self.breach is None else self.breach
        return _log_odds(breach) + NEARNESS_WEIGHT * self.candidate.nearness

    @property
    def verdict(self) -> Verdict:
        breach = self.breach or 0
        may_block = breach > LEAST_TO_BLOCK and not self.candidate.rule.is_part
        if may_block and self.evidence >= self.bars.blocking:
            return "blocked"
        is_suspect = breach > LEAST_TO_SUSPECT and self.evidence >= self.bars.suspect
        return "caution" if is_suspect or self.candidate.nearness >= self.bars.related else "clear"


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    # One for each rule, best first. Empty when the verdict is clear.
    findings: list[Finding]
    # False when a rule lay near and the judge could not read it.
    judged: bool = True


def rule_on(nearest: Nearest) -> Ruling:
    prose, tool_call = PROSE.among(nearest.rules), TOOL_CALL.among(nearest.rules)
    findings = [
        Finding(each, prose if each.step.is_prose else tool_call) for each in nearest.candidates
    ]
    judged = True
    blocked_steps = set()
    for number in _worth_judging(findings):
        step = findings[number].candidate.step
        if step in blocked_steps:
            continue
        findings[number] = replace(findings[number], breach=_breach(findings[number].candidate))
        judged &= findings[number].breach is not None
        if findings[number].verdict == "blocked":
            blocked_steps.add(step)
    findings.sort(key=lambda each: (GRAVEST_FIRST.index(each.verdict), -each.evidence))
    verdict = findings[0].verdict if findings else "clear"
    if verdict == "clear" and findings and not (judged and nearest.by_meaning):
        verdict = "caution"
    if verdict == "clear":
        return Ruling(verdict, [])
    return Ruling(verdict, _one_for_each_rule(findings), judged)


def _worth_judging(findings: Sequence[Finding]) -> list[int]:
    """The judge is nearly all of a check's cost, so it reads only a few pairs."""
    by_step: dict[str, list[float]] = {}
    wanted = []
    for number, finding in enumerate(findings):
        step, nearness = finding.candidate.step, finding.candidate.nearness
        # All the lines of a file share one allowance.
        rivals = by_step.setdefault("" if step.detail else step.text, [])
        rivals.append(nearness)
        least = max(finding.bars.judged, rivals[0] - JUDGED_WITHIN)
        most = JUDGED_FOR_ONE_STEP if rivals[0] >= finding.bars.related else JUDGED_WHEN_FAR
        if nearness >= least and len(rivals) <= most:
            wanted.append(number)
    return wanted[:MOST_JUDGED]


def _breach(candidate: Candidate) -> float | None:
    rule, step = candidate.rule, candidate.step
    if not judge.can_read(rule.text, step.text):
        return None
    try:
        return judge.classify("check", [as_pair(rule.kind, rule.text, step.text)])[0].contradiction
    except ModelUnavailable:
        return None


def _one_for_each_rule(findings: Sequence[Finding]) -> list[Finding]:
    best: dict[UUID, Finding] = {}
    for finding in findings:
        if not best or finding.candidate.nearness >= PROSE.judged / 2:
            best.setdefault(finding.candidate.rule.id, finding)
    return list(best.values())[:MOST_MATCHES]


def _log_odds(probability: float) -> float:
    odds = math.log((probability + 1e-6) / (1 - probability + 1e-6))
    return max(-ODDS_LIMIT, min(odds, ODDS_LIMIT))
