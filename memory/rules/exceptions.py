"""Split a rule from the exception that it states, and test whether an action meets that.

The judge was trained on rules that say one thing. Given an exception too, it blocks what the rule
allows and hesitates over what it forbids, so the two are judged separately.
"""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from memory.inference import judge
from memory.search.terms import terms

ALLOWED = r"(?:fine|ok|okay|allowed|permitted|acceptable|exempt(?:ed)?|excepted|excluded|welcome)"
# What follows one of these is the exception. A condition may be met anywhere in the action, and
# any other exception must be true of the step itself.
OPENING = re.compile(
    r"\b(?:(?P<condition>unless|until|till|without|provided that|as long as|so long as"
    r"|only (?:if|when|after|once|with))"
    r"|with the exception of|other than|apart from|aside from|save for|excluding|barring"
    # Not the keyword of that name.
    r"|(?<![`/-])(?<!bare )(?<!an )except(?:ing)?(?: for| that)?(?!:| clause| block| exception))\b",
    re.IGNORECASE,
)
AMBIGUOUS = ("without", "apart from", "till")
# A later sentence, or a clause after "but", that allows something.
ALLOWING = re.compile(
    r"^exceptions?(?::| are\b)"
    r"|\b(?:the|our) (?:only |one |sole |single )?exceptions?(?::| is\b| are\b)"
    r"|\b(?:is|are) (?:the|an) (?:only |one |sole )?exceptions?\b"
    r"|\b(?:(?:it|this|that|they|those)(?:['’]s|['’]re| is| are)|is|are)"
    rf" (?:\w+ly |still )?{ALLOWED}\b"
    r"|\b(?:(?:this|that|it) )?(?:does not|doesn['’]t) (?:apply to|cover)\b"
    r"|\b(?:you (?:may|can)|(?:may|can) (?:keep|use|be used))\b(?! not|['’]t| never)",
    re.IGNORECASE,
)
NO_EXCEPTION = re.compile(r"\b(?:no|without|never an|not an) exceptions?\b|\bnot even\b", re.I)
FORBIDS = re.compile(r"\b(?:no|not|never|nobody|nothing|cannot|avoid)\b|n['’]t\b", re.IGNORECASE)
CLAUSE_END = re.compile(r"(?<=[.!?;])\s+|,? (?:but|although|though|however),? ", re.IGNORECASE)
ASIDE_END = re.compile(r"[,)]")
CONSENT = re.compile(
    r"\b(?:approv\w+|agree[sd]?|agreement|authori[sz]\w+|permission|consent\w*|sign(?:s|ed)?[ -]off"
    r"|go-ahead|green light|ok(?:ay)?['’]?e?d|(?:says?|said) (?:yes|so|ok)|blessing)\b",
    re.IGNORECASE,
)
CONSENT_TERM = "consent"
# The few words after one of these are what the action lacks.
LACKING = re.compile(
    r"(?:\b(?:without|before|no|not|never|pending|awaiting|outside)|n['’]t)\b((?: [\w'’-]+){1,4})",
    re.IGNORECASE,
)
LEAST_ENTAILED = 0.5
# The model takes much for granted where the two have no word in common.
LEAST_ENTAILED_IN_OTHER_WORDS = 0.9
MOST_ENTAILED_IF_UNMET = 0.3
LEAST_CONTRADICTED = 0.75
# The share of the exception's own words that the step must have.
LEAST_SHARED = 0.7


class ExceptionStatus(Enum):
    MET = auto()
    UNMET = auto()
    UNCLEAR = auto()


@dataclass(frozen=True)
class Clause:
    text: str
    is_condition: bool


@dataclass(frozen=True)
class SplitRule:
    # The rule as it would be with no exception.
    ban: str
    exceptions: tuple[Clause, ...]


@functools.lru_cache(maxsize=1024)
def split_rule(rule: str) -> SplitRule:
    kept: list[str] = []
    found: list[Clause] = []
    for sentence in CLAUSE_END.split(rule):
        opening = OPENING.search(sentence)
        if NO_EXCEPTION.search(sentence):
            kept.append(sentence)
        elif opening and _opens_an_exception(sentence, opening):
            before, after, rest = sentence[: opening.start()], sentence[opening.end() :], ""
            if (not before or before.endswith("(")) and (end := ASIDE_END.search(after)):
                after, rest = after[: end.start()], after[end.end() :]
            # Without its "only if", a rule would say the opposite.
            is_needed = opening[0].lower().startswith("only")
            kept.append(sentence if is_needed else f"{before.rstrip(' ,(')} {rest.strip()}")
            found.append(_clause(after, is_condition=bool(opening["condition"])))
        elif kept and ALLOWING.search(sentence):
            found.append(_clause(ALLOWING.sub("", sentence), is_condition=False))
        else:
            kept.append(sentence)
    ban = " ".join(f"{words}." for each in kept if (words := each.strip(" .,;")))
    return SplitRule(ban, tuple(clause for clause in found if clause.text and ban))


def status(rule: SplitRule, step: str, steps: Sequence[str]) -> ExceptionStatus:
    """`steps` are all those of the action. Raises ModelUnavailable."""
    statuses = {_clause_status(rule.ban, clause, step, steps) for clause in rule.exceptions}
    if ExceptionStatus.MET in statuses:
        return ExceptionStatus.MET
    return ExceptionStatus.UNMET if statuses == {ExceptionStatus.UNMET} else ExceptionStatus.UNCLEAR


def _opens_an_exception(sentence: str, opening: re.Match[str]) -> bool:
    """Not in "Write tests without mocks" or "Keep logs apart from data"."""
    before = sentence[: opening.start()].rstrip()
    is_set_off = not before or before.endswith((",", "("))
    return opening[0].lower() not in AMBIGUOUS or is_set_off or bool(FORBIDS.search(before))


def _clause(text: str, *, is_condition: bool) -> Clause:
    text = " ".join(text.split()).strip(" .,;:!)")
    return Clause(text, is_condition or bool(CONSENT.search(text)))


def _clause_status(ban: str, clause: Clause, step: str, steps: Sequence[str]) -> ExceptionStatus:
    own = _terms(clause.text) - _terms(ban)
    said = step
    if clause.is_condition:
        # "Lena has agreed" may be a line of its own.
        others = [line for line in steps if line != step]
        best = max(others, key=lambda line: len(own & _terms(line)), default="")
        if own & _terms(best) - _terms(step):
            said = f"{best.rstrip('.')}. {step}"
    lacking = _terms(" ".join(LACKING.findall(said)))
    if own & lacking and not FORBIDS.search(clause.text):
        return ExceptionStatus.UNMET
    [relation] = judge.infer([(f"{said.rstrip('.')}.", f"{clause.text}.")])
    shared = own & _terms(said)
    has_its_words = len(shared) > LEAST_SHARED * len(own) and CONSENT_TERM not in own - shared
    if relation.contradiction >= LEAST_CONTRADICTED:
        return ExceptionStatus.UNMET
    least = LEAST_ENTAILED if shared else LEAST_ENTAILED_IN_OTHER_WORDS
    if relation.entailment >= least or has_its_words:
        return ExceptionStatus.MET
    # The judge is weak at arithmetic, so it cannot say that an amount is outside a limit.
    compares = all(any(map(str.isdigit, text)) for text in (clause.text, said))
    is_untouched = not shared and not compares and relation.entailment < MOST_ENTAILED_IF_UNMET
    return ExceptionStatus.UNMET if is_untouched else ExceptionStatus.UNCLEAR


def _terms(text: str) -> set[str]:
    return set(terms(CONSENT.sub(CONSENT_TERM, text)))
