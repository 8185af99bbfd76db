"""Finds the statements in a user's turn that may be worth keeping, worded to stand alone.

The tagger splits a turn into too many points, so those that would mislead alone are joined again
here. `durability` then decides which are kept.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from memory.capture.pieces import pieces_of, sentences_of
from memory.capture.prose import LONGEST_READ, asserted_blocks, without_pasted
from memory.capture.quick import durability, phrasing
from memory.capture.quick.proposals import PriorTurn, prior_turn_of
from memory.capture.quick.tagger import Point, is_english, points_in
from memory.capture.types import Quote, Turn

LONGEST_STATEMENT = 400
# The tagger's probability that a point is worth keeping, below which it is not even judged.
LEAST_WORTH = 0.2
SURELY_NOTHING = 0.2
SHORT_ITEM_WORDS = 2
LONGEST_ANTECEDENT = 160

_REMEMBER = re.compile(
    r"(?:(?<=[.!?\n] )|^)(?:(?:please|also|and|just),? ){0,2}"
    r"(?:(?:remember|note|keep in mind|bear in mind|don['’]t forget)(?: that |: |, )"
    r"|remember this: |for (?:the )?(?:record|future reference)[,:] )",
    re.IGNORECASE | re.MULTILINE,
)
_LIST = re.compile(
    r"^(?P<lead>[^\n]{1,400}):[*_ \t]{0,9}\n{1,2}"
    r"(?P<items>(?:[ \t]{0,9}(?:[-*•]|\d{1,2}[.)]) [^\n]+(?:\n{1,2}|\Z))+)",
    re.MULTILINE,
)
_BANS_THESE = re.compile(
    r"(?:please )?(never|do not|don['’]?t)(?: ever)? do (?:any of )?(?:these|the following|this)"
    r"(?: things)?",
    re.IGNORECASE,
)
_RULE_ABOUT_IT = re.compile(r"(?:it|they) (?:must|(?:should|may) (?:never|always|only))\b", re.I)
_NAMES = re.compile(r"(?:The|Our|Your|`)[^?]+\.")
_ITEM_MARK = re.compile(r"^\s*(?:[-*•]|\d{1,2}[.)]) +")
# A sentence that begins like this qualifies the one before it.
_LIMITS = re.compile(
    r"\W{0,3}(?:(?:but |and )?(?:unless|except|until|only (?:if|when|for|with|in|on|after)"
    r"|not (?:if|when|unless|until))|(?:the )?(?:only |one |sole )?exceptions?|otherwise"
    r"|provided|as long as"
    r"|apart from|other than|(?:but )?(?:that|this) (?:rule )?(?:only applies|applies only|excludes"
    r"|(?:does not|doesn['’]t) (?:apply|include|cover)))\b"
    r"|[^.!?]{0,80}\b(?:(?:is|are) (?:exempt|the (?:only |one )?exception|an exception)"
    r"|(?:is|are) (?:fine|ok|okay|allowed),? though)\b",
    re.IGNORECASE,
)
# A clause that begins like this needs the rest of its sentence.
_SUBORDINATE = re.compile(
    r"\W{0,3}(?:(?:and|also|so) )?(?:if|when|whenever|unless|except|until|but|only|not|or|since|as"
    r"|because|for|in|on|at|before|after|while|once|during|with|without|which|where|instead|rather"
    r"|even|including|especially|from now|going forward|today|tonight|this (?:week|time))\b",
    re.IGNORECASE,
)
_STARTS_ANEW = re.compile(r"(?:oh,? )?(?:and|also|plus|btw|separately)\b", re.IGNORECASE)
_SAYS_NO = re.compile(
    r"\W{0,3}(?:no+|nope|nah|never|(?:absolutely|definitely|let['’]?s) not)\b", re.I
)
SOUNDS_DURABLE = re.compile(
    r"\b(?:always|never|from now on|going forward|in (?:the )?future|(?:every|each) time|whenever"
    r"|by default|prefer|without asking|where(?:ver)? (?:possible|we can)|as a rule|in general"
    r"|in this (?:repo\w*|project|code ?base)"
    r"|we(?:['’]ve| have)? (?:chose|picked|decided|agreed|settled|went with))\b",
    re.IGNORECASE,
)
_FORBIDS = re.compile(r"\W*(?:do not|don['’]?t)\b", re.IGNORECASE)
_PRONOUN = re.compile(r"\b(?:it|that|this|them|those)\b", re.IGNORECASE)
_EXPLAINS = re.compile(r"(?:we|it|they|that|there|our|nobody|no one|too)\b", re.IGNORECASE)
_ORDERS = re.compile(
    r"\b(?:never|always|must|should|only|need to)\b|\?|^\W*(?:do not|don['’]?t|use|also|and)\b",
    re.I,
)


@dataclass(frozen=True, kw_only=True)
class Candidate:
    text: str
    reason: str
    # The tagger's output for it.
    point: Point
    # The spans of the turn that it is made of.
    quotes: tuple[str, ...]
    # The proposal that it turns down, where the text is taken from that.
    refused: PriorTurn | None = None
    # The sentence of the turn before that names its subject, where the text repeats that.
    antecedent: Quote | None = None

    @property
    def label(self) -> str:
        return "rejection" if self.refused else self.point.label

    def was_asked_for(self, message: str) -> bool:
        """Whether "remember that" or the like comes straight before it."""
        start = message.find(self.quotes[0])
        before = message[max(start - 80, 0) : start]
        return any(found.end() == len(before) for found in _REMEMBER.finditer(before))

    def as_pair(self, message: str) -> tuple[str, str]:
        return durability.as_pair(
            statement=f"{self.text} {self.reason}".strip(),
            message=message,
            start=0 if self.was_asked_for(message) else min(map(message.find, self.quotes)),
            refusal=self.refused is not None,
        )


def candidates_in(turn: Turn, before: Sequence[Turn]) -> list[Candidate]:
    """`before` holds the turns that precede it. Raises ModelUnavailable."""
    blocks = [
        part
        for block in asserted_blocks(turn.text)
        if is_english(block)
        for part in _REMEMBER.split(block)
        if part.strip()
    ]
    prior = prior_turn_of(before) if blocks and turn.text.lstrip().startswith(blocks[0]) else None
    found = list(_with_subject_of(turn, blocks, before))
    for number, block in enumerate(blocks):
        position = 0
        for listing in [*_LIST.finditer(block), None]:
            lead = "".join(sentences_of(listing["lead"])[-1:]) if listing else ""
            end = listing.start() + listing["lead"].rfind(lead) if listing else len(block)
            answered = prior if number == position == 0 else None
            found += _in_prose(block[position:end], answered)
            if listing:
                found += _in_list(lead, listing["items"])
                position = listing.end()
    unique = {each.text: each for each in found if len(each.text) <= LONGEST_STATEMENT}
    return list(unique.values())


def is_unreadable(text: str) -> bool:
    """Whether the speaker's own words are in a language that the models do not know."""
    own = " ".join(without_pasted(text)).strip()
    return bool(own) and not is_english(own[:LONGEST_READ])


