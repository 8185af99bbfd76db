"""Whether two memories of different scopes are duplicates, in conflict, or neither.

The local judge decides. A new link's first scan would use up a language model's daily cap.
"""

from collections.abc import Sequence

from federation.models import Pair, Verdict, mark_of
from federation.promotions import speaker_id
from memory.models import Memory
from memory.text import spelling
from memory.write.reconcile import cues, neighbours, pairs, policy


def judge(candidates: Sequence[tuple[Memory, Memory]]) -> list[Pair]:
    """A verdict for each candidate pair, in order. New verdicts are returned unsaved."""
    ordered = [sorted(candidate, key=lambda memory: memory.id) for candidate in candidates]
    stored = Pair.objects.filter(
        first__in={first.id for first, _ in ordered},
        second__in={second.id for _, second in ordered},
    )
    known = {(one.first_id, one.second_id, one.first_mark, one.second_mark): one for one in stored}
    found = []
    for first, second in ordered:
        first_mark, second_mark = mark_of(first), mark_of(second)
        pair = known.get((first.id, second.id, first_mark, second_mark)) or Pair(
            first=first,
            second=second,
            first_mark=first_mark,
            second_mark=second_mark,
            verdict=verdict(first, second),
        )
        found.append(pair)
    return found


def verdict(one: Memory, other: Memory) -> Verdict:
    """Raises ModelUnavailable."""
    is_personal = policy.FIRST_PERSON.search(one.text) or policy.FIRST_PERSON.search(other.text)
    if is_personal and speaker_id(one) != speaker_id(other):
        return Verdict.NEITHER
    if (one.kind, one.body) == (other.kind, other.body) and spelling.is_repeat(
        one.text, other.text
    ):
        return Verdict.DUPLICATE
    older, newer = policy.in_order(one, other)
    if one.key and one.key == other.key:
        # A key has only one current value.
        agree = one.body == other.body and _relation(older, newer) == "restates"
        return Verdict.DUPLICATE if agree else Verdict.CONFLICT
    if neighbours.NEVER_COMPARED & {one.kind, other.kind} or not policy.may_compare(one, other):
        return Verdict.NEITHER
    # Across a link nothing is replaced, so even a sure change is a conflict for people to settle.
    outcome = policy.outcome(_relation(older, newer), memory=newer, other=older)
    verdicts = {"restates": Verdict.DUPLICATE, "compatible": Verdict.NEITHER}
    return verdicts.get(outcome, Verdict.CONFLICT)


def could_be_duplicates(one: Memory, other: Memory) -> bool:
    """A cheap filter to run before the model."""
    return cues.details_agree(one.text, other.text)


def _relation(older: Memory, newer: Memory) -> pairs.Relation:
    return pairs.compare(older.text, newer.text)
