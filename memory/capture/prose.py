"""Find what a speaker wrote, among what they pasted and what their tools added."""

import re
from collections.abc import Iterator

from memory.text.served import SERVED_TEXT

# Tags that agents' harnesses put into a user's turn. Any name with - or _ in it is one too.
_MACHINE_TAG = (
    r"(?:[a-z]{1,40}[-_][\w-]{1,60}|system|context|document|file|output|result|quote|blockquote)"
)
# A closing tag may repeat the attributes of its opening one.
_TAG = re.compile(rf"<(/?)({_MACHINE_TAG})(\s[^<>]{{0,300}})?>", re.IGNORECASE)
_NOT_THEIRS = re.compile(
    "|".join(
        (
            r"```.*?(?:```|\Z)",
            r"^[ \t]*~~~.*?(?:^[ \t]*~~~|\Z)",
            r'""".*?(?:"""|\Z)',
            r"^[ \t]*>[^\n]*",
            r"^(?:-+ ?(?:forwarded|original) message|on [^\n]{5,120} wrote:$).*",
            r"^(?:from|subject): [^\n]{1,200}\n(?:to|cc|date|sent|from|subject): .*",
            r"^Traceback \(most recent call last\):(?:\n[ \t][^\n]*)*(?:\n[^\n]*)?",
        )
    ),
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)
# Whole sentences in quotation marks are somebody else's.
_QUOTED = re.compile(r'(?<!\S)["“](?=[^"“”]{0,2000}[.!?](?:\s[^"“”]|["”]))[^"“”]{30,2000}["”]')
_TEXT = (
    r"(?:text|paragraph|passage|sentences?|e-?mail|mail|message|letter|post|article|essay|memo"
    r"|draft|story|scene|dialogue|speech|blurb|copy|excerpt|transcript|announcement|this|these"
    r"|following|below)"
)
# What follows one of these is material to work on or fiction, not the speaker's statement.
_HANDS_OVER = re.compile(
    r"\b(?:proof-?read|translat(?:e|ion of)|summari[sz]e|paraphrase|rephrase|reword|rewrite|polish"
    r"|shorten|critique|copy-?edit|spell-?check|tl;?dr"
    r"|(?:fix|check|correct|improve) (?:\w+ ){0,2}(?:grammar|spelling|typos|wording|tone|english)"
    rf"|(?:continue|finish|rate|grade|edit|review|(?:reply|respond) to) (?:\w+ ){{1,2}}{_TEXT}"
    rf"|(?:what do you (?:think|make) of|thoughts on) (?:\w+ ){{0,2}}{_TEXT}"
    r"|(?:wrote|writes|said|says|sent(?: me| us)?|replied|posted|reads)(?: this| back)?(?=:)"
    r"|(?:here(?: is|['’]s)|below is) (?:an?|the|their|his|her|what) (?:[\w'’]+ ){0,2}"
    r"(?:e-?mail|mail|message|letter|post|article|excerpt|reply|response|example|sample|said|sent)"
    r")\b[^\n:]{0,120}(?::\s|\n)"
    r"|\b(?:role-?play\w*|let['’]?s pretend|(?<![^\n.!?] )pretend|in[- ]character"
    r"|(?:write|for|in) (?:me )?(?:an?|my|the) (?:\w+ )?"
    r"(?:novel|short story|screenplay|fiction))\b",
    re.IGNORECASE,
)
# The same request, put after the material.
_HANDS_BACK = re.compile(
    r"\b(?:proof-?read|translate|summari[sz]e|paraphrase|rephrase|reword|rewrite|polish|shorten"
    r"|(?:grammar|spelling|typos) (?:in|of)) (?:that|this|it|the (?:\w+ )?above)\b[^\n]{0,80}\Z",
    re.IGNORECASE,
)
_MACHINE_LINE = re.compile(
    r"\s*(?:\$ |#{1,6} |//|\||@@|\[?\d{4}-\d\d-\d\d[T ]\d\d:|\[?(?:ERROR|WARN|INFO|DEBUG|FATAL)"
    r"|npm (?:ERR|WARN)|at \S+ ?\(|\w+(?:Error|Exception):|[{}\]]|[A-Z]+(?:_[A-Z]+)+$)"
)
_LINE = re.compile(r"[^\n]+")
_LATIN_LETTER = re.compile(r"[A-Za-zÀ-ž]")
# The share of a line that is letters and spaces. Code, tables and other scripts have less.
LEAST_LETTERS = 0.6
SHORT_LINE = 40
# A longer message is mostly pasted. Only its two ends are read.
LONGEST_READ = 6000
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


def asserted_blocks(text: str, *, longest: int = LONGEST_READ) -> Iterator[str]:
    """The blocks that the speaker means seriously, as their own view."""
    blocks = blocks_of(text, longest=longest)
    if blocks and _HANDS_BACK.search(blocks[-1][-200:]):
        return
    for block in blocks:
        handed = _HANDS_OVER.search(block)
        own = block[: handed.start()] if handed else block
        if handed:
            own = own[: max(map(own.rfind, _STOPS)) + 1]
        yield from (part.strip() for part in _QUOTED.split(own) if part.strip())
        if handed:
            return


def _two_ends(text: str, each: int) -> str:
    """The start and end of the text, in whole sentences: half a sentence may say the opposite."""
    head, tail = text[:each], text[-each:]
    head_end = max(map(head.rfind, _STOPS)) + 1
    tail_start = min((at for stop in _STOPS if (at := tail.find(stop)) >= 0), default=each) + 1
    return f"{head[:head_end]}{_GAP}{tail[tail_start:]}"


def without_pasted(text: str) -> list[str]:
    """The spans of `text` outside code, quotations, tagged additions and served context."""
    return _NOT_THEIRS.sub(_GAP, _GAP.join(without_tagged(text))).split(_GAP)


def without_tagged(text: str) -> list[str]:
    """The spans of `text` outside what a harness added or marked as pasted, and served context."""
    text = SERVED_TEXT.sub(_GAP, text)
    tags = list(_TAG.finditer(text))
    closings = {tag[0].lower() for tag in tags if tag[1] and tag[3]}

    def name_of(tag: re.Match[str]) -> str:
        """A closing tag that repeats an id matches only the opening tag with that id."""
        whole = f"{tag[2]}{tag[3] or ''}".lower()
        return whole if f"</{whole}>" in closings else tag[2].lower()

    last_closing = {name_of(tag): tag.start() for tag in tags if tag[1]}
    kept = []
    position, inside, depth = 0, "", 0
    for tag in tags:
        name = name_of(tag)
        # A tag that is only mentioned never closes. A paste that was cut short does not either.
        closes = last_closing.get(name, -1) > tag.start() or name == "pasted_content"
        if not inside and not tag[1] and closes:
            kept.append(text[position : tag.start()])
            inside, depth = name, 1
        elif name == inside:
            depth += -1 if tag[1] else 1
            if depth == 0 or tag.start() == last_closing.get(name):
                position, inside = tag.end(), ""
    return _GAP.join([*kept, "" if inside else text[position:]]).split(_GAP)


def _own_line(match: re.Match[str]) -> str:
    line = match[0].strip()
    if _MACHINE_LINE.match(line):
        return _GAP
    if len(line) <= SHORT_LINE:
        is_other_script = any(map(str.isalpha, line)) and not _LATIN_LETTER.search(line)
        return _GAP if is_other_script else match[0]
    letters = len(_LATIN_LETTER.findall(line)) + line.count(" ")
    return match[0] if letters >= LEAST_LETTERS * len(line) else _GAP
