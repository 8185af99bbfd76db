"""Scores how well a lesson fits a failed command. Nothing here reads the database.

A word's weight does not depend on the other lessons, so that a team with three gets the same
answers as one with three hundred. The numbers were chosen on `bench/lessons`' development set.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from memory.search.terms import STOP_WORDS, terms

LONGEST_READ = 4_000
LONGEST_COMMAND = 200
SHORTLIST = 24
# What each shared word adds to the evidence. A long one is an error's code or class.
COMMON_WORD, WORD, IDENTIFIER, LONG_WORD = 0.25, 1.0, 1.5, 3.0
LONG = 13
# What each shared run of two or three words adds, and what the lesson's own quotation does.
PAIR, TRIPLE, QUOTATION = 1.0, 0.75, 4.0
# What the two texts' cosine adds for each tenth above the usual. It tells the topic, not the error.
USUAL_COSINE, COSINE_TENTH = 0.45, 1.25
# The evidence keeps this share if the error that the lesson quotes is not this one.
OTHER_ERROR = 0.4
LEAST_OF_A_QUOTATION = 0.7
LEAST_EVIDENCE = 6.0

# Words that most tools print in most failures.
COMMON = frozenset(
    terms(
        """
        error err fail failure failed fatal exception warning info note hint run build test command
        file line module package install import found find missing version name type value code
        exit status use try set add new call get make create start load process request response
        invalid unable cannot expected exist defined directory path src app lib bin usr main user
        python node js ts py npm npx yarn pnpm pip pytest docker git go cargo java check script
        message data database server default local project dependency need require mean fix work
        """
    )
)
_STACK_FRAME = re.compile(r"\s*+(?:at [\w$<]|File \"|Traceback \()")
_QUOTATION = re.compile(r"[\"“]([^\"“”\n]{8,300}+)[\"”]|`([^`\n]{8,300}+)`")
# The name in `No module named 'yaml'`, and the number in `port 5432`.
_PARTICULAR = re.compile(r"(?<!\w)'([\w.@/-]{2,80}+)'|\bport (\d{2,5}+)\b")
_WORD = re.compile(r"[^\W_]++")


class Failure:
    def __init__(self, command: str, output: str) -> None:
        # Stack frames name much that has nothing to do with the error.
        lines = (line.strip() for line in output.splitlines() if not _STACK_FRAME.match(line))
        error = "\n".join(filter(None, lines))[-LONGEST_READ:]
        command = command.strip()[:LONGEST_COMMAND]
        self.text = f"{command}\n{error}"
        self.terms = _terms(self.text)
        self.runs = _runs(error)
        self.words = _in_a_row(error)
        self._in_command = frozenset(terms(command))

    def weight(self, term: str) -> float:
        """Every failure of a command has that command's words, so they say little."""
        if term in COMMON or term in self._in_command or len(term) < 2 or term.isdigit():
            return COMMON_WORD
        return LONG_WORD if len(term) >= LONG else WORD if term.isalpha() else IDENTIFIER


class LessonIndex:
    def __init__(self, texts: Iterable[str]) -> None:
        self._postings: dict[str, list[int]] = defaultdict(list)
        for number, text in enumerate(texts):
            for term in _terms(text[:LONGEST_READ]):
                self._postings[term].append(number)

    def shortlist(self, failure: Failure) -> list[int]:
        """The lessons that share the most with the failure. Of equal ones, the earliest."""
        shared: dict[int, float] = defaultdict(float)
        for term in failure.terms & self._postings.keys():
            for number in self._postings[term]:
                shared[number] += failure.weight(term)
        return sorted(shared, key=lambda number: (-shared[number], number))[:SHORTLIST]


def evidence(lesson: str, failure: Failure, cosine: float = USUAL_COSINE) -> float:
    lesson = lesson[:LONGEST_READ]
    found = sum(map(failure.weight, failure.terms & _terms(lesson)))
    for run in _runs(lesson) & failure.runs:
        weight = max(0 if word in STOP_WORDS else min(failure.weight(word), WORD) for word in run)
        found += PAIR * weight if len(run) == 2 else TRIPLE * bool(weight)
    quotations = _QUOTATION.findall(lesson)
    if any(_is_quoted(quoted or code, failure, is_code=not quoted) for quoted, code in quotations):
        found += QUOTATION
    found += (cosine - USUAL_COSINE) * 10 * COSINE_TENTH
    is_other = _names_another(lesson, failure) or _quotes_another(quotations, failure)
    return found * OTHER_ERROR if is_other else found


def _is_quoted(quotation: str, failure: Failure, *, is_code: bool) -> bool:
    """Backticks hold commands too, which a failure's output often repeats."""
    words = _in_a_row(quotation)
    is_telling = any(failure.weight(term) >= WORD for term in terms(quotation))
    return words in failure.words and (is_telling or (not is_code and len(words.split()) > 2))


def _names_another(lesson: str, failure: Failure) -> bool:
    particulars = [set(terms("".join(found))) for found in _PARTICULAR.findall(lesson)]
    return bool(particulars) and not any(each <= failure.terms for each in particulars)


def _quotes_another(quotations: Sequence[tuple[str, str]], failure: Failure) -> bool:
    """Numbers are left out, since versions and sizes differ from one time to the next."""
    errors = [set(filter(str.isalpha, terms(quoted))) for quoted, _ in quotations]
    shares = [len(error & failure.terms) / len(error) for error in errors if error]
    return bool(shares) and max(shares) < LEAST_OF_A_QUOTATION


def _stems(text: str) -> list[str]:
    return [(terms(word) or [word.casefold()])[-1] for word in _WORD.findall(text)]


def _terms(text: str) -> frozenset[str]:
    """Search's terms, and a class's name whole even where it ends a longer dotted one."""
    return frozenset([*terms(text), *_stems(text)]) - STOP_WORDS


def _in_a_row(text: str) -> str:
    return f" {' '.join(stem for stem in _stems(text) if not stem.isdigit())} "


def _runs(text: str) -> set[tuple[str, ...]]:
    lines = map(_stems, text.splitlines())
    return {
        tuple(line[at : at + length])
        for line in lines
        for length in (2, 3)
        for at in range(len(line) - length + 1)
    }
