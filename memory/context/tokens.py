"""Counting tokens with a real tokeniser, whose vocabulary is installed with the package.

Work is done in its own tokens. Callers are told a tenth more, as a margin for other models'.
"""

from functools import cache, lru_cache

import tiktoken

ENCODING = "cl100k_base_offline"
MARGIN_PERCENT = 10
# No ordinary text has more, so nothing past this many characters a token need be read.
MOST_CHARACTERS_A_TOKEN = 12
# The tokeniser's pattern can run out of stack on one very long run of a character.
LONGEST_PIECE = 50_000
# The same rules, tasks and headings are counted in call after call.
LONGEST_REMEMBERED = 1_000


def count(text: str) -> int:
    """A model's markers count as the plain text that they are.

    Counts add up over texts that each end a line and begin with no space.
    """
    return _short_count(text) if len(text) <= LONGEST_REMEMBERED else len(_encoded(text))


def cut(text: str, most: int) -> str:
    """The start of the text, in at most this many tokens and with no half character."""
    most = max(most, 0)
    return _decoded(_encoded(text[: most * MOST_CHARACTERS_A_TOKEN])[:most])


def cut_start(text: str, most: int) -> str:
    """Likewise its end."""
    return _decoded(_encoded(text[-most * MOST_CHARACTERS_A_TOKEN :])[-most:]) if most > 0 else ""


def reported(counted: int) -> int:
    return -(-counted * (100 + MARGIN_PERCENT) // 100)


def room_in(budget: int) -> int:
    """The largest count that is reported as within the budget."""
    return budget * 100 // (100 + MARGIN_PERCENT)


@lru_cache(maxsize=4096)
def _short_count(text: str) -> int:
    return len(_encoded(text))


def _encoded(text: str) -> list[int]:
    found: list[int] = []
    start = 0
    while len(text) - start > LONGEST_PIECE:
        # At the end of a line if there is one, so that the counts still add up.
        limit = start + LONGEST_PIECE
        end = text.rfind("\n- ", start, limit) + 1 or limit
        found += _encoding().encode_ordinary(text[start:end])
        start = end
    return found + _encoding().encode_ordinary(text[start:])


def _decoded(found: list[int]) -> str:
    return _encoding().decode(found, errors="ignore")


@cache
def _encoding() -> tiktoken.Encoding:
    return tiktoken.get_encoding(ENCODING)
