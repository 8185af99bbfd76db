"""Count and cut text in `cl100k_base` tokens.

Counts that are reported to callers include a 10% margin, for models with other tokenisers.
"""

from functools import lru_cache

import tiktoken

from memory.inference import token_encoding

MARGIN_PERCENT = 10
# Ordinary text averages fewer, so cutting need not read further than this into a long text.
MOST_CHARACTERS_A_TOKEN = 12
# The tokeniser's regular expression can overflow its stack on a very long run of one character.
MAX_CHUNK_CHARACTERS = 50_000
# Short texts are cached, because the same rules and headings are counted in every call.
MAX_CACHED_CHARACTERS = 1_000


def count(text: str) -> int:
    """Special tokens such as <|endoftext|> count as ordinary text.

    Counts are additive over texts that each end with a newline and do not start with a space.
    """
    if len(text) <= MAX_CACHED_CHARACTERS:
        return _cached_count(token_encoding(), text)
    return len(_encode(token_encoding(), text))


def cut(text: str, most: int) -> str:
    """The start of the text, in at most `most` tokens. A character is never split."""
    encoding, most = token_encoding(), max(most, 0)
    kept = _encode(encoding, text[: most * MOST_CHARACTERS_A_TOKEN])[:most]
    return encoding.decode(kept, errors="ignore")


def cut_start(text: str, most: int) -> str:
    """The end of the text, in at most `most` tokens. A character is never split."""
    if most <= 0:
        return ""
    encoding = token_encoding()
    kept = _encode(encoding, text[-most * MOST_CHARACTERS_A_TOKEN :])[-most:]
    return encoding.decode(kept, errors="ignore")


def reported(counted: int) -> int:
    """A count with the margin added, rounded up."""
    return -(-counted * (100 + MARGIN_PERCENT) // 100)


def room_in(budget: int) -> int:
    """The largest count that is within the budget once the margin is added."""
    return budget * 100 // (100 + MARGIN_PERCENT)


@lru_cache(maxsize=4096)
def _cached_count(encoding: tiktoken.Encoding, text: str) -> int:
    return len(_encode(encoding, text))


def _encode(encoding: tiktoken.Encoding, text: str) -> list[int]:
    ids: list[int] = []
    start = 0
    while len(text) - start > MAX_CHUNK_CHARACTERS:
        # Split before a list item if there is one, so that counts stay additive.
        limit = start + MAX_CHUNK_CHARACTERS
        end = text.rfind("\n- ", start, limit) + 1 or limit
        ids += encoding.encode_ordinary(text[start:end])
        start = end
    return ids + encoding.encode_ordinary(text[start:])
