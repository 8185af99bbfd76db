"""What a reply is answering: the proposal or the question in the turns before it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from memory.capture.pieces import sentences_of
from memory.capture.prose import blocks_of
from memory.capture.types import SPEAKING_ROLES, Turn

LONGEST = 260
# A proposal comes at the end of a long answer, or else at its start.
SENTENCES_AT_EACH_END = 12
LONGEST_READ = 4000
# With more than this after it, a reply may be about something else.
MOST_SENTENCES_AFTER = 1

_SUGGESTS = re.compile(
    r"\b(?:shall|should|could|suggest\w*|recommend\w*|propos\w+|how about|what about|what if"
    r"|why not|why don't|let's|let me(?! know)|want me to|like me to|option\w*|alternatively"
    r"|(?:i|we|you) (?:can|might|will|would)|can (?:i|we)|i'd|i'll|going to|plan(?:ning)?"
    r"|thinking|idea|maybe|perhaps|consider\w*|worth|would)\b",
    re.IGNORECASE,
)
# "Sound good?" asks for an answer, and says nothing about what.
_ONLY_ASKS = re.compile(
    r"(?:(?:does |would )?(?:that |this |it )?(?:sounds?|works?|ok(?:ay)?|make sense)[\w ]{0,14}"
    r"|(?:what do you think|thoughts|agreed?|let me know)[\w ',]{0,40}"
    r"|(?:shall|should|can|may) (?:i|we)(?: (?:go ahead|proceed|do (?:it|that|so)))?"
    r"|(?:do you |would you )?(?:want|like) me to(?: (?:go ahead|proceed|do (?:it|that|so)))?"
    r"|which (?:one )?(?:do|would) you (?:prefer|like|want))[?.!]?",
    re.IGNORECASE,
)
# After one of these, "no" may mean "go ahead".
_ASKS_FOR_OBJECTIONS = re.compile(
    r"\b(?:object(?:ions?)?|mind|opposed|against|bother|(?:any|an?) (?:\w+ )?"
    r"(?:reasons?|problems?|concerns?|issues?|harm|downsides?|blockers?|worries)|anything)\b"
    r"[^.?!]{0,200}\?",
    re.IGNORECASE,
)
_REFERS_BACK = re.compile(r"\b(?:it|that|this|them|those|one|so)\b[^.?!]{0,12}[.?!]?$", re.I)
_BEFORE_A_VERB = re.compile(
    r"(?:^|[,;:] |\b(?:so|but|then|maybe|perhaps|next|think) )"
    r"(?:(?:shall|should|can|could|may) (?:i|we)|why (?:not|don't (?:i|we))|let's"
    r"|(?:do you |would you )?(?:want|like) (?:me|us) to|(?:i'd|i would) like to"
    r"|(?:i|we|you) (?:could|can|might|should|will)|i'll|we'll|(?:i'm|i am|i was) going to"
    r"|i (?:suggest|propose|recommend)(?: that)? (?:we|you)|(?:i plan|i'm planning|i intend) to"
    r"|(?:\w+ ){1,2}(?:option|fix|plan|idea|approach|route|suggestion) (?:is|would be) to)"
    r" (?:(?:also|just|simply|probably|go ahead and) ){0,3}"
    r"(?!(?:not|never|be|have|see|suggest|recommend|either|want|need|think)\b)(?=[a-z])",
    re.IGNORECASE,
)
_PROPOSES_OUTRIGHT = re.compile(
    r"(?:how about|what about|what if|i(?:'d| would)? (?:suggest|recommend|propose)"
    r"|my (?:suggestion|recommendation|proposal) is|have you considered) (?!not\b|against\b)",
    re.IGNORECASE,
)
_TAIL = re.compile(r",? (?:if (?:you(?:'d)? (?:like|want|prefer)|that helps)|for you)$", re.I)
_ITEM_MARK = re.compile(r"[-*•] |(?:[Oo]ption )?\(?[1-5A-E][).:]")


@dataclass(frozen=True)
class PriorTurn:
    """The part of an earlier turn that a reply answers."""

    turn_id: str
    sentences: tuple[str, ...]
    # What the model is shown, which may also hold what was said since.
    shown: str
    is_proposal: bool
    # The sentence, if the turn ends by making one explicit proposal and no other.
    only_proposal: str = ""
    # The turn says little else.
    is_brief: bool = False

    @property
    def text(self) -> str:
        return _plain(" ".join(self.sentences))[:LONGEST]

    def refused(self) -> str:
        """The rule that a refusal of the only proposal makes."""
        sentence = _plain(self.only_proposal)
        if lead := _BEFORE_A_VERB.search(sentence):
            return f"Do not {_TAIL.sub('', sentence[lead.end() :].rstrip('.?! '))}."
        lead = _PROPOSES_OUTRIGHT.match(sentence)
        return f"Rejected: {sentence[lead.end() :].rstrip('.?! ')}." if lead else ""


def prior_turn_of(before: Sequence[Turn]) -> PriorTurn | None:
    """`before` holds the turns that precede the reply, oldest first."""
    spoken = [turn for turn in before if turn.role in SPEAKING_ROLES][-3:]
    last = _prior_turn(spoken[-1]) if spoken else None
    if last is None or last.is_proposal:
        return last
    # "How much is it?" "500 a month." "Then no." still answers the proposal before the question.
    if len(spoken) > 1 and spoken[-2].role == "user" and spoken[-2].text.rstrip().endswith("?"):
        for earlier in map(_prior_turn, spoken[:-1]):
            if earlier and earlier.is_proposal:
                shown = f"{earlier.text} {last.text[:80]}"
                only = earlier.only_proposal if len(spoken[-1].text) <= LONGEST else ""
                return PriorTurn(
                    earlier.turn_id, earlier.sentences, shown, True, only, earlier.is_brief
                )
    return last


def _prior_turn(turn: Turn) -> PriorTurn | None:
    blocks = blocks_of(turn.text, longest=LONGEST_READ)
    sentences = [each[:LONGEST] for block in blocks for each in sentences_of(block)]
    if len(sentences) > 2 * SENTENCES_AT_EACH_END:
        del sentences[SENTENCES_AT_EACH_END:-SENTENCES_AT_EACH_END]
    if not sentences:
        return None
    closing = [each for each in sentences[-1:] if _ONLY_ASKS.fullmatch(each)]
    telling = [each for each in sentences if not _ONLY_ASKS.fullmatch(each)] or sentences
    suggesting = [at for at, each in enumerate(telling) if _SUGGESTS.search(_plain(each))]
    chosen = telling if len(" ".join(telling)) <= LONGEST else _main_sentences(telling, suggesting)
    shown = " ".join(dict.fromkeys([*chosen, *closing]))[-2 * LONGEST :]
    only = "" if _ASKS_FOR_OBJECTIONS.search(" ".join(sentences[-2:])) else _only(telling)
    return PriorTurn(
        turn.id,
        tuple(chosen),
        shown,
        bool(suggesting or closing),
        only,
        len(turn.text) <= 2 * LONGEST,
    )


def _only(sentences: list[str]) -> str:
    proposing = [at for at, each in enumerate(sentences) if _proposes(each)]
    if len(proposing) != 1 or proposing[0] < len(sentences) - 1 - MOST_SENTENCES_AFTER:
        return ""
    sentence, *after = sentences[proposing[0] :]
    is_unclear = re.search(r"\b(?:or|either|both|whether)\b", sentence) or _REFERS_BACK.search(
        sentence
    )
    if is_unclear or len(sentence) == LONGEST or _ITEM_MARK.match(sentence):
        return ""
    return "" if any(each.endswith("?") for each in after) else sentence


def _proposes(sentence: str) -> bool:
    return bool(_BEFORE_A_VERB.search(plain := _plain(sentence)) or _PROPOSES_OUTRIGHT.match(plain))


def _main_sentences(sentences: list[str], suggesting: list[int]) -> list[str]:
    """The part of a long turn that a reply most likely answers."""
    direct = [at for at in suggesting if _proposes(sentences[at])]
    at = max(direct or suggesting or [len(sentences) - 1])
    leans_back = at > 0 and _REFERS_BACK.search(sentences[at])
    return sentences[at - 1 if leans_back else at : at + 1]


def _plain(text: str) -> str:
    return " ".join(text.replace("’", "'").replace("**", "").split())
