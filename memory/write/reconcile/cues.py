"""Rule-based tests on two statements, which catch the model's known mistakes."""

import re

from memory.search.terms import identifiers, terms

LONGEST_TO_RETIRE = 220


def any_of(words: str) -> re.Pattern[str]:
    choices = "|".join(" ".join(choice.split()) for choice in words.split(","))
    return re.compile(rf"\b(?:{choices})\b", re.IGNORECASE)


CHANGE = any_of(
    """now, no longer, any ?more, instead, these days, as of, after all, actually, correction,
    moved?, switched, changed, replaced, renamed, migrated, upgraded, raised, lowered, increased,
    reduced, cut, dropped, stopped, left, quit, cancell?ed, postponed, slipped, rescheduled,
    extended, took over, joined, became, renewed, finished"""
)
ADDITION = any_of("also, too, as well, another, additional(?:ly)?, in addition")
DOUBT = any_of(
    r"""might, maybe, perhaps, possibly, probably, considering, thinking, if, unless, rumou?r\w*,
    used to, previously, formerly, temporar\w+, for today, for now"""
)
PAST = any_of(
    """was, were, had, did, went, met, flew, ran, sent, took, gave, made, won, lost, paid, sold,
    bought, spoke, wrote, broke, fell, came, got, saw, held, spent,
    (?!decided|picked|selected)[a-z][a-z]+[a-df-z]ed"""
)
PRESENT = any_of("is, are, am, be, has, have, will, must, should, can, (?<=['’])(?:m|re|ve)")
NEGATION = any_of(r"no, not, never, only, sole\w*, \w+n['’]t")
# One subject can have these relations to many things.
MANY_VALUED = any_of(
    """depends? on, rel(?:y|ies) on, calls, talks to, integrates? with, supports, speaks?, likes,
    knows, sells?, ships? to, is a member of"""
)
QUALIFIER = any_of("before, after, least, most, above, below, over, under, all, some, may, must")
NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
NAME = re.compile(r"(?<!^)\b[A-Z][a-z]{2,}\b|^[A-Z][a-z]+[a-rt-z]\b")
SENTENCE_BREAK = re.compile(r"[a-z0-9)]{3}[.!?]\s+[A-Z]|\n[^\S\n]*\S")

# Statements about two different members of one of these sets can both be true.
SETS = (
    any_of(r"prod(?=uction\b|\b)\w*, staging, dev, sandbox"),
    any_of("ios, android"),
    re.compile(r"\b[A-Z]{2,10}-\d+\b|#\d+\b|\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{6,}\b"),
)
# After these words a number says which one, not how much.
NUMBERED = re.compile(
    r"\b(note|item|row|entry|record|number|no|id|memory|fact|task|ticket|issue|message|event|test"
    r"|case|order|invoice|build|batch|step|chapter|line|rule|customer|user|client|server)"
    r"[ ._-]{0,2}(\d+(?:[-./]\d+)*)\b(?! ?(?:%|[kmgt]i?b\b|\w+s\b(?:[.,]|$)))",
    re.IGNORECASE,
)
# The text before or after a number that marks it as an amount, a time or a version.
BEFORE_A_VALUE = re.compile(
    r"(?:(?i:\b(?:is|are|be|to|at|of|on|by|for|in|from|has|have|about|every|after|within|than|until"
    r"|over|under|now|port|version|week|room|floor)|[a-z]{3}s) |\w [A-Z][\w.]* |[$€£v=]|: )$"
)
AFTER_A_VALUE = re.compile(r"%| ?(?:[ap]m|[kmgt]i?b|ms|\w+s)\b", re.IGNORECASE)


def announces_change(text: str) -> bool:
    return bool(CHANGE.search(text))


def are_about_different_things(older: str, newer: str) -> bool:
    """Staging and production, two tickets, or note 7 and note 8."""
    first, second = _members(older), _members(newer)
    return any(first[name].isdisjoint(second[name]) for name in first.keys() & second.keys())


def are_worded_alike(older: str, newer: str) -> bool:
    first, second = set(terms(older)), set(terms(newer))
    return 2 * len(first & second) >= min(len(first), len(second))


def can_both_hold(older: str, newer: str) -> bool:
    """Whether, with no word of a change, the newer statement only adds to a list."""
    relations = [{each.lower() for each in MANY_VALUED.findall(text)} for text in (older, newer)]
    is_plain = not (announces_change(newer) or NEGATION.search(f"{older} {newer}"))
    are_amounts = NUMBER.search(older) and NUMBER.search(newer)
    return is_plain and not are_amounts and bool(relations[0] & relations[1])


def could_replace(older: str, newer: str) -> bool:
    """Whether the wording allows the newer statement to replace the whole of the older one."""
    if len(older) > LONGEST_TO_RETIRE or SENTENCE_BREAK.search(older):
        return False
    if ADDITION.search(newer) or DOUBT.search(newer) or "?" in newer:
        return False
    # Two things that happened can both have happened.
    if _is_event(older) and _is_event(newer) and not announces_change(newer):
        return False
    if template(older) == template(newer) and not _first_difference_is_a_value(older, newer):
        return False
    return not set(terms(older)).isdisjoint(terms(newer))


def details_agree(older: str, newer: str) -> bool:
    """False when each has a detail that the other lacks, or things have only changed places."""
    first, second = (terms(text, keep_stop_words=True) for text in (older, newer))
    if first != second and sorted(first) == sorted(second):
        return False
    for details_of in (_numbers, identifiers, _names, _qualifiers):
        only_older = set(details_of(older)) - {*details_of(newer), *second}
        only_newer = set(details_of(newer)) - {*details_of(older), *first}
        if only_older and only_newer:
            return False
    return True


def template(text: str) -> str:
    """Equal for texts that differ only in their numbers."""
    return NUMBER.sub("0", text)


def _members(text: str) -> dict[object, set[str]]:
    found: dict[object, set[str]] = {}
    for pattern in SETS:
        for member in pattern.findall(text):
            found.setdefault(pattern, set()).add(member.lower().removesuffix("uction"))
    for noun, number in NUMBERED.findall(text):
        found.setdefault(noun.lower(), set()).add(number)
    return found


def _first_difference_is_a_value(older: str, newer: str) -> bool:
    for old, new in zip(NUMBER.finditer(older), NUMBER.finditer(newer), strict=True):
        if old[0] != new[0]:
            before, after = older[: old.start()], older[old.end() :]
            follows_first_word = len(before.split()) <= 1
            is_value = BEFORE_A_VALUE.search(before) or AFTER_A_VALUE.match(after)
            return bool(is_value) and not follows_first_word
    return False


def _is_event(text: str) -> bool:
    return bool(PAST.search(text)) and not PRESENT.search(text)


def _numbers(text: str) -> list[str]:
    return [number.replace(",", "") for number in NUMBER.findall(text)]


def _names(text: str) -> list[str]:
    """A first word counts too, unless it is a plural, which a name seldom is."""
    return terms(" ".join(NAME.findall(text)))


def _qualifiers(text: str) -> list[str]:
    return [word.lower() for word in QUALIFIER.findall(text)]
