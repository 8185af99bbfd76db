"""Word a point so that it stands alone, keeping the speaker's own words wherever they do."""

import re
from dataclasses import dataclass

from memory.capture.pieces import pieces_of
from memory.capture.quick.proposals import Prompting
from memory.capture.quick.tagger import Point

LONGEST = 600
SHORT_ANSWER_WORDS = 6

_OPENING = re.compile(
    r"^(?:[\s*•–—-]+|\d[.)] |(?:and|but|so|also|plus|oh|btw|fyi|anyway|ok(?:ay)?|hmm+|by the way)"
    r"\b[,:]? |(?:well|right|look|yeah|hey|alright|separately|honestly|actually)[,:] "
    r"|(?:please )?(?:remember|note|keep in mind) that )+",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W_]+(?:['’]\w+)?")
# A point made only of these names nothing: "No, let's not do that."
_EMPTY_WORDS = frozenset(
    """a about absolutely actually again agreed ahead all an and any anything are at bad be but by
    can can't chance course definitely do does don't dont else fine for forget from go going gonna
    good great hard hm hmm i i'd i'll i'm id idea if in is isn't it it's its just keen leave let's
    lets like lol maybe me much my nah need never no nope not now of off oh ok okay on one or out
    pass perfect please pls prefer probably rather really right scrap skip so sorry sounds stop
    sure thank thanks that that's thats the them then there these they thing think this those to
    ugh us use want was way we we'll we're well will with won't works would yeah yep yes
    you""".split()  # noqa: SIM905
)
_POINTS_BACK = re.compile(
    r"^(?:\W*\w+(?:['’]\w+)?\W+){0,3}?"
    r"(?:it|they|them|she|he|those|that(?=['’]s| is| was| one| would| will|\W*$))\b",
    re.IGNORECASE,
)
_BARE_NO = re.compile(r"(?:no+|nope|nah)[,.!]", re.IGNORECASE)
_IDLE_IT = re.compile(r"\bit(?:['’]s| is) \w+(?: \w+)? (?:to|that|whether)\b|\bit when\b", re.I)
_FIRST_PERSON = re.compile(r"\b(?:I|[Ii]['’](?:m|d|ll|ve)|[Ii]m|[Mm]y|me|mine)\b|\bi (?=[a-z])")


@dataclass(frozen=True)
class Wording:
    text: str
    reason: str = ""
    alternatives: tuple[str, ...] = ()
    # It draws on the turn before, which is then a source too.
    borrows: bool = False
    # The sentence before it in its own message, if it repeats that.
    lead_in: str = ""


def word(point: Point, kind: str, *, prompting: Prompting | None, previous: str) -> Wording | None:
    """`previous` is the point before it in the message. None if the point names nothing."""
    statement, reason = tidy(point.statement), tidy(point.reason)
    opens_with_no = kind == "rejection" and not previous and _BARE_NO.match(statement)
    if prompting and prompting.is_proposal and opens_with_no and not prompting.options():
        return of_whole_proposal(kind, prompting, point.words)
    if prompting and point.flags["reply"] > 0.5:
        return _reply(point, kind, prompting)
    if _leans_on_something(statement):
        if previous and not names_nothing(previous):
            return Wording(f"{tidy(previous)} {statement}", reason, lead_in=previous)
        if prompting and (prompting.is_proposal or names_nothing(statement)):
            return _reply(point, kind, prompting)
    return None if names_nothing(point.words) else Wording(statement, reason)


def of_whole_proposal(kind: str, prompting: Prompting, reply: str) -> Wording:
    """The refusal or the acceptance of all that was proposed."""
    pieces = pieces_of(reply)
    while pieces and names_nothing(pieces[0]):
        del pieces[0]
    reason = tidy("".join(pieces))
    action = prompting.action()
    if not action:
        verdict = "Rejected" if kind == "rejection" else "Agreed"
        return Wording(f"{verdict}: {prompting.text}", reason, borrows=True)
    text = f"Do not {action}." if kind == "rejection" else f"Decided to {action}."
    # The rest of the turn often says what the proposal was for.
    if len(prompting.text) - len(action) > 40:
        reason = _with_prompting(reason, prompting)
    return Wording(text, reason, borrows=True)


def _reply(point: Point, kind: str, prompting: Prompting) -> Wording | None:
    statement, reason = tidy(point.statement), tidy(point.reason)
    if kind in ("decision", "rejection"):
        if option := prompting.option_meant_by(point.statement):
            others = tuple(each for each in prompting.options() if each != option)
            if kind == "rejection":
                return Wording(f"Rejected: {option}.", tidy(point.words), borrows=True)
            return Wording(f"Chose: {option}.", _with_prompting(reason, prompting), others, True)
        if point.flags["whole"] > 0.5 or names_nothing(statement):
            # Where nothing was plainly proposed, a long "yes" is only conversation.
            is_chat = not prompting.is_proposal and len(statement.split()) > SHORT_ANSWER_WORDS
            if kind == "decision" and is_chat:
                return None
            return of_whole_proposal(kind, prompting, point.words)
    is_short = len(statement.split()) <= SHORT_ANSWER_WORDS
    was_asked = prompting.text.endswith("?") and not prompting.is_proposal
    if kind != "rejection" and is_short and was_asked:
        return Wording(f"{prompting.text} {statement}", reason, borrows=True)
    if kind in ("decision", "rejection") or is_short or _leans_on_something(statement):
        others = _options_passed_over(statement, prompting) if kind == "decision" else ()
        return Wording(statement, _with_prompting(reason, prompting), others, borrows=True)
    return Wording(statement, reason)


def _options_passed_over(statement: str, prompting: Prompting) -> tuple[str, ...]:
    said = content_words(statement)
    options = prompting.options()
    others = tuple(option for option in options if not content_words(option) & said)
    return others if len(others) < len(options) else ()


def _with_prompting(reason: str, prompting: Prompting) -> str:
    return f"{reason} In reply to: “{prompting.text}”".strip()


def _leans_on_something(statement: str) -> bool:
    points_back = _POINTS_BACK.match(statement) and not _IDLE_IT.search(statement)
    return bool(points_back) or names_nothing(statement)


def content_words(text: str) -> set[str]:
    return {each.replace("’", "'") for each in _WORD.findall(text.lower())} - _EMPTY_WORDS


def names_nothing(text: str) -> bool:
    return not content_words(text)


def is_first_person(text: str) -> bool:
    return _FIRST_PERSON.search(text) is not None


def tidy(words: str) -> str:
    """A clause as a sentence."""
    text = _OPENING.sub("", " ".join(words.split())).rstrip(" ,;:—–-")
    if len(text) > LONGEST:
        return f"{text[:LONGEST].rsplit(' ', 1)[0]}…"
    if re.match(r"[a-z]+(?:['’][a-z]+)?(?:[ ,]|$)", text):
        text = text[0].upper() + text[1:]
    return f"{text}." if text and text[-1].isalnum() else text
