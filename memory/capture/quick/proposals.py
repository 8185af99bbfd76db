"""What a reply is answering: the proposal, the question or the options in the turns before it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from memory.capture.drafts import Turn
from memory.capture.pieces import sentences_of
from memory.capture.prose import blocks_of

SPEAKING_ROLES = ("user", "assistant")
LONGEST = 260
# A proposal comes at the end of a long answer, or else at its start.
SENTENCES_AT_EACH_END = 12
LONGEST_READ = 4000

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
    r"|(?:what do you think|thoughts|agreed?|any objections?|let me know)[\w ',]{0,40}"
    r"|(?:shall|should|can|may) (?:i|we)(?: (?:go ahead|proceed|do (?:it|that|so)))?"
    r"|(?:do you |would you )?(?:want|like) me to(?: (?:go ahead|proceed|do (?:it|that|so)))?"
    r"|which (?:one )?(?:do|would) you (?:prefer|like|want))[?.!]?",
    re.IGNORECASE,
)
_REFERS_BACK = re.compile(r"\b(?:it|that|this|them|those|one|so)\b[^.?!]{0,12}[.?!]?$", re.I)
_BEFORE_A_VERB = re.compile(
    r"(?:^|[,;:] |\b(?:so|but|then|maybe|perhaps|next|think) )"
    r"(?:(?:shall|should|can|could|may) (?:i|we)|why (?:not|don't (?:i|we))|let's|let me"
    r"|(?:do you |would you )?(?:want|like) (?:me|us) to|(?:i'd|i would) like to"
    r"|(?:i|we|you) (?:could|can|might|should|will)|i'll|we'll|(?:i'm|i am|i was) going to"
    r"|i (?:suggest|propose|recommend)(?: that)? (?:we|you)|(?:i plan|i'm planning|i intend) to"
    r"|(?:\w+ ){1,2}(?:option|fix|plan|idea|approach|route|suggestion) (?:is|would be) to)"
    r" (?:(?:also|just|simply|probably|go ahead and) )*"
    r"(?!(?:not|never|be|have|see|suggest|recommend|either|want|need|think)\b)(?=[a-z])",
    re.IGNORECASE,
)
_TAIL = re.compile(r",? (?:if (?:you(?:'d)? (?:like|want|prefer)|that helps)|for you)$", re.I)
_ITEM_MARK = re.compile(
    r"(?:^|\n)[-*•] +|(?:^|\s)(?:(?:[Oo]ption )?(?:\(?[1-5A-Ea-e]\)|[1-5]\.|[1-5A-E]:)"
    r"|[Oo]ption (?:[1-5A-E]|one|two|three)(?: is(?: to)?)?)\s+"
)
_ORDINALS = (
    r"first|former|(?:option|number|with|#) ?(?:1|one|a(?=\W*$|[,.]))|^\W*[1a]\W*$",
    r"second|(?:option|number|with|#) ?(?:2|two|b)|^\W*[2b]\b",
    r"third|(?:option|number|with|#) ?(?:3|three|c)|^\W*[3c]\b",
)
_LAST = re.compile(r"\b(?:latter|last (?:one|option))\b", re.IGNORECASE)


@dataclass(frozen=True)
class Prompting:
    """The words that a reply answers."""

    turn_id: str
    sentences: tuple[str, ...]
    # What the model is shown, which may also hold what was said since.
    shown: str
    is_proposal: bool

    @property
    def text(self) -> str:
        return " ".join(" ".join(self.sentences).replace("**", "").split())[:LONGEST]

    def action(self) -> str:
        """What was proposed, as an order ("add a cache"), if it can be had by cutting words."""
        suggesting = [each for each in self.sentences if _SUGGESTS.search(each)]
        if len(suggesting) != 1:
            return ""
        sentence = " ".join(suggesting[0].replace("’", "'").replace("**", "").split())
        lead = _BEFORE_A_VERB.search(sentence)
        if lead is None or re.search(r"\bor\b", sentence) or _REFERS_BACK.search(sentence):
            return ""
        return _TAIL.sub("", sentence[lead.end() :].rstrip(".?! "))[:LONGEST]

    def options(self) -> list[str]:
        text = "\n".join(self.sentences)
        listed = _ITEM_MARK.split(text)[1:]
        if len(listed) < 2:
            sentence = next((each for each in self.sentences if " or " in each), "")
            sentence = sentence.rpartition(": ")[2]
            lead = _BEFORE_A_VERB.search(sentence)
            listed = re.split(r",? or |, ", sentence[lead.end() if lead else 0 :])
        options = [re.sub(r"[\s,;.?]*(?:\bor)?\s*$", "", each.split("\n")[0]) for each in listed]
        options = [each.replace("**", "").strip() for each in options if each.strip()]
        return options if len(options) > 1 else []

    def option_meant_by(self, reply: str) -> str:
        """The option that "the second one" points at."""
        options = self.options()
        if options and _LAST.search(reply):
            return options[-1]
        for option, ordinal in zip(options, _ORDINALS, strict=False):
            if re.search(rf"(?<!\w)(?:{ordinal})(?!\w)", reply.strip(), re.IGNORECASE):
                return option
        return ""


def prompting_of(before: Sequence[Turn]) -> Prompting | None:
    """`before` holds the turns that precede the reply, oldest first."""
    spoken = [turn for turn in before if turn.role in SPEAKING_ROLES][-3:]
    last = _prompting(spoken[-1]) if spoken else None
    if last is None or last.is_proposal:
        return last
    # "How much is it?" "500 a month." "Then no." still answers the proposal before the question.
    if len(spoken) > 1 and spoken[-2].role == "user" and spoken[-2].text.rstrip().endswith("?"):
        for earlier in map(_prompting, spoken[:-1]):
            if earlier and earlier.is_proposal:
                shown = f"{earlier.text} {last.text[:80]}"
                return Prompting(earlier.turn_id, earlier.sentences, shown, is_proposal=True)
    return last


def _prompting(turn: Turn) -> Prompting | None:
    blocks = blocks_of(turn.text, longest=LONGEST_READ)
    sentences = [each[:LONGEST] for block in blocks for each in sentences_of(block)]
    if len(sentences) > 2 * SENTENCES_AT_EACH_END:
        del sentences[SENTENCES_AT_EACH_END:-SENTENCES_AT_EACH_END]
    if not sentences:
        return None
    closing = [each for each in sentences[-1:] if _ONLY_ASKS.fullmatch(each)]
    telling = [each for each in sentences if not _ONLY_ASKS.fullmatch(each)] or sentences
    suggesting = [at for at, each in enumerate(telling) if _SUGGESTS.search(each.replace("’", "'"))]
    chosen = telling if len(" ".join(telling)) <= LONGEST else _heart(telling, suggesting)
    shown = " ".join(dict.fromkeys([*chosen, *closing]))[-2 * LONGEST :]
    return Prompting(turn.id, tuple(chosen), shown, is_proposal=bool(suggesting or closing))


def _heart(sentences: list[str], suggesting: list[int]) -> list[str]:
    """The part of a long turn that a reply most likely answers."""
    items = [each for each in sentences if _ITEM_MARK.match(each)]
    if 2 <= len(items) <= 4 and re.search(r"\b(?:options?|which|ways)\b", " ".join(sentences)):
        return [each[: LONGEST // len(items)] for each in items]
    direct = [at for at in suggesting if _BEFORE_A_VERB.search(sentences[at].replace("’", "'"))]
    direct += [at for at in suggesting if re.search(r"suggest|recommend|propos", sentences[at])]
    at = max(direct or suggesting or [len(sentences) - 1])
    leans_back = at > 0 and _REFERS_BACK.search(sentences[at])
    return sentences[at - 1 if leans_back else at : at + 1]
