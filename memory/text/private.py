"""Recognises requests for privacy, and removes the text that must not be stored."""

import re

MARK = "[private]"

_TAG = re.compile(r"<(/?)private(?:\s[^<>]{0,100})?>", re.IGNORECASE)
_DO_NOT = r"(?:do not|don['’]?t|never|not to)(?: ever)?"
_THIS = r"(?:(?:any of )?this(?: (?:bit|part|one|info\w*|message))?|the following|what follows)"
_MEMORY = r"(?:in|to|into) (?:your |the |any )?(?:(?:team|shared|team['’]s) )?(?:memory|notes)"
# "Don't store this in a cookie" and "don't save it yet" are about the work, so the request has to
# name no other place and end its clause.
_ASKS = re.compile(
    rf"\b(?:{_DO_NOT} (?:store|save|record|log|keep|put|write) (?:{_THIS}|that|it) "
    rf"(?:anywhere(?! (?:else|in|on|but|near|except)\b)|down|{_MEMORY}(?! (?!please|but)\w))"
    rf"|{_DO_NOT} (?:store|save|record) {_THIS}"
    r"(?= ?(?:[:;.!—–]|- |,? (?:but|please)\b|, (?:I|my)\b|$))"
    rf"|(?<!\bI )(?<!\bwe )(?<!\bI still ){_DO_NOT} (?:remember|memori[sz]e|make a note of) "
    rf"(?:{_THIS}|that)(?= ?(?:[,:;.!—–-]|but\b|please\b|$))"
    rf"|keep {_THIS} out of (?:your |the )?(?:\w+ )?(?:memory|notes)"
    r"|(?<!\bnot )off the record(?= ?(?:[,:;.!)—–-]|but\b|please\b|$))|not for the record)",
    re.IGNORECASE | re.MULTILINE,
)
_CONFIDES = re.compile(
    r"\b(?:between (?:us|you and me|ourselves)|in confidence|confidentially|keep (?:this|it|that)"
    r" (?:to yourself|quiet|private|secret|confidential)|(?:do not|don['’]?t) (?:tell anyone"
    r"|(?:share|repeat|store|save|record) (?:this|that))(?! (?:in|on|to|as|with the)\b)"
    r"|(?:this|that)(?: is|['’]s) (?:strictly )?(?:confidential|a secret))\b",
    re.IGNORECASE,
)
_HINTS_AT_PRIVACY = re.compile(
    r"\b(?:(?:do not|don['’]?t|never) (?:store|save|keep|record|remember|share|tell)"
    r"|confidential\w*|to yourself|(?:private|secret)(?=[.!:]|$))\b",
    re.IGNORECASE,
)
_FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_PARAGRAPH = re.compile(r"(?:[^\n]|\n(?!\n))+")
_WORD = re.compile(r"\w+")


def without_private(text: str, *, to_the_end: bool = False) -> str:
    """Remove `<private>` sections. With `to_the_end`, an unclosed tag removes the rest too."""
    kept, position, depth = [], 0, 0
    tags = list(_TAG.finditer(text))
    last_closing = max((tag.start() for tag in tags if tag[1]), default=-1)
    for tag in tags:
        # An unclosed tag between backticks is a mention of the tag, not a use of it.
        if tag.start() > last_closing and text[tag.start() - 1 : tag.end() + 1] == f"`{tag[0]}`":
            continue
        if not tag[1]:
            if depth == 0:
                kept.append(text[position : tag.start()])
                position = tag.start()
            depth += 1
        elif depth:
            depth -= 1
            if depth == 0:
                kept.append(MARK)
                position = tag.end()
    return "".join([*kept, MARK if depth and to_the_end else text[position:]])


def asks_not_to_store(text: str) -> bool:
    """The strictest test, because text that passes it is never stored."""
    return _ASKS.search(text) is not None


def is_confided(text: str) -> bool:
    """Whether it is said in confidence. The message is stored, but yields no quick notes."""
    return _CONFIDES.search(text) is not None


def may_be_confided(text: str) -> bool:
    """The loosest test, for contact details. It also matches rules such as "Never store keys"."""
    return is_confided(text) or _HINTS_AT_PRIVACY.search(text) is not None


def as_asked(text: str) -> str:
    """Remove each paragraph in which a person asks for it not to be stored.

    A request in a paragraph of its own covers the whole message. A request that is the whole
    message is kept: it refers to the previous message, and capture has to read it.
    """
    prose = _FENCED.sub(lambda code: "`" * len(code[0]), text)
    kept, position = [], 0
    for paragraph in _PARAGRAPH.finditer(prose):
        if not asks_not_to_store(paragraph[0]):
            continue
        if _is_bare(paragraph[0]) or paragraph[0].rstrip().endswith(":"):
            return text if _is_bare(text) else MARK
        kept += [text[position : paragraph.start()], "\n" * paragraph[0].startswith("\n"), MARK]
        position = paragraph.end()
    return "".join([*kept, text[position:]])


def _is_bare(text: str) -> bool:
    words = _WORD.findall(_ASKS.sub(" ", text).lower())
    return _FILLERS.issuperset(words)


_FILLERS = frozenset(
    """actually and btw by confidential is it oh ok okay please private s secret sensitive sorry
    thanks that the this wait was way""".split()  # noqa: SIM905
)
