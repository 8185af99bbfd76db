"""The relation, cause and alternatives in a statement, found by their form."""

import re

from memory.capture.pieces import sentences_of
from memory.capture.types import Relation
from memory.text.names import LONGEST_NAME, LONGEST_NAME_WORDS

_COMMON_SUBJECTS = re.compile(
    r"(?:it|that|this|there|here|he|she|they|we|you|what|who|which|let|one|\w*(?:thing|body|one))$",
    re.IGNORECASE,
)
_PREDICATES = {
    "depends on": r"depends? on|rel(?:y|ies) on",
    "is owned by": r"(?:is|are) (?:owned|maintained|managed|led|run) by",
    "owns": r"owns|maintains|(?:is|are) responsible for",
    "manages": r"manages|leads|administers",
    "reports to": r"reports to",
    "works at": r"works (?:at|for)",
    "works on": r"works on",
    "runs on": r"runs? on|(?:is|are) (?:hosted|deployed) (?:on|in)",
    "is written in": r"(?:is|are) (?:written|built) (?:in|with|on)",
    "reads from": r"reads? from",
    "writes to": r"writes? to",
    "calls": r"calls|talks to",
    "uses": r"uses",
    "replaces": r"replaces",
    "is part of": r"(?:is|are) part of|belongs to",
    "is in": r"lives in|(?:is|are) (?:based|located|stored) in",
}
_RELATIONS = {name: re.compile(rf" (?:{words}) ") for name, words in _PREDICATES.items()}
_END_OF_NAME = re.compile(
    r"[,;:!?(]|\.(?:\s|$)| (?:for|to|and|but|because|since|so|which|that|when|with|in|on|at|as"
    r"|now|too|via|through|from|every|by)\b"
)
_ARTICLE = re.compile(r"^(?:the|our|an?|their) ", re.IGNORECASE)
_DENIES = re.compile(r"\b(?:not|never|no|nobody|nothing|none|neither|if|whether)\b|n['’]t\b", re.I)
_CAUSE = re.compile(
    r"\b(?:because(?: of)?|caused by|due to|as a result of|triggered by|thanks to|came from"
    r"|following|in light of)\s+([^.;!?,]{4,200})|^(?:since|after|given)\s+([^.;!?,]{4,200}),",
    re.IGNORECASE,
)
_PASSED_OVER = re.compile(r"(?:\b(?:instead of|rather than|in place of)|, not) (.+)", re.I)
_ALSO_CONSIDERED = re.compile(
    r"(?:\. |also )(?:[Ww]e |I )?(?:also )?(?:considered|looked at|evaluated) (.+)"
)
_CHOSEN_OVER = re.compile(r"\b(?:chose|picked|choos\w+|with|for|prefer\w*) .{1,60}? over (.+)")
_END_OF_ALTERNATIVE = re.compile(
    r"[;:!?(]|\.(?:\s|$)|,(?! [A-Z])| (?:for|because|since|as|so|but|to|too)\b"
)


def relation_in(text: str, *, speaker: str = "") -> Relation | None:
    for sentence in sentences_of(text):
        for predicate, pattern in _RELATIONS.items():
            match = pattern.search(sentence)
            if match is None or _DENIES.search(sentence[: match.end()]):
                continue
            subject = re.split(r"[,:;] |\bthat ", sentence[: match.start()])[-1]
            subject = _name(re.sub(r" (?:also|now|still|only)$", "", subject))
            target = _name(_END_OF_NAME.split(sentence[match.end() :])[0])
            if speaker:
                subject = re.sub(r"^my ", lambda _: f"{speaker}'s ", subject, flags=re.IGNORECASE)
            if subject and target:
                return Relation(subject=subject, predicate=predicate, object=target)
    return None


def _name(words: str) -> str:
    name = _ARTICLE.sub("", words.strip(" `\"'"))
    fits = len(name.split()) <= LONGEST_NAME_WORDS and 1 < len(name) <= LONGEST_NAME
    return name if fits and not _COMMON_SUBJECTS.match(name) and not _DENIES.match(name) else ""


def cause_in(text: str) -> str:
    match = _CAUSE.search(text)
    return (match[1] or match[2]).strip() if match else ""


def alternatives_in(text: str) -> tuple[str, ...]:
    match = _ALSO_CONSIDERED.search(text) or _PASSED_OVER.search(text) or _CHOSEN_OVER.search(text)
    if match is None:
        return ()
    names = re.split(r",? (?:and|or) |, (?=[A-Z])", _END_OF_ALTERNATIVE.split(match[1])[0])
    return tuple(name.strip() for name in names if 0 < len(name.strip()) <= LONGEST_NAME)
