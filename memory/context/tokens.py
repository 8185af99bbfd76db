"""Counting tokens with a real tokeniser, whose vocabulary is installed with the package.

Work is done in its own tokens. Callers are told a tenth more, as a margin for other models'.
"""

from functools import cache

import tiktoken

ENCODING = "cl100k_base_offline"
MARGIN_PERCENT = 10
# No ordinary text has more, so nothing past this many characters a token need be read.
MOST_CHARACTERS_A_TOKEN = 12
# The tokeniser's pattern can run out of stack on one very long run of a character.
LONGEST_PIECE = 50_000


def count(text: str) -> int:
    """A model's markers count as the plain text that they are.

    Counts add up over texts that each end a line and begin with no space.
    """
    if len(text) <= LONGEST_PIECE:
        return len(_encoding().encode_ordinary(text))
    starts = range(0, len(text), LONGEST_PIECE)
    return sum(count(text[start : start + LONGEST_PIECE]) for start in starts)


def cut(text: str, most: int) -> str:
    """The start of the text, in at most this many tokens and with no half character."""
    most = max(most, 0)
    text = text[: most * MOST_CHARACTERS_A_TOKEN]
    found: list[int] = []
    for start in range(0, len(text), LONGEST_PIECE):
        found += _encoding().encode_ordinary(text[start : start + LONGEST_PIECE])
    return _encoding().decode(found[:most], errors="ignore")


def reported(counted: int) -> int:
    return -(-counted * (100 + MARGIN_PERCENT) // 100)


def room_in(budget: int) -> int:
    """The largest count that is reported as within the budget."""
    return budget * 100 // (100 + MARGIN_PERCENT)


@cache
def _encoding() -> tiktoken.Encoding:
    return tiktoken.get_encoding(ENCODING)
