"""Judge the nearest pairs of rule and step, and say what the caller should do.

The thresholds were chosen on the development split of `training/judging`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from memory.providers import ModelUnavailable, judge
from memory.recall.check.nearness import Candidate, Nearest
from memory.recall.check.wording import as_pair

Verdict = Literal["blocked", "caution", "clear"]

MOST_MATCHES = 5
JUDGED_FOR_ONE_STEP = 3
MOST_JUDGED = 12
# A rule this much farther away than a step's nearest is seldom the one that it breaks.
JUDGED_WITHIN = 0.25
NEARNESS_WEIGHT = 12.0
ODDS_LIMIT = 4.0


@dataclass(frozen=True)
class Bars:
    # Nearness from which a rule is judged, and from which it is shown whatever the judge says.
    judged: float
    related: float
    # Evidence of a breach from which it is shown, and from which it blocks.
    suspect: float
    blocking: float


# An agent makes hundreds of tool calls for each plan, so a needless warning costs far more there.
PROSE = Bars(judged=0.12, related=0.25, suspect=2.0, blocking=5.5)
TOOL_CALL = Bars(judged=0.2, related=0.62, suspect=5.0, blocking=7.5)


@dataclass(frozen=True)
class Finding:
    candidate: Candidate
    # The judge's probability that the step breaks the rule. None if it was not asked.
    breach: float | None = None

    @property
    def evidence(self) -> float:
        """The judge can see a breach in a pair on two subjects, so nearness must bear it out."""
        odds = -ODDS_LIMIT / 2 if self.breach is None else _log_odds(self.breach)
        return odds + NEARNESS_WEIGHT * self.candidate.nearness

    @property
    def verdict(self) -> Verdict:
        bars = _bars(self.candidate)
        is_likely = self.breach is not None and self.breach > 0.5
        if is_likely and self.evidence >= bars.blocking and not self.candidate.rule.is_part:
            return "blocked"
        if self.candidate.nearness >= bars.related:
            return "caution"
        is_suspect = self.breach is not None and self.breach > 0.1
        return "caution" if is_suspect and self.evidence >= bars.suspect else "clear"


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    # One for each rule, best first. Empty when the verdict is clear.
    findings: list[Finding]
    # False when a rule lay near and the judge could not read it.
    judged: bool = True


def rule_on(nearest: Nearest) -> Ruling:
    wanted = worth_judging(nearest.candidates)
    pairs = {each: as_pair(each.rule.kind, each.rule.text, each.step.text) for each in wanted}
    readable = [each for each in wanted if judge.can_read(each.rule.text, each.step.text)]
    try:
        rows = judge.classify("check", [pairs[each] for each in readable])
        breaches = {each: row.contradiction for each, row in zip(readable, rows, strict=True)}
    except ModelUnavailable:
        breaches = {}
    findings = [Finding(each, breaches.get(each)) for each in nearest.candidates]
    order = ("blocked", "caution", "clear")
    findings.sort(key=lambda finding: (order.index(finding.verdict), -finding.evidence))
    judged = len(breaches) == len(wanted)
    verdict = findings[0].verdict if findings else "clear"
    if verdict == "clear" and findings and not (judged and nearest.by_meaning):
        verdict = "caution"
    if verdict == "clear":
        return Ruling(verdict, [])
    return Ruling(verdict, _one_for_each_rule(findings), judged)


def worth_judging(candidates: Sequence[Candidate]) -> list[Candidate]:
    """The judge is nearly all of a check's cost, so it reads only a few pairs."""
    by_step: dict[object, list[Candidate]] = {}
    wanted = []
    for candidate in candidates:
        rivals = by_step.setdefault((candidate.step.detail and "details") or candidate.step, [])
        rivals.append(candidate)
        least = max(_bars(candidate).judged, rivals[0].nearness - JUDGED_WITHIN)
        if candidate.nearness >= least and len(rivals) <= JUDGED_FOR_ONE_STEP:
            wanted.append(candidate)
    return wanted[:MOST_JUDGED]


def _one_for_each_rule(findings: Sequence[Finding]) -> list[Finding]:
    best = {}
    for finding in findings:
        is_near = finding.candidate.nearness >= PROSE.judged
        if is_near or not best:
            best.setdefault(finding.candidate.rule.id, finding)
    return list(best.values())[:MOST_MATCHES]


def _bars(candidate: Candidate) -> Bars:
    return PROSE if candidate.step.is_prose else TOOL_CALL


def _log_odds(probability: float) -> float:
    odds = math.log((probability + 1e-6) / (1 - probability + 1e-6))
    return max(-ODDS_LIMIT, min(odds, ODDS_LIMIT))
