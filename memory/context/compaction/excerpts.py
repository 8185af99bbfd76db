"""Chooses the sentences of a dropped message that the summary keeps. In doubt, it keeps one.

The quick reader's tagger reads what a user wrote, and cue words cover the rest.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from memory.capture.pieces import sentences_of
from memory.capture.prose import blocks_of
from memory.capture.quick.proposals import PriorTurn, prior_turn_of
from memory.capture.quick.tagger import Point, points_in
from memory.capture.types import Turn
from memory.context.render import CONTINUES, RULES_HEADING, inert
from memory.inference import ModelUnavailable
from memory.text.served import SERVED_CONTEXT, without_served_context

SUMMARY_OPENING = "<teamlore-context summary>\n"
REST_HEADING = "## What else was said\n"
# The tagger reads this much of one call, and of a long message only its two ends.
MOST_CHARACTERS_READ = 80_000
LONGEST_READ = 6_000
LONGEST_OPTIONAL = 240
# Of a very long sentence, this many characters are kept on each side of its cue words.
AROUND_A_CUE = 300
SHORT_PART = 8
# Thresholds on the tagger's probability that a sentence is a rule.
SURE_ABOVE = 0.5
LIKELY_ABOVE = 0.15
DENIED_BELOW = 0.02

ORDERS = re.compile(
    r"\b(?:never|do not|don['’]?t|must(?:n['’]t)?|always|forbid\w*|prohibit\w*|banned|reject\w*"
    r"|not (?:allowed|permitted|acceptable)|off.limits|under no circumstances|no way"
    r"|nunca|jamás|jamais|niemals|verboten|prohibido|interdit|никогда|нельзя|запрещ\w+)\b"
    r"|不要|不得|不能|不许|不准|禁止|必须|切勿|千万|拒绝|絶対|必ず|ないで|却下|금지|하지 마|절대",
    re.IGNORECASE,
)
_HEDGES = re.compile(
    r"\b(?:no|nope|nah|not|cannot|stop|avoid|only|without|rather|instead|rules?|polic(?:y|ies)"
    r"|constraints?|veto\w*|required?|ha(?:s|ve) to|make sure|at (?:most|least)|keep|leave)\b"
    r"|n['’]t\b",
    re.IGNORECASE,
)
_OPENS_WITH_AN_ORDER = re.compile(
    r"[\W\d]*+(?:(?:please|and|but|also|just|\w+:),? )*(?:never|do not|don['’]?t|always)\b", re.I
)
_INTRODUCES_RULES = re.compile(
    r"(?:rules?|constraints?|never|not|n['’]t|avoid|must|forbidden)\b.{0,40}:[*_\s]*$", re.I
)
_ITEM = re.compile(r"\s*(?:[-*•]|\d+[.)])\s")


class Priority(IntEnum):
    # It fills what room is left.
    OPTIONAL = 0
    # Probably a rule. Older messages are dropped to make room for it.
    LIKELY = 1
    # The call fails rather than lose it.
    REQUIRED = 2


@dataclass(frozen=True)
class Excerpt:
    # One list item, safe to put in the summary.
    line: str
    priority: Priority
    score: float


class Excerpter:
    """Reads the turns of one call, and limits how much of them goes to the tagger."""

    def __init__(self) -> None:
        self._allowance = MOST_CHARACTERS_READ
        self._points: dict[tuple[str, str], list[Point]] = {}

    @property
    def used_model(self) -> bool:
        """False once anything that a user wrote had to be judged by cue words alone."""
        return self._allowance >= 0

    def excerpts(self, turn: Turn, before: Sequence[Turn]) -> list[Excerpt]:
        text = without_served_context(turn.text)
        if turn.role == "user":
            # Only a user's blocks count: an assistant may have copied one from a tool's output.
            blocks = SERVED_CONTEXT.findall(turn.text)
            carried = [excerpt for block in blocks for excerpt in _carried(block)]
            return carried + list(self._from_user(text, before))
        found = [(_around_cue(one), 0.6) for one in sentences_of(text) if ORDERS.search(one)]
        found += [(one[:LONGEST_OPTIONAL], 0.2) for one in sentences_of(text[:LONGEST_READ])[:1]]
        return [_excerpt("assistant", words, Priority.OPTIONAL, score) for words, score in found]

    def _from_user(self, text: str, before: Sequence[Turn]) -> Iterator[Excerpt]:
        prior = prior_turn_of(before) if before and before[-1].role == "assistant" else None
        blocks = blocks_of(text, longest=LONGEST_READ)
        points = [
            point
            for number, block in enumerate(blocks)
            for point in self._read(block, prior.shown if prior and not number else "")
        ]
        # A point may be part of a sentence, or give its reason in the next one.
        parts = [(part, point) for point in points for part in sentences_of(point.words)]
        is_first_request = all(turn.role != "user" for turn in before)
        listing_rules = False
        for index, sentence in enumerate(sentences_of(text)):
            about = [point for part, point in parts if _is_within(part, sentence)]
            priority, score = _classify(sentence, about, is_prose=bool(blocks))
            listing_rules &= bool(_ITEM.match(sentence))
            if listing_rules or _INTRODUCES_RULES.search(sentence[-200:]):
                listing_rules, priority = True, max(priority, Priority.LIKELY)
            if priority:
                answered = prior if index < 2 and _refers_back(about, prior) else None
                yield _excerpt(_speaker(answered), _around_cue(sentence), priority, score)
            elif index == 0 and prior and prior.is_proposal:
                # It may be a refusal that neither the tagger nor the cue words recognise.
                score = max(score, 0.8)
                yield _excerpt(_speaker(prior), sentence[:LONGEST_OPTIONAL], priority, score)
            elif index == 0 or score > SURE_ABOVE:
                score = 1.0 if is_first_request and index == 0 else max(score, 0.3)
                yield _excerpt("user", sentence[:LONGEST_OPTIONAL], priority, score)

    def _read(self, block: str, after: str) -> list[Point]:
        if (block, after) not in self._points:
            self._allowance -= len(block) + len(after)
            self._points[block, after] = []
            try:
                if self._allowance >= 0:
                    self._points[block, after] = points_in(block, after=after)
            except ModelUnavailable:
                self._allowance = -1
        return self._points[block, after]


def served_rules(block: str) -> list[str]:
    """The items under the rules' heading of a block that Teamlore wrote."""
    return _items_under(RULES_HEADING, block)


