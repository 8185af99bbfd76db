"""The kinds of memory, and the one table of policy about them."""

from dataclasses import dataclass

from django.db import models


class Kind(models.TextChoices):
    FACT = "fact"
    DECISION = "decision"
    REJECTION = "rejection"
    CONSTRAINT = "constraint"
    PREFERENCE = "preference"
    QUESTION = "question"
    TASK = "task"
    PLAN = "plan"
    LESSON = "lesson"
    SKILL = "skill"
    EPISODE = "episode"
    SUMMARY = "summary"


@dataclass(frozen=True)
class KindPolicy:
    # Under the balanced policy. None never fades.
    half_life_days: float | None
    lane: str
    section: str
    importance: float
    # No job archives it or summarises it away.
    protected: bool = False


POLICY: dict[str, KindPolicy] = {
    Kind.CONSTRAINT: KindPolicy(None, "rules", "Constraints", 0.9, protected=True),
    Kind.REJECTION: KindPolicy(None, "rules", "Rejections", 0.9, protected=True),
    Kind.DECISION: KindPolicy(730, "state", "Decisions", 0.8, protected=True),
    Kind.QUESTION: KindPolicy(90, "state", "Open questions", 0.5),
    Kind.TASK: KindPolicy(90, "state", "Tasks", 0.6, protected=True),
    Kind.PLAN: KindPolicy(90, "state", "Plans", 0.6),
    Kind.PREFERENCE: KindPolicy(730, "preferences", "Preferences", 0.6),
    Kind.FACT: KindPolicy(180, "recalled", "Facts", 0.5),
    Kind.LESSON: KindPolicy(365, "recalled", "Lessons", 0.7),
    Kind.SKILL: KindPolicy(365, "skills", "Skills", 0.6),
    Kind.EPISODE: KindPolicy(60, "recalled", "Episodes", 0.3),
    Kind.SUMMARY: KindPolicy(365, "recalled", "Summaries", 0.5),
}

RULES: frozenset[str] = frozenset({Kind.CONSTRAINT, Kind.REJECTION})
RESOLVABLE: frozenset[str] = RULES | {Kind.QUESTION, Kind.TASK, Kind.PLAN}
# Generated from other records. They are never linked or promoted to another scope.
SUMMARY_KINDS: frozenset[str] = frozenset({Kind.EPISODE, Kind.SUMMARY})
LINKABLE: frozenset[str] = frozenset(Kind.values) - SUMMARY_KINDS
