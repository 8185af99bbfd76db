"""Cut a message into pieces: the places where one point may end and another begin.

The cuts are generous. The tagger decides which pieces belong together.
"""

import re

_ABBREVIATIONS = ("e.g", "i.e", "vs", "Mr", "Mrs", "Ms", "Dr", "Prof", "St", "approx", "incl")
# Nor does the number of a list item end a sentence.
_NOT_ABBREVIATED = r"(?<!^\d\.)(?<!\n\d\.)(?<!: \d\.)" + "".join(
    rf"(?<!\b{re.escape(word)}\.)" for word in _ABBREVIATIONS
)
# These may also end a sentence, but only before a capital.
_MAY_END = ("a.m", "p.m", "etc", "Inc", "Ltd", "Co", "Corp", "U.S", "U.K", "E.U", "min", "max")
_NOT_ABBREVIATED += "".join(rf"(?!(?<=\b{re.escape(word)}\.) [^A-Z])" for word in _MAY_END)
_NOT_ABBREVIATED += r"(?!(?<=\d[ap]\.m\.) [^A-Z])"
# A line that begins in lower case was only wrapped.
_SENTENCE_END = (
    rf"{_NOT_ABBREVIATED}(?<=[.!?…])\s+|(?<=[.!?][\"”)])\s+|(?<=[。！？])|\n(?![a-z])\s*"
)
_JOINING_WORD = r"(?:and|but|because|since|as|so|given|though|although|plus|also|cause|coz|bc)"
_SENTENCE_CUT = re.compile(_SENTENCE_END)
_PIECE_CUT = re.compile(
    rf"{_SENTENCE_END}|(?<=[,;:])\s+|(?<=\s[-–])\s+|(?<=—)\s*|(?<=\s--)\s+"
    rf"|(?<!\band)(?<!\bbut)\s(?={_JOINING_WORD}\s)"
)


def pieces_of(text: str) -> list[str]:
    """Clauses, each with the space that follows it, so that joining them gives the text back."""
    return _cut(text, _PIECE_CUT)


def sentences_of(text: str) -> list[str]:
    return [sentence.strip() for sentence in _cut(text, _SENTENCE_CUT)]


def _cut(text: str, pattern: re.Pattern[str]) -> list[str]:
    parts: list[str] = []
    start = 0
    for end in [*(match.end() for match in pattern.finditer(text)), len(text)]:
        part = text[start:end]
        if any(character.isalnum() for character in part) or (part.strip() and not parts):
            parts.append(part)
        elif parts:
            parts[-1] += part
        else:
            continue
        start = end
    return parts
