"""The tiktoken encoding that context budgets are counted in."""

import functools
import itertools
import string

import tiktoken

from memory.inference import hub, vocabulary


def token_encoding() -> tiktoken.Encoding:
    """`cl100k_base`. Until it is downloaded, an encoding that overestimates, so budgets hold."""
    try:
        return _cl100k_base()
    except (OSError, ValueError):
        hub.prepare_in_background(hub.vocabulary_model())
        return _letter_pairs()


@functools.cache
def _cl100k_base() -> tiktoken.Encoding:
    return _encoding("cl100k_base", vocabulary.read(hub.cached_folder(hub.vocabulary_model())))


@functools.cache
def _letter_pairs() -> tiktoken.Encoding:
    """One token for each byte, or for a pair of lower-case letters or spaces."""
    pairs = itertools.product(f" {string.ascii_lowercase}".encode(), repeat=2)
    tokens = [*(bytes([byte]) for byte in range(256)), *map(bytes, pairs)]
    return _encoding("letter_pairs", {token: rank for rank, token in enumerate(tokens)})


def _encoding(name: str, ranks: dict[bytes, int]) -> tiktoken.Encoding:
    return tiktoken.Encoding(
        name, pat_str=vocabulary.PATTERN, mergeable_ranks=ranks, special_tokens={}
    )
