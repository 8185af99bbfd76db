"""Decides a comparison's outcome from the two memories' kinds, keys, dates and authors."""

import re

from django.utils import timezone

from memory.kinds import RULES, Kind
from memory.models import Memory
from memory.text import globs, spelling
from memory.write.reconcile import cues, pairs

FIRST_PERSON = re.compile(r"\b(I|[Mm]y|[Mm]e|[Mm]ine|[Tt]he user)\b|^User\b")
# These are open or done, not true or false, so they can only be repeated.
OPEN_ITEMS = frozenset({Kind.TASK, Kind.QUESTION})


def may_compare(first: Memory, second: Memory) -> bool:
    if max(len(first.text), len(second.text)) > pairs.LONGEST:
        return False
    if "files" in first.provenance and "files" in second.provenance:
        # Both are written down now, and only a change to its file ends either.
        return False
    if first.key and second.key:
        # Different keys never conflict, and equal keys were resolved at the time of writing.
        return False
    if first.kind != second.kind and OPEN_ITEMS & {first.kind, second.kind}:
        return False
    if _ends_before(first, second) or _ends_before(second, first) or _apply_apart(first, second):
        return False
    is_personal = FIRST_PERSON.search(first.text) or FIRST_PERSON.search(second.text)
    # In a subject's memories "I" is the subject, whichever agent wrote them down.
    speakers = {one.acting_for_id or one.author_id for one in (first, second)}
    return not is_personal or bool(first.subject) or len(speakers) == 1


def in_order(first: Memory, second: Memory) -> tuple[Memory, Memory]:
    older, newer = sorted((first, second), key=lambda each: (each.said_at, each.created_at))
    return older, newer


def outcome(relation: pairs.Relation, *, memory: Memory, other: Memory) -> pairs.Relation:
    """`memory` is the one being reconciled, and `other` is its neighbour."""
    older, newer = in_order(other, memory)
    if spelling.differ_only_in_case(older.text, newer.text):
        # The judge ignores case. Two bans or two tasks can both hold.
        can_clash = older.kind not in RULES | OPEN_ITEMS
        is_clash = can_clash and spelling.differ_in_code(older.text, newer.text)
        return "contradicts" if is_clash else "compatible"
    if relation == "restates":
        return relation if older.kind == newer.kind else "compatible"
    if older.kind in OPEN_ITEMS or _were_said_together(older, newer):
        return "compatible"
    if (older.kind in RULES) != (newer.kind in RULES):
        # The judge takes a ban to contradict anything on its topic, though both can be true.
        return "contradicts" if relation == "replaces" else "compatible"
    # Somebody has just edited or approved it, so its date does not show that it is out of date.
    was_just_touched = older == memory and memory.version > 1
    if relation == "replaces" and (was_just_touched or not _may_retire(older, newer)):
        return "contradicts"
    return relation


def _may_retire(older: Memory, newer: Memory) -> bool:
    if older.pinned or older.key:
        return False
    if (older.occurred_at, older.created_at) == (newer.occurred_at, newer.created_at):
        return False
    is_to_come = newer.valid_from is not None and newer.valid_from > timezone.now()
    is_only_a_plan = newer.kind == Kind.PLAN and older.kind != Kind.PLAN
    if is_to_come or newer.valid_until or is_only_a_plan:
        return False
    if older.kind in RULES:
        return newer.correction or cues.announces_change(newer.text)
    return True


def _apply_apart(first: Memory, second: Memory) -> bool:
    """A rule for some files neither repeats nor replaces one for others, or one for all."""
    if globs.are_same(first.paths, second.paths):
        return False
    is_binding = {first.kind, second.kind} & {*RULES, Kind.PREFERENCE}
    return bool(is_binding or (first.paths and second.paths))


def _were_said_together(first: Memory, second: Memory) -> bool:
    are_extracted = all("extractor" in each.provenance for each in (first, second))
    is_one_moment = first.occurred_at == second.occurred_at
    return are_extracted and is_one_moment and not cues.announces_change(second.text)


def _ends_before(first: Memory, second: Memory) -> bool:
    begins = second.valid_from or second.occurred_at
    return first.valid_until is not None and first.valid_until <= begins