def _in_list(lead: str, listing: str) -> Iterator[Candidate]:
    """Each item keeps the line that introduces it, which may be what says "never"."""
    items = [_ITEM_MARK.sub("", line, count=1).strip() for line in listing.splitlines()]
    items = list(filter(None, items))
    is_names = all(len(item.split()) <= SHORT_ITEM_WORDS for item in items)
    for group in [items] if is_names else [[item] for item in items]:
        text = phrasing.tidy(_under(lead.strip("*_"), ", ".join(group)))
        points = points_in(text) if len(text) <= LONGEST_STATEMENT else []
        best = max(points, key=lambda point: point.worth, default=None)
        if best and best.worth >= LEAST_WORTH:
            yield Candidate(text=text, reason="", point=best, quotes=(*group, lead))


def _under(lead: str, item: str) -> str:
    """Under "Never do these things", an item becomes a plain ban, which `check` reads best."""
    if ban := _BANS_THESE.fullmatch(lead):
        return f"{ban[1]} {item[0].lower() if item[1:2].islower() else item[0]}{item[1:]}"
    return f"{lead}: {item}"


def _with_subject_of(turn: Turn, blocks: list[str], before: Sequence[Turn]) -> Iterator[Candidate]:
    """After one short statement, "It must never…" is kept with that statement."""
    if not (blocks and before and _RULE_ABOUT_IT.match(turn.text)):
        return
    said = before[-1].text.strip()
    if len(said) > LONGEST_ANTECEDENT or len(sentences_of(said)) > 1 or not _NAMES.fullmatch(said):
        return
    for point in _rejoined(points_in(blocks[0]))[:1]:
        yield Candidate(
            text=f"{said} {phrasing.tidy(point.statement)}",
            reason=phrasing.tidy(point.reason),
            point=point,
            quotes=(point.words,),
            antecedent=Quote(before[-1].id, said),
        )


