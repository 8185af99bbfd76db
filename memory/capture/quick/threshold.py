"""How sure the judge must be of a statement before it is published.

The thresholds are chosen on projects that the judge was not trained on.
"""

import re
from collections.abc import Sequence

from memory.capture.quick import phrasing
from memory.capture.quick.candidates import SOUNDS_DURABLE, Candidate
from memory.capture.types import Turn
from memory.text import dates

USUAL = 0.42
IF_IT_SAYS_ALWAYS = 0.3
# The judge treats a dated event or ban as temporary. It is stored with its date, so it is safe.
IF_DATED = 0.05
# In the middle of a piece of work, most of what sounds like a rule is about that work alone.
AT_WORK = 0.82
AT_WORK_IF_IT_SAYS_ALWAYS = 0.62
IF_ASKED_TO_REMEMBER = 0.2
# What end users say about themselves is wanted, and is seen by nobody else.
ABOUT_A_SUBJECT = 0.1
NEVER = 2.0
SURE_WORTH = 0.75
CERTAIN_WORTH = 0.95
WORKING_TURN = 300
FEWEST_WORDS_AT_WORK = 2

# "The spinner never stops" has a rule's words, but says what happens and not what should.
_DESCRIBES = re.compile(
    r"(?!(?:we|you|I|please|never|always|do|don['’]?t|no|from|going|in|for|if|when)\b)"
    r"(?:[^\s,:;?!]+ ){1,7}?(?:never|always|keeps?|still|no longer|cannot"
    r"|(?:does|do|is|are|will) not|(?:does|do|is|are|wo|ca)n['’]?t)\b",
    re.IGNORECASE,
)
_MODAL = re.compile(r"\b(?:must|should|shall|may|ha(?:s|ve) to|allowed|permitted|please)", re.I)
# A step of the work in hand, or a report of how it is going.
_OF_THE_MOMENT = re.compile(
    r"^(?:please )?(?:remove|delete|get rid|fix|change|update|move|rename|add|create|revert"
    r"|can['’]?t|let['’]?s (?!use|go with|stick|keep|always|never|not)|(?:I(?:['’]d)? )?want to)"
    r"|\b(?:I|we) (?:\w+ly |just )?(?!decided|picked|settled|agreed|need|intended)\w{3,}ed\b"
    r"|\b(?:still|yet|again|too|go back|just now|right now|currently|refused|failed|broke)\b"
    r"(?! [a-z]+[,.])",
    re.IGNORECASE,
)
# It points at something that only the conversation shows.
_POINTS_OUTSIDE = re.compile(
    r"\b(?:(?:this|these|those)(?! (?:repo\w*|project|code ?base|team|company|app|is|way)\b)"
    r"|(?:for|of|in|about|with|on) (?:it|that|them|there)(?= ?[.,;!]|$)|here|above|below"
    r"|option \w|(?:the|that) (?:other|first|second|last|same|old|new) ones?|ones that"
    r"|the answer)\b"
    r"|^(?:it|they|therefore|that|also|but|or|then|which)\b"
    r"|^(?:never|always|only|do not|don['’]?t)(?: \w+)? (?:in|on|for|with|from|one)\b",
    re.IGNORECASE,
)
_LEANS_BEFORE_A_LIST = re.compile(r"(?:it|they) [^:.]{1,80}: ", re.IGNORECASE)


def is_at_work(turn: Turn, before: Sequence[Turn]) -> bool:
    """Whether this is the middle of an agent's work, which long turns indicate."""
    return any(len(each.text) > WORKING_TURN for each in (turn, *before))


def threshold(candidate: Candidate, turn: Turn, *, at_work: bool, subject: bool) -> float:
    point, text = candidate.point, candidate.text
    is_own_account = point.flags["personal"] > 0.5 or phrasing.is_first_person(text)
    if subject and is_own_account and point.worth > SURE_WORTH and not candidate.refused:
        return ABOUT_A_SUBJECT
    if candidate.was_asked_for(turn.text):
        return IF_ASKED_TO_REMEMBER
    if _LEANS_BEFORE_A_LIST.match(text):
        return NEVER
    may_be_a_bug = _DESCRIBES.match(text) and not _MODAL.search(text)
    if not at_work:
        return AT_WORK if may_be_a_bug else _in_a_quiet_exchange(candidate)
    if candidate.label in ("task", "plan", "question", "done") or _POINTS_OUTSIDE.search(text):
        return NEVER
    if SOUNDS_DURABLE.search(text) and not may_be_a_bug:
        return AT_WORK_IF_IT_SAYS_ALWAYS
    is_slight = len(phrasing.content_words(text)) < FEWEST_WORDS_AT_WORK
    is_slight = is_slight and candidate.label not in ("rejection", "decision")
    asks = candidate.reason.endswith("?")
    return NEVER if is_slight or asks or _OF_THE_MOMENT.search(text) else AT_WORK


def _in_a_quiet_exchange(candidate: Candidate) -> float:
    is_event = candidate.label in ("fact", "done") and candidate.text.startswith(("We ", "I "))
    may_be_dated = is_event or candidate.label in ("constraint", "rejection")
    if (
        may_be_dated
        and candidate.point.worth > CERTAIN_WORTH
        and dates.has_relative_date(candidate.text)
    ):
        return IF_DATED
    return IF_IT_SAYS_ALWAYS if SOUNDS_DURABLE.search(candidate.text) else USUAL
