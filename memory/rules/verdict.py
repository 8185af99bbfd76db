"""Judge the nearest pairs of rule and step, and say what the caller should do.

The thresholds were chosen on the teams and the development split of `training/judging`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal
from uuid import UUID

from memory.inference import ModelUnavailable, judge
from memory.rules import exceptions
from memory.rules.actions import Step
from memory.rules.banned_commands import is_banned
from memory.rules.exceptions import ExceptionStatus
from memory.rules.gaps import Gap
from memory.rules.judge_input import as_pair
from memory.rules.matching import MOST_STATEMENTS, Candidate, Shortlist
from memory.rules.prescriptions import needs_breach

Verdict = Literal["blocked", "caution", "clear"]
BY_SEVERITY: tuple[Verdict, ...] = ("blocked", "caution", "clear")

MOST_MATCHES = 5
JUDGED_FOR_ONE_STEP = 5
JUDGED_WHEN_FAR = 1
MOST_JUDGED = 36
# Once the verdict is known, further pairs only add to the matches.
MOST_JUDGED_IF_BLOCKED = 12
# A rule this much farther away than a step's nearest is seldom the one that it breaks.
JUDGED_WITHIN = 0.08
SIMILARITY_WEIGHT = 12.0
ODDS_LIMIT = 4.0
# The breach probability of an unjudged pair, which so ranks above one judged harmless.
UNJUDGED = 0.3
LEAST_TO_BLOCK = 0.72
LIKELY = 0.5
LEAST_TO_SUSPECT = 0.1
# With more rules, the best similarity rises by chance: by this much for ten times as many.
CHANCE_FOR_TENFOLD = 0.08
USUAL_RULES = 30
FEW_RULES = 20


@dataclass(frozen=True)
class Thresholds:
    # Similarity from which a rule is judged, and from which it is shown whatever the judge says.
    judged: float
    related: float
    # Evidence of a breach from which it is shown, and from which it blocks.
    suspect: float
    blocking: float
    # How much faster than chance `related` rises with the number of rules.
    related_growth: float

    def among(self, rules: int) -> "Thresholds":
        chance = CHANCE_FOR_TENFOLD * math.log10(max(rules, FEW_RULES) / USUAL_RULES)
        return replace(
            self,
            judged=self.judged + chance,
            related=self.related + self.related_growth * chance,
            suspect=self.suspect + SIMILARITY_WEIGHT * chance,
            blocking=self.blocking + SIMILARITY_WEIGHT * chance,
        )


# An agent makes hundreds of tool calls for each plan, so a needless warning costs far more there.
PROSE = Thresholds(judged=0.16, related=0.26, suspect=1.2, blocking=4.8, related_growth=0.3)
TOOL_CALL = Thresholds(judged=0.3, related=0.38, suspect=4.3, blocking=6.4, related_growth=2.1)


@dataclass(frozen=True)
class Finding:
    candidate: Candidate
    thresholds: Thresholds
    # The judge's probability that the step breaks the rule. None if it was not asked.
    breach: float | None = None
    # The action meets an exception that the rule states.
    is_excepted: bool = False
    # What kept the judge from reading the pair, or all of it.
    gap: Gap | None = None

    @property
    def evidence(self) -> float:
        """The judge can see a breach between unrelated texts, so similarity counts too."""
        breach = UNJUDGED if self.breach is None else self.breach
        return _log_odds(breach) + SIMILARITY_WEIGHT * self.candidate.similarity

    @property
    def is_likely(self) -> bool:
        return (self.breach or 0) > LIKELY

    @property
    def is_harmless(self) -> bool:
        """The step does what the rule asks, or is merely on the subject of such a rule."""
        rule = self.candidate.rule
        if self.is_likely or self.gap or rule.is_foreign or self.is_breach:
            return False
        return needs_breach(rule.kind, rule.text, self.candidate.step)

    @property
    def is_breach(self) -> bool:
        step = self.candidate.step
        # A sentence may name a banned command without running it, so there the judge must agree.
        if (self.is_likely or not step.is_prose) and is_banned(self.candidate.rule.text, step):
            return True
        is_sure = (self.breach or 0) > LEAST_TO_BLOCK and self.evidence >= self.thresholds.blocking
        return is_sure and not self.is_excepted

    @property
    def verdict(self) -> Verdict:
        rule = self.candidate.rule
        if self.is_breach and not (rule.is_part or self.candidate.is_unplaced):
            return "blocked"
        if self.is_harmless:
            return "clear"
        is_suspect = (
            self.breach or 0
        ) > LEAST_TO_SUSPECT and self.evidence >= self.thresholds.suspect
        is_related = self.candidate.similarity >= self.thresholds.related or rule.is_foreign
        return "caution" if is_suspect or is_related else "clear"


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    # One for each rule, best first. Empty when the verdict is clear.
    findings: list[Finding]
    # False if the judge could not read a similar rule.
    judged: bool
    gaps: list[Gap]


def decide(nearest: Shortlist, steps: Sequence[Step]) -> Decision:
    prose, tool_call = PROSE.among(nearest.rules), TOOL_CALL.among(nearest.rules)
    findings = [
        Finding(each, prose if each.step.is_prose else tool_call) for each in nearest.candidates
    ]
    gaps = set(nearest.gaps)
    judged = True
    blocked_steps: set[Step] = set()
    said = [step.text for step in steps[:MOST_STATEMENTS] if not step.detail]
    for count, number in enumerate(_worth_judging(findings)):
        step = findings[number].candidate.step
        if blocked_steps and count >= MOST_JUDGED_IF_BLOCKED:
            break
        if count >= MOST_JUDGED:
            gaps.add(Gap.MANY_STEPS)
            break
        if step in blocked_steps:
            continue
        finding = findings[number] = _judged(findings[number], said)
        judged &= finding.breach is not None
        if finding.verdict == "blocked":
            blocked_steps.add(step)
        elif finding.is_breach:
            gaps.add(Gap.NO_FILE if finding.candidate.is_unplaced else Gap.LONG_RULE)
        elif finding.gap:
            gaps.add(finding.gap)
    findings.sort(key=lambda each: (BY_SEVERITY.index(each.verdict), -each.evidence))
    verdict = findings[0].verdict if findings else "clear"
    if verdict == "clear" and gaps:
        verdict = "caution"
    shown = [] if verdict == "clear" else _one_for_each_rule(findings)
    return Decision(verdict, shown, judged, [gap for gap in Gap if gap in gaps])


def _worth_judging(findings: Sequence[Finding]) -> list[int]:
    """The judge is nearly all of a check's cost. It reads each step's nearest rule first."""
    by_step: dict[str, list[float]] = {}
    wanted = []
    for number, finding in enumerate(findings):
        step, similarity = finding.candidate.step, finding.candidate.similarity
        # All the lines of a file share one quota.
        similarities = by_step.setdefault("" if step.detail else step.text, [])
        similarities.append(similarity)
        least = max(finding.thresholds.judged, similarities[0] - JUDGED_WITHIN)
        most = (
            JUDGED_FOR_ONE_STEP
            if similarities[0] >= finding.thresholds.related
            else JUDGED_WHEN_FAR
        )
        if similarity >= least and len(similarities) <= most:
            wanted.append((len(similarities), number))
    return [number for _, number in sorted(wanted)]


def _judged(finding: Finding, said: Sequence[str]) -> Finding:
    rule, step = finding.candidate.rule, finding.candidate.step
    if not judge.can_read(rule.text, step.text):
        return replace(finding, gap=Gap.FOREIGN_RULE if rule.is_foreign else Gap.FOREIGN_ACTION)
    split_rule = exceptions.split_rule(rule.text)
    pairs = [as_pair(rule.kind, rule.text, step.text)]
    try:
        status = exceptions.status(split_rule, step.text, said) if split_rule.exceptions else None
        if status is ExceptionStatus.UNMET:
            pairs.append(as_pair(rule.kind, split_rule.ban, step.text))
        breach = max(each.contradiction for each in judge.classify("check", pairs))
        gap = None if judge.fits(pairs[-1]) else Gap.CUT_SHORT
    except ModelUnavailable:
        return replace(finding, gap=Gap.NO_JUDGE)
    return replace(finding, breach=breach, is_excepted=status is ExceptionStatus.MET, gap=gap)


def _one_for_each_rule(findings: Sequence[Finding]) -> list[Finding]:
    best: dict[UUID, Finding] = {}
    for finding in findings:
        is_near = finding.candidate.similarity >= PROSE.judged / 2 and not finding.is_harmless
        if not best or is_near or finding.verdict != "clear":
            best.setdefault(finding.candidate.rule.id, finding)
    return list(best.values())[:MOST_MATCHES]


def _log_odds(probability: float) -> float:
    odds = math.log((probability + 1e-6) / (1 - probability + 1e-6))
    return max(-ODDS_LIMIT, min(odds, ODDS_LIMIT))
