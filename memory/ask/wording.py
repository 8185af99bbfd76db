"""Phrase a memory as Ask's models were trained to read it. Changes need retraining."""

from collections.abc import Sequence

from memory.kinds import Kind

LONGEST_PART = 400
LABELS: dict[str, str] = {
    Kind.DECISION: "Decision",
    Kind.REJECTION: "Turned down",
    Kind.CONSTRAINT: "Rule",
    Kind.LESSON: "Lesson",
    Kind.SKILL: "How to",
    Kind.PREFERENCE: "Preference",
    Kind.TASK: "Task",
    Kind.PLAN: "Plan",
    Kind.QUESTION: "Open question",
}


def worded(kind: str, text: str, reason: str, alternatives: Sequence[str], replaced: str) -> str:
    parts = [
        f"{LABELS.get(kind, 'Fact')}: {text}",
        reason and f"Reason: {reason[:LONGEST_PART]}",
        f"Alternatives: {'; '.join(alternatives)[:LONGEST_PART]}." if alternatives else "",
        replaced and f"It replaced: {replaced[:LONGEST_PART]}",
    ]
    return " ".join(filter(None, parts))
