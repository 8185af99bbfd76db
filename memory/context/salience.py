"""Finds deadlines, cautions and names in a text. The cue words are English.

These can make a memory matter to a task that it has few words in common with.
"""

import functools
import re
from datetime import date, datetime, timedelta

from memory.search.context_store import ContextRow
from memory.search.entries import lexeme
from memory.search.terms import term_code, terms
from memory.text.dates import MONTH_NAMES, annotate_dates
from memory.text.entities import entity_key
from memory.text.periods import next_named

# Something ends, falls due or is out of reach.
ENDING = """
    expire expiry expiration lapse due overdue deadline renew renewal end valid cutoff retire
    sunset deprecate decommission discontinue shut shutdown close freeze away leave holiday
    vacation unavailable maintenance
"""
# A text with one of these may name a day in the near future.
NEAR_FUTURE = "tomorrow week month soon"
# Something is forbidden or needs care. These words select a memory, and `_CAUTION` then decides.
CAUTION = """
    never must mustn't always cannot forbid ban prohibit illegal allow permit require mandatory
    approval allergic allergy intolerant unsafe dangerous careful avoid limit cap nobody embargo
    confidential
"""
FULL_URGENCY_DAYS = 45
NO_URGENCY_DAYS = 120
# A deadline that passed this recently may still need attention.
OVERDUE_DAYS = 30
SOON_DAYS = 14
LONGEST_READ = 600
MOST_TASK_WORDS = 60
LONGEST_NAME_WORDS = 3

_SOON = re.compile(r"\b(?:soon|shortly|about to|any day|overdue|has (?:expired|lapsed))\b", re.I)
_WORD = re.compile(r"\w[\w.+#/@-]*\w[+#]*|\w[+#]*")
_ENDING_TERMS = frozenset(terms(ENDING))
_CAUTION_TERMS = frozenset(terms(CAUTION))
_CAUTION = re.compile(
    r"\b(?:never|must|cannot|forbid\w*|ban(?:s|ned)?|prohibit\w*|illegal|mandatory|allerg\w*"
    r"|(?:not|n['’]t|only) (?:allowed|permitted)|requires?|required|needs? (?:\S+ ){0,2}approval"
    r"|intoleran\w*|unsafe|dangerous|careful|avoid|limited to|limit (?:is|of)|capped|nobody may"
    r"|embargo\w*|confidential|(?:we|you|should) always)|^always\b",
    re.IGNORECASE,
)
_RUNS_OUT = re.compile(
    r"\b(?:runs?|running|ran) out\b|\bgood (?:until|till|through)\b", re.IGNORECASE
)
_NAME = re.compile(r"\b[A-Z][^\W\d_]{2,}\b")


def cue_tsqueries(today: date) -> list[str]:
    """Tsqueries for the memories that may hold a deadline, and for those that may hold a rule."""
    months = [MONTH_NAMES[(today.month - 1 + ahead) % 12] for ahead in range(3)]
    near = frozenset(terms(" ".join([NEAR_FUTURE, *months])))
    return [_any_of(wanted) for wanted in (_ENDING_TERMS, near, _CAUTION_TERMS)]


def urgency(memory: ContextRow, now: datetime) -> float:
    """1 for what ends or falls due within weeks or just did, and 0 for what is far off."""
    if marked := [moment for moment in (memory.due_at, memory.valid_until) if moment]:
        days = [(min(marked) - now).days]
    else:
        named = _deadlines_in(memory.text[:LONGEST_READ], memory.occurred_at.date())
        days = [(day - now.date()).days for day in named]
    nearing = (
        (NO_URGENCY_DAYS - ahead) / (NO_URGENCY_DAYS - FULL_URGENCY_DAYS)
        for ahead in days
        if ahead >= -OVERDUE_DAYS or memory.kind == "task"
    )
    return min(max(max(nearing, default=0.0), 0.0), 1.0)


def has_deadline(memory: ContextRow) -> bool:
    """Whether its date is a deadline, and not merely a day on which something happens."""
    return bool(memory.due_at or memory.valid_until) or _ends(memory.text[:LONGEST_READ])


def is_caution(memory: ContextRow) -> bool:
    has_cue = not _CAUTION_TERMS.isdisjoint(terms_of(memory))
    return has_cue and _CAUTION.search(memory.text[:LONGEST_READ]) is not None


def terms_of(memory: ContextRow) -> frozenset[str]:
    return _terms_of(memory.text[:LONGEST_READ])


def capitalised(text: str) -> list[str]:
    """The words that may be names, though nobody listed them as entities."""
    return [word for word in _NAME.findall(text[:LONGEST_READ]) if terms(word)]


def name_tsquery(name: str) -> str:
    return " & ".join(lexeme(term_code(term)) for term in terms(name))


def names_in(task: str) -> list[str]:
    """Every run of its words that could be an entity's key."""
    words = [word.removesuffix("'s") for word in _WORD.findall(entity_key(task[:LONGEST_READ]))]
    words = words[:MOST_TASK_WORDS]
    runs = (
        " ".join(words[start : start + length])
        for length in range(1, LONGEST_NAME_WORDS + 1)
        for start in range(len(words) - length + 1)
    )
    return list(dict.fromkeys(runs))


@functools.lru_cache(maxsize=4096)
def _terms_of(text: str) -> frozenset[str]:
    return frozenset(terms(text))


@functools.lru_cache(maxsize=4096)
def _deadlines_in(text: str, said_on: date) -> tuple[date, ...]:
    """The days ahead that it names, counted from when it was said."""
    if not 1900 < said_on.year < 8000:
        return ()
    ends = _ends(text)
    named = [(days.first, days.last) for days in annotate_dates(text, said_on, ahead=True)[1]]
    if ends and not named and (period := next_named(text, said_on)):
        named = [(period.first, period.last)]
    if ends and not named and _SOON.search(text):
        return (said_on + timedelta(days=SOON_DAYS),)
    # Without a word such as "expires", only a day that was then in the future counts.
    return tuple(day for days in named for day in days if ends or days[0] > said_on)


@functools.lru_cache(maxsize=4096)
def _ends(text: str) -> bool:
    return not _ENDING_TERMS.isdisjoint(_terms_of(text)) or _RUNS_OUT.search(text) is not None


@functools.lru_cache(maxsize=16)
def _any_of(wanted: frozenset[str]) -> str:
    return " | ".join(lexeme(term_code(term)) for term in sorted(wanted))
