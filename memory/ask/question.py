"""What a question asks for: a period's changes, all about a name, or one thing. It is English."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date

from memory.ask import cues
from memory.ask.changes import Change
from memory.ask.cues import Wants
from memory.kinds import RULES, Kind
from memory.search.terms import TOKEN, fold, identifiers, terms
from memory.text.date_forms import last_days
from memory.text.dates import Period
from memory.text.periods import period_in

LONGEST_QUESTION = 1000
DEFAULT_DAYS = 7
LONGEST_NAME = 4


@dataclass(frozen=True)
class Question:
    text: str
    wants: Wants
    # The stems that a record should account for, in order.
    terms: tuple[str, ...]
    # Those of them that are written as names or identifiers.
    names: frozenset[str]
    # Set if it asks what changed then. `terms` and `topic` are then its subject, if it has one.
    period: Period | None = None
    changes: tuple[Change, ...] = ()
    # Without a period: the name that it asks all about.
    topic: str = ""
    # Set if it asks for a list of these kinds of memory.
    kinds: tuple[str, ...] = ()
    # The terms that say which service, team or the like is meant.
    modifiers: frozenset[str] = frozenset()
    # The terms of the noun that it asks for.
    focus: frozenset[str] = frozenset()
    asks_history: bool = False
    asks_options: bool = False
    # It asks for nothing but an alternative or a predecessor.
    asks_for_another: bool = False
    # The kinds of memory that usually answer a question of this form.
    likely_kinds: frozenset[str] = frozenset()


def read_question(text: str, today: date) -> Question:
    text = cues.LOOKS_AFTER.sub("maintains", " ".join(text.replace("’", "'").split()))
    wants = next((each for each, cue in cues.ANSWER_TYPES.items() if cue.search(text)), Wants.THING)
    period, undated = period_in(text, today)
    names = names_in(text)
    asks_decider = cues.PAST_DOER.search(text) or (
        cues.WHO.search(text) and cues.DECIDING.search(text)
    )
    # Who made a decision or a rule, or when.
    asks_origin = bool(cues.PAST_TIME.search(text) or asks_decider)
    content = cues.FRAMING_PHRASES.sub(" ", undated)
    if wants in (Wants.YES_OR_NO, Wants.STEPS):
        content = cues.AROUND_AN_ACTION.sub(" ", content)
    if asks_origin or wants == Wants.REASON:
        content = cues.DECIDING.sub(" ", content)
    said = list(dict.fromkeys(terms(content)))

    def without(words: frozenset[str]) -> tuple[str, ...]:
        framing = (cues.FRAMING_WORDS | words) - names
        return tuple(term for term in said if term not in framing)

    question = Question(
        text=text,
        wants=wants,
        terms=without(frozenset()),
        names=names,
        topic=_topic(text),
        modifiers=frozenset(terms(" ".join(cues.MODIFIER.findall(text)))),
        focus=frozenset(terms(" ".join(cues.FOCUS.findall(text)))),
        asks_history=bool(cues.HISTORY.search(text)),
        asks_options=bool(cues.OPTIONS.search(text)),
        asks_for_another=bool(cues.ONLY_OPTIONS.search(text) or cues.ONLY_HISTORY.search(text)),
        likely_kinds=_likely_kinds(text, wants, asks_origin),
    )
    if wants not in (Wants.THING, Wants.YES_OR_NO) or cues.PERMISSION.search(text):
        return question
    subject = without(cues.CHANGE_WORDS)
    changes = _changes_named(undated)
    asks_changes = changes or cues.ANY_CHANGE.search(undated)
    if asks_changes and not (period or subject or changes):
        period = last_days(DEFAULT_DAYS, today)
    if period and (asks_changes or not subject):
        topic = _words_for(subject, undated)
        return replace(question, terms=subject, topic=topic, period=period, changes=changes)
    if kinds := next((kinds for cue, kinds in cues.LISTS.items() if cue.search(text)), ()):
        subject = without(cues.LIST_WORDS)
        return replace(question, terms=subject, topic=_words_for(subject, undated), kinds=kinds)
    return question


def _likely_kinds(text: str, wants: Wants, asks_origin: bool) -> frozenset[str]:
    kinds: set[str] = {Kind.DECISION, *RULES} if asks_origin else set()
    if wants == Wants.REASON:
        kinds |= {Kind.DECISION, Kind.LESSON, *RULES}
    if cues.PROPOSAL.search(text):
        kinds |= RULES
    if cues.HOW_TO.search(text):
        kinds.add(Kind.SKILL)
    return frozenset(kinds)


def _changes_named(text: str) -> tuple[Change, ...]:
    found = (
        next((change for cue, change in group.items() if cue.search(text)), None)
        for group in cues.CHANGE_CUES
    )
    return tuple(filter(None, found))


def is_question(text: str) -> bool:
    """Whether it is more than keywords."""
    return text.endswith(("?", "？")) or any(cue.search(text) for cue in cues.ANSWER_TYPES.values())


def _words_for(wanted: Collection[str], text: str) -> str:
    """The words of the text that have these terms."""
    words = (word.strip("?.!,") for word in text.split())
    return " ".join(word for word in words if not set(terms(word)).isdisjoint(wanted))


def names_in(text: str) -> frozenset[str]:
    """The terms of its identifiers, and of words with a capital that does not begin a sentence.

    An abbreviation such as "TTL" is left out, since a record may well spell the thing out.
    """
    text = fold(text)
    found = {term for name in identifiers(text) for term in terms(name)}
    for match in TOKEN.finditer(text):
        word, start = match[0], match.start()
        begins = start < 2 or text[start - 2] in ".?!:"
        if any(map(str.isupper, word[begins:])) and not cues.ABBREVIATION.fullmatch(word):
            found.update(terms(word))
    return frozenset(found - cues.CALENDAR)


def _topic(text: str) -> str:
    text = text.rstrip("?.! ")
    if match := cues.ABOUT.fullmatch(text):
        said = match["topic"] or match["name"] or match["doer"]
    elif not any(cue.search(text) for cue in cues.ANSWER_TYPES.values()):
        said = text
    else:
        return ""
    name = cues.AROUND_A_NAME.sub("", said)
    words = name.split()
    if not terms(name) or len(words) > LONGEST_NAME or cues.NOT_IN_A_NAME.search(name):
        return ""
    # "What is the rate limit?" asks for a value, and "What is the Ledger?" about a name.
    looks_like_a_name = (
        all(not word.islower() for word in words)
        or (name == said and len(words) <= 2)
        or (len(words) == 1 and not name.isalpha())
    )
    return name if looks_like_a_name or (match and not match["name"]) else ""