def _items_under(heading: str, block: str) -> list[str]:
    section = block.partition(f"\n{heading}")[2].partition("\n## ")[0]
    return [f"{item}\n" for item in re.findall(rf"(?m)^- .*(?:{re.escape(CONTINUES)}.*)*", section)]


def _carried(block: str) -> Iterator[Excerpt]:
    """An earlier summary's rules are required. A context's are not, as it can be fetched again."""
    priority = Priority.REQUIRED if block.startswith(SUMMARY_OPENING) else Priority.LIKELY
    yield from (Excerpt(line, priority, 1.0) for line in served_rules(block))
    yield from (Excerpt(line, Priority.OPTIONAL, 0.5) for line in _items_under(REST_HEADING, block))


def _classify(sentence: str, points: Sequence[Point], *, is_prose: bool) -> tuple[Priority, float]:
    is_order = bool(ORDERS.search(sentence))
    if not points:
        if is_order:
            is_plain = _OPENS_WITH_AN_ORDER.match(sentence)
            return Priority.REQUIRED if is_plain else Priority.LIKELY, SURE_ABOVE
        is_hedged = is_prose and len(sentence) < LONGEST_OPTIONAL and _HEDGES.search(sentence)
        return Priority.LIKELY if is_hedged else Priority.OPTIONAL, 0.0
    as_rule = max(one.classes["constraint"] + one.classes["rejection"] for one in points)
    as_standing = as_rule + max(one.classes["preference"] for one in points)
    score = max(1 - one.classes["nothing"] for one in points)
    opens_with_order = _OPENS_WITH_AN_ORDER.match(sentence)
    if as_rule > (LIKELY_ABOVE if opens_with_order else SURE_ABOVE):
        return Priority.REQUIRED, as_rule
    has_cue = is_order or _HEDGES.search(sentence)
    is_cued = has_cue and (as_standing > DENIED_BELOW or score > 0.5)
    if as_standing > LIKELY_ABOVE or is_cued or opens_with_order:
        return Priority.LIKELY, as_standing
    return Priority.OPTIONAL, 0.9 if is_order else 0.9 * score


def _is_within(part: str, sentence: str) -> bool:
    """A part as short as "No" is within too many sentences."""
    return part in sentence if len(part) > SHORT_PART else sentence.startswith(part)


def _refers_back(points: Sequence[Point], prior: PriorTurn | None) -> bool:
    """A reply such as "No, not that" means nothing without what it answers."""
    if prior is None:
        return False
    return any(point.flags["reply"] > 0.2 for point in points) or prior.is_proposal


def _speaker(answered: PriorTurn | None) -> str:
    return f'user, answering "{answered.text}"' if answered else "user"


def _around_cue(sentence: str) -> str:
    cues = list(ORDERS.finditer(sentence))
    if len(sentence) <= 4 * AROUND_A_CUE or not cues:
        return sentence
    return sentence[max(cues[0].start() - AROUND_A_CUE, 0) : cues[-1].end() + AROUND_A_CUE]


def _excerpt(speaker: str, words: str, priority: Priority, score: float) -> Excerpt:
    return Excerpt(f"- {inert(f'{speaker}: {words}')}\n", priority, score)
