"""A parsed query: its terms, the names and dates in it, and what kind of answer it wants."""

import re
from dataclasses import dataclass
from datetime import UTC, date, tzinfo

import numpy as np

from memory.search.stems import query_terms, terms_per_word
from memory.search.terms import identifiers, term_code, terms
from memory.search.when import When, read_when
from memory.text.function_words import WHAT_HAPPENED
from memory.text.languages import is_english
from memory.text.periods import mentions_in, without

LONGEST_QUERY = 32_000
MOST_TERMS = 128

ASKS_WHEN = re.compile(
    r"\b(when|how long|(what|which) (date|day|week|month|year|time)"
    r"|how many (days|weeks|months|years))\b"
)
ASKS_NAME = re.compile(r"^(where|which|who)\b|\b(names?|called|titles?)\b")
ASKS_WHY = re.compile(r"\b(why|cause[ds]?|reasons?|led to)\b")
ABOUT_SELF = re.compile(r"\b(i|my|me)\b")
ABOUT_ASSISTANT = re.compile(
    r"\b((did|had|have) you|you (\w+ed|said|told|gave|wrote|made)|your (\w+ )?"
    r"(advice|answer|suggestion|recommendation)s?|(the|my) (assistant|agent)|remind me)\b"
)
LOOKS_BACK = re.compile(r"\b(did|was|were|had|has|does|have (i|we|you))\b")
WANTS_OVERVIEW = re.compile(r"\b(summar\w+|overview|recap)\b")
FRAMING_WORDS = frozenset(
    terms(
        "say tell talk discuss mention ask happen decide decision learn write work go show list "
        "find give remember recall remind summary summarise summarize recap everything anything "
        "message conversation chat note memory log please"
    )
)
# These too are no subject, beside a period: "what changed last week?"
PERIOD_WORDS = frozenset(
    terms(
        "change occur new news update activity event thing stuff something record document doc "
        "done get catch know take place recent anyone anybody else add save"
    )
)
FOREIGN_PERIOD_WORDS = frozenset(terms(WHAT_HAPPENED))


@dataclass(frozen=True)
class Query:
    text: str
    # The cross-encoder and the cues below know no other language.
    is_english: bool
    # One entry for each distinct term.
    codes: np.ndarray
    is_identifier: np.ndarray
    # A passage that has one of these stems holds the term. Both are given as codes.
    terms_by_stem: dict[int, int]
    terms_per_word: float
    when: When
    # The codes of the terms that are left without its dates and its framing words, such as "say".
    subject: np.ndarray
    asks_when: bool
    asks_name: bool
    asks_why: bool
    # "What did I say…" looks for a person's words, and "what did you suggest…" for a machine's.
    about_self: bool
    about_assistant: bool
    # It asks for something to be done or explained, and not what was said or happened.
    is_request: bool


def readable(text: str) -> str:
    return text[:LONGEST_QUERY].replace("\0", " ").encode("utf-8", "replace").decode().strip()


def _from_both_ends(words: list[str]) -> list[str]:
    """A question comes before a long paste or after it, and seldom in its middle."""
    if len(set(words)) <= MOST_TERMS // 2:
        return words
    return [word for pair in zip(words, reversed(words), strict=True) for word in pair]


def read_query(text: str, today: date, zone: tzinfo = UTC) -> Query:
    text = readable(text)
    exact = list(dict.fromkeys(_from_both_ends(identifiers(text))))[: MOST_TERMS // 2]
    words, stems = query_terms(text)
    words = words or terms(text, keep_stop_words=True)
    is_identifier = dict.fromkeys(map(term_code, exact), True)
    for code in map(term_code, _from_both_ends(words)):
        if len(is_identifier) < MOST_TERMS:
            is_identifier.setdefault(code, False)
    lowered = text.lower()
    spaced = " ".join(text.split())
    mentions = mentions_in(spaced, today)
    subject = set(terms(without(mentions, spaced)) if mentions else words)
    subject -= FRAMING_WORDS | PERIOD_WORDS if mentions else FRAMING_WORDS
    in_english = is_english(text)
    if mentions and not in_english:
        # `words` is without that language's function words.
        subject = subject.intersection(words) - FOREIGN_PERIOD_WORDS
    about_assistant = bool(ABOUT_ASSISTANT.search(lowered) or WANTS_OVERVIEW.search(lowered))
    return Query(
        text=text,
        is_english=in_english,
        codes=np.array(list(is_identifier), dtype=np.uint32),
        is_identifier=np.array(list(is_identifier.values()), dtype=bool),
        terms_by_stem={
            term_code(stem): code
            for term in stems
            if (code := term_code(term)) in is_identifier
            for stem in stems[term]
        },
        terms_per_word=terms_per_word(words),
        when=read_when(spaced, mentions, today, zone, has_subject=bool(subject)),
        subject=np.array([term_code(term) for term in subject], dtype=np.uint32),
        asks_when=bool(ASKS_WHEN.search(lowered)),
        asks_name=bool(ASKS_NAME.search(lowered)),
        asks_why=bool(ASKS_WHY.search(lowered)),
        about_self=bool(ABOUT_SELF.search(lowered)) and not about_assistant,
        about_assistant=about_assistant,
        is_request=not about_assistant and not LOOKS_BACK.search(lowered),
    )
