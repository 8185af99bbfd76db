"""Find what a speaker wrote, among what they pasted and what their tools added."""

import re

from memory.served import SERVED_CONTEXT

# Tags that agents' harnesses put into a user's turn. Any name with - or _ in it is one too.
_MACHINE_TAG = r"(?:[a-z]+[-_][\w-]+|system|context|document|file|output|result|quote|blockquote)"
_NOT_THEIRS = re.compile(
    "|".join(
        (
            r"```.*?(?:```|\Z)",
            r"^[ \t]*~~~.*?(?:^[ \t]*~~~|\Z)",
            r'""".*?"""',
            r"^[ \t]*>[^\n]*",
            r"^(?:-+ ?(?:forwarded|original) message|on [^\n]{5,120} wrote:$).*",
            r"^Traceback \(most recent call last\):(?:\n[ \t][^\n]*)*(?:\n[^\n]*)?",
        )
    ),
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)
_OPENING_TAG = re.compile(rf"<({_MACHINE_TAG})(?:\s[^<>]{{0,300}})?>", re.IGNORECASE)
_MACHINE_LINE = re.compile(
    r"\s*(?:\$ |#{1,6} |//|\||@@|\[?\d{4}-\d\d-\d\d[T ]\d\d:|\[?(?:ERROR|WARN|INFO|DEBUG|FATAL)"
    r"|npm (?:ERR|WARN)|at \S+ ?\(|\w+(?:Error|Exception):|[{}\]])"
)
_LINE = re.compile(r"[^\n]+")
_LATIN_LETTER = re.compile(r"[A-Za-zÀ-ž]")
# The share of a line that is letters and spaces. Code, tables and other scripts have less.
LEAST_LETTERS = 0.6
SHORT_LINE = 40
_GAP = "\0"
_STOPS = (". ", "! ", "? ", "\n", _GAP)


def blocks_of(text: str, *, longest: int) -> list[str]:
    """The runs of the speaker's own prose, each a span of `text`.

    Of more than `longest` characters of it, only the two ends are given.
    """
    blocks: list[str] = []
    for part in without_pasted(text):
        blocks += _LINE.sub(_own_line, part).split(_GAP)
    joined = _GAP.join(block.strip() for block in blocks if block.strip())
    if len(joined) > longest:
        joined = _two_ends(joined, longest // 2)
    return [block.strip() for block in joined.split(_GAP) if block.strip()]


def _two_ends(text: str, each: int) -> str:
    """The sentence that a cut goes through is left out: half of one may say the opposite."""
    head, tail = text[:each], text[-each:]
    head_end = max(map(head.rfind, _STOPS)) + 1
    tail_start = min((at for stop in _STOPS if (at := tail.find(stop)) >= 0), default=each) + 1
    return f"{head[:head_end]}{_GAP}{tail[tail_start:]}"


def without_pasted(text: str) -> list[str]:
    """The spans of `text` outside code, quotations, tagged additions and served context."""
    text = _without_tagged(SERVED_CONTEXT.sub(_GAP, text))
    return _NOT_THEIRS.sub(_GAP, text).split(_GAP)


def _without_tagged(text: str) -> str:
    kept = []
    position = 0
    unclosed = set()
    for opening in _OPENING_TAG.finditer(text):
        closing = f"</{opening[1]}>"
        if opening.start() < position or closing in unclosed:
            continue
        end = text.find(closing, opening.end())
        if end < 0:
            unclosed.add(closing)
            continue
        kept.append(text[position : opening.start()])
        position = end + len(closing)
    return _GAP.join([*kept, text[position:]])


def _own_line(match: re.Match[str]) -> str:
    line = match[0].strip()
    if _MACHINE_LINE.match(line):
        return _GAP
    if len(line) <= SHORT_LINE:
        is_other_script = any(map(str.isalpha, line)) and not _LATIN_LETTER.search(line)
        return _GAP if is_other_script else match[0]
    letters = len(_LATIN_LETTER.findall(line)) + line.count(" ")
    return match[0] if letters >= LEAST_LETTERS * len(line) else _GAP