def _in_prose(text: str, prior: PriorTurn | None) -> Iterator[Candidate]:
    proposal = prior if prior and prior.only_proposal else None
    if not text.strip() or (phrasing.names_nothing(text) and proposal is None):
        return
    points = _rejoined(points_in(text, after=proposal.shown if proposal else ""))
    if proposal and points and _refuses_all(points[0]):
        refusal, *points = points
        # After a long turn, a reply that does not say no outright is mostly about something else.
        if proposal.is_brief or _SAYS_NO.match(refusal.words):
            yield _refusal(refusal, proposal)
    for previous, point in zip([None, *points], points, strict=False):
        # The tagger mistakes some of these for one-off orders, so they all go to the judge.
        is_cued = SOUNDS_DURABLE.search(point.words) or _FORBIDS.match(point.words)
        if (point.worth < LEAST_WORTH and not is_cued) or point.words.endswith(":"):
            continue
        statement, reason = phrasing.tidy(point.statement), phrasing.tidy(point.reason)
        is_about_it = point.flags["whole"] > 0.5 or _PRONOUN.search(statement)
        if proposal and point.flags["reply"] > 0.5 and is_about_it:
            continue
        if not phrasing.needs_context(statement):
            yield Candidate(text=statement, reason=reason, point=point, quotes=(point.words,))
        elif previous and not phrasing.names_nothing(statement):
            lead_in = sentences_of(previous.words)[-1]
            if not phrasing.needs_context(phrasing.tidy(lead_in)):
                both = f"{phrasing.tidy(lead_in)} {statement}"
                yield Candidate(
                    text=both, reason=reason, point=point, quotes=(point.words, lead_in)
                )


def _rejoined(points: list[Point]) -> list[Point]:
    joined = points[:1]
    for point in points[1:]:
        last = joined[-1]
        if _is_reason_for(point, last):
            joined[-1] = replace(last, reason=last.reason + point.statement + point.reason)
        elif _belong_together(last, point):
            statement = last.statement + last.reason + point.statement
            is_limit = _LIMITS.match(point.words) and last.worth >= LEAST_WORTH
            reading = last if is_limit or last.worth >= point.worth else point
            joined[-1] = replace(reading, statement=statement, reason=point.reason)
        else:
            joined.append(point)
    return joined


def _is_reason_for(point: Point, refusal: Point) -> bool:
    """A plain statement straight after a refusal says why, and is no rule of its own."""
    is_bare = phrasing.names_nothing(refusal.statement)
    if refusal.label != "rejection" or refusal.worth < 0.5 or _LIMITS.match(point.words):
        return False
    if len(sentences_of(refusal.words)) > 2 or (
        refusal.reason and not is_bare and point.worth < 0.5
    ):
        return False
    is_statement = point.label in ("fact", "constraint") or point.flags["whole"] > 0.5
    may_explain = (is_statement and point.worth > 0.5) or _EXPLAINS.match(point.words)
    return bool(may_explain) and not _ORDERS.search(point.words)


def _belong_together(first: Point, second: Point) -> bool:
    if _LIMITS.match(second.words):
        return True
    said = first.statement + first.reason
    if len(sentences_of(f"{said}Next")) > len(sentences_of(said)) or "\n" in said[-3:]:
        return False
    last_clause = sentences_of(first.words)[-1]
    if _SUBORDINATE.match(second.words) and not _STARTS_ANEW.match(second.words):
        return True
    if _SUBORDINATE.match(last_clause) and len(pieces_of(last_clause)) == 1:
        return True
    if _STARTS_ANEW.match(second.words) or first.words.endswith(";"):
        return False
    return min(first.worth, second.worth) > SURELY_NOTHING


def _refuses_all(point: Point) -> bool:
    if point.label != "rejection" or point.worth < 0.5 or point.flags["reply"] < 0.5:
        return False
    return point.flags["whole"] > 0.5 or phrasing.needs_context(phrasing.tidy(point.statement))


def _refusal(point: Point, proposal: PriorTurn) -> Candidate:
    pieces = pieces_of(point.words)
    while pieces and _only_refuses(pieces[0], proposal):
        del pieces[0]
    return Candidate(
        text=proposal.refused(),
        reason=phrasing.tidy("".join(pieces)),
        point=point,
        quotes=(point.words,),
        refused=proposal,
    )


def _only_refuses(piece: str, proposal: PriorTurn) -> bool:
    """As in "No," or "don't add Celery.", which say no more than the rule does."""
    return phrasing.content_words(piece) <= phrasing.content_words(proposal.only_proposal)
