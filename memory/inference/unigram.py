"""DeBERTa-v3's and XLM-R's unigram tokenisers: the ids that `tokenizers` gives, in little memory.

`tokenizers` only normalises the text here, and pieces are looked up in sorted arrays that all
processes share (`unigram_tables`). Neither library can replace this module:

- `tokenizers` takes 117 MB in each process for DeBERTa's 128,000 pieces, and XLM-R has twice as
  many. That would take an idle installation over 1 GB.
- `sentencepiece` gives other ids than the adapters were trained on, for runs of one character
  (89 of 1,500 random runs) and around zero-width characters.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from memory.inference.unigram_tables import Tables

UNKNOWN = "\0"
# Longer words are split, which bounds memory. No model reads that much of one word.
WORD = re.compile(f"{UNKNOWN}|▁?[^▁{UNKNOWN}]{{1,20000}}|▁")
CACHED_WORDS = 8192
LONGEST_CACHED_WORD = 32


class Encoding(NamedTuple):
    ids: list[int]
    type_ids: list[int]
    attention_mask: list[int]


class UnigramTokenizer:
    """Has the same `encode` as `tokenizers`. Special tokens in the text are ordinary text."""

    def __init__(self, tables: Tables) -> None:
        from tokenizers import Tokenizer

        self._cls, self._sep, self._unknown = tables.special
        self._is_roberta = tables.is_roberta
        self._pieces, self._ids, self._scores = tables.pieces, tables.ids, tables.scores
        self._rows = tables.rows
        self._longest = self._pieces.itemsize // 4
        self._letters = tables.letters
        self._letter_tokenizer = Tokenizer.from_str(tables.letter_tokenizer).compile()
        self._split_cached = lru_cache(CACHED_WORDS)(self._split)

    def encode(
        self,
        item: str | Sequence[str],
        *,
        add_special_tokens: bool = True,
        truncation: Any = None,
        **_: Any,
    ) -> Encoding:
        parts = [self._text_ids(text) for text in ([item] if isinstance(item, str) else item)]
        openings = [[self._cls], [self._sep] * self._is_roberta][: len(parts)]
        if truncation is not None:
            markers = sum(map(len, openings)) + len(parts)
            parts = _truncate(parts, truncation.max_length - add_special_tokens * markers)
        if add_special_tokens:
            parts = [[*openings[number], *part, self._sep] for number, part in enumerate(parts)]
        if self._is_roberta:
            # It has one segment for both texts of a pair.
            parts = [[each for part in parts for each in part]]
        ids = [each for part in parts for each in part]
        type_ids = [number for number, part in enumerate(parts) for _ in part]
        return Encoding(ids, type_ids, [1] * len(ids))

    def decode_tokens(self, encoding: Encoding) -> list[str]:
        """A special token is given as an empty piece."""
        return [str(self._pieces[row]) if row >= 0 else "" for row in self._rows[encoding.ids]]

    def _text_ids(self, text: str) -> list[int]:
        letter_ids = self._letter_tokenizer.encode(text).ids
        normalised = "".join(self._letters[each - 1] if each else UNKNOWN for each in letter_ids)
        ids: list[int] = []
        for word in WORD.findall(normalised):
            split = self._split_cached if len(word) <= LONGEST_CACHED_WORD else self._split
            ids += [self._unknown] if word == UNKNOWN else split(word)
        return ids

    def _split(self, word: str) -> list[int]:
        """Viterbi search for the pieces with the highest total score. Every letter is a piece."""
        # For each prefix length: the best score, and the start and id of the last piece.
        best = {0: (0.0, 0, 0)}
        for start, end, row in sorted(self._pieces_in(word)):
            score = best[start][0] + self._scores[row]
            if end not in best or score > best[end][0]:
                best[end] = (score, start, int(self._ids[row]))
        ids = []
        end = len(word)
        while end:
            _, end, piece_id = best[end]
            ids.append(piece_id)
        return ids[::-1]

    def _pieces_in(self, word: str) -> Iterator[tuple[int, int, int]]:
        """Each piece in the word, as (start, end, row). A span grows while it starts a piece."""
        starts = np.arange(len(word))
        for length in range(1, min(self._longest, len(word)) + 1):
            spans = np.array([word[at : at + length] for at in starts], dtype=self._pieces.dtype)
            rows = np.searchsorted(self._pieces, spans).clip(max=len(self._pieces) - 1)
            nearest = self._pieces[rows]
            for found in np.flatnonzero(nearest == spans):
                yield int(starts[found]), int(starts[found]) + length, int(rows[found])
            starts = starts[np.strings.startswith(nearest, spans) & (starts + length < len(word))]
            if not starts.size:
                return


def _truncate(parts: list[list[int]], room: int) -> list[list[int]]:
    """The longer text of a pair is cut first. If both are cut, it keeps the odd token."""
    if len(parts) == 1:
        return [parts[0][:room]]
    first, second = parts
    shorter = min(len(first), len(second), room // 2)
    if len(first) <= len(second):
        return [first[:shorter], second[: room - shorter]]
    return [first[: room - shorter], second[:shorter]]
