"""The names in a statement, found by their form: of people, products, components and code.

A missed name costs little, and a wrong one joins unrelated memories, so a doubtful one is left out.
"""

import re
from collections.abc import Iterator

from memory.text.common_words import FUNCTION_WORDS, GENERAL_TERMS, is_among, is_ordinary
from memory.text.entities import entity_key

MOST_NAMES = 8
LONGEST_NAME = 60
LONGEST_NAME_WORDS = 4
LONGEST_READ = 2_000
# A longer word in capitals is shouted, and is no acronym.
LONGEST_ACRONYM = 5

# Stands in for each character of what is not prose, so that places stay as they are.
_MASK = "\0"
_NOT_PROSE = re.compile(
    r"```.*?(?:```|$)|\bhttps?://\S+|\[(?:erased|(?i:redacted)[^\]\n]{0,40})\]", re.DOTALL
)
_CODE = re.compile(r"`([^`\n]{1,200})`")
_CODE_NAME = re.compile(r"[@.]?[^\W\d_][\w.@/+#-]*")
_COMMAND = re.compile(r"([a-z][a-z0-9-]+) [\w./:=@ -]+")
_IDENTIFIER = re.compile(r"(?<![\w./@-])(?:[a-z]+(?:_[a-z0-9]+)+|[a-z]+[A-Z]\w+)(?![\w/@-])")
_COMPONENT = re.compile(
    r"\b(?:[Tt]he|[Oo]ur) (?!(?:same|new|old|other|whole|entire|main|current|existing|first|last"
    r"|next|right|wrong|only|own|full|following|correct|relevant|local|real) )"
    r"([a-z][\w-]+ (?:service|api|API|database|table|team|app|agent|pipeline|module|cluster|queue"
    r"|job|server|repo|worker|dashboard|gateway))\b"
)
_WORD = re.compile(r"(?<![\w'’./@<{$-])[^\W\d_][\w+#]*+(?:[.-]\w+)*+(?!@)")
# Such as "Error Handling: " or "Tests: Unit tests: ".
_HEADINGS = re.compile(r"(?:[^:.!?\n]{1,80}:\s)*")
_INSIDE_A_SENTENCE = re.compile(r"[^\W\d_][,'’)%]? \(?$|[\d\0][,)%]? $")
# A capital at the start of a sentence shows a name only if what follows treats it as one.
_AFTER_A_NAME = re.compile(
    r"['’]s\b| (?:is|was|has|will|owns|runs|leads|works|manages|maintains|prefers|uses|said|says"
    r"|wants|handles|holds|stores|depends|reviewed|approves|approved|decided|joined|took|asked"
    r"|agreed|(?:and|or) (?:I|[A-Z]\w+) (?:are|own|have|will))\b"
)

Run = list[re.Match[str]]


def names_in(text: str) -> tuple[str, ...]:
    """In the order of the text. Each is spelt as it is there."""
    text = _NOT_PROSE.sub(_masked, text[:LONGEST_READ])
    prose = _CODE.sub(_masked, text)
    found = [
        *((match.start(), _code_name(match[1])) for match in _CODE.finditer(text)),
        *((match.start(), match[0]) for match in _IDENTIFIER.finditer(prose)),
        *((match.start(), match[1]) for match in _COMPONENT.finditer(prose)),
        *((run[0].start(), prose[run[0].start() : run[-1].end()]) for run in _capitalised(prose)),
    ]
    names: dict[str, str] = {}
    for _, name in sorted(found):
        if 1 < len(name) <= LONGEST_NAME and not is_among(name, GENERAL_TERMS):
            names.setdefault(entity_key(name), name)
    return tuple(names.values())[:MOST_NAMES]


def _masked(match: re.Match[str]) -> str:
    return _MASK * len(match[0])


def _code_name(code: str) -> str:
    """A name, a file or a command's program. Any other code is an example."""
    command = _COMMAND.fullmatch(code)
    name = command[1] if command else code.removesuffix("()").rstrip("/.")
    is_affix = re.fullmatch(r"\.(?!env|git|ssh)\w{1,4}|\.\w+\.\w+|[a-z]+_", name)
    is_a_word = name.isalpha() and name.islower() and is_ordinary(name)
    return name if _CODE_NAME.fullmatch(name) and not (is_affix or is_a_word) else ""


def _capitalised(prose: str) -> Iterator[Run]:
    headings = _HEADINGS.match(prose)
    in_title_case = headings.end() if headings and _is_title_case(headings[0]) else 0
    is_shouting = prose.isupper()
    for run in _runs(prose):
        start = run[0].start()
        if start < in_title_case:
            yield from ([word] for word in run if _has_a_names_shape(word[0]))
            continue
        if not _INSIDE_A_SENTENCE.search(prose[max(start - 4, 0) : start]):
            run = run if _opens_with_a_name(run, prose) else run[1:]
        while run and _is_never_a_name(run[0][0]):
            run = run[1:]
        while run and _is_never_a_name(run[-1][0]):
            run = run[:-1]
        if 0 < len(run) <= LONGEST_NAME_WORDS and not is_shouting:
            yield run


def _runs(prose: str) -> list[Run]:
    """Capitalised words with one space between them."""
    runs: list[Run] = []
    for word in _WORD.finditer(prose):
        if not word[0][0].isupper():
            continue
        if runs and prose[runs[-1][-1].end() : word.start()] == " ":
            runs[-1].append(word)
        else:
            runs.append([word])
    return runs


def _is_title_case(headings: str) -> bool:
    """A heading's capitals show nothing if most of its longer words have one."""
    words = [word for word in _WORD.findall(headings) if len(word) > 3]
    return 2 * sum(word[0].isupper() for word in words) > len(words)


def _opens_with_a_name(run: Run, prose: str) -> bool:
    first = run[0][0]
    if _has_a_names_shape(first):
        return True
    is_one_word = "-" not in first
    return (
        is_one_word and not is_ordinary(first) and bool(_AFTER_A_NAME.match(prose, run[-1].end()))
    )


def _has_a_names_shape(word: str) -> bool:
    """Such as GitHub, S3, Node.js or C++, which are names wherever they stand."""
    stem = word.split("-")[0]
    is_marked = any(not letter.islower() for letter in stem[1:])
    return is_marked and not _is_never_a_name(word)


def _is_never_a_name(word: str) -> bool:
    in_capitals = word.isalpha() and word.isupper() and word.casefold() not in GENERAL_TERMS
    if in_capitals and (len(word) > LONGEST_ACRONYM or is_ordinary(word)):
        return True
    return word.casefold() in FUNCTION_WORDS or word.endswith("days")
