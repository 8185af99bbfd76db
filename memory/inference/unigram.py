"""DeBERTa-v3's tokeniser in a quarter of the memory.

The library's search tree for its 128,000 pieces takes over 100 MB, for each model in each process.
Here the library only normalises the text, and pieces are looked up in a sorted array.
"""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

UNKNOWN = "\0"
# No model reads so long a run whole, and cutting it bounds the memory that a search takes.
WORD = re.compile(f"{UNKNOWN}|▁?[^▁{UNKNOWN}]{{1,20000}}|▁")
CACHED_WORDS = 8192
LONGEST_CACHED_WORD = 32


class Encoding(NamedTuple):
    ids: list[int]
    type_ids: list[int]
    attention_mask: list[int]


class UnigramTokenizer:
    """Has the `encode` of the library's tokeniser. A marker in the text is always only text."""

    def __init__(self, file: Path) -> None:
        from tokenizers import Tokenizer

        described = json.loads(file.read_text(encoding="utf-8"))
        vocabulary = described["model"]["vocab"]
        markers = {token["content"]: token["id"] for token in described["added_tokens"]}
        self._first, self._last, self._unknown = (markers[f"[{x}]"] for x in ("CLS", "SEP", "UNK"))
        pieces = np.array([piece for piece, _ in vocabulary])
        order = np.argsort(pieces)
        self._ids = order[~np.isin(order, list(markers.values()))]
        self._pieces = pieces[self._ids]
        self._scores = np.array([score for _, score in vocabulary])[self._ids]
        self._longest = int(np.strings.str_len(self._pieces).max())
        self._letters = np.array([piece for piece, _ in vocabulary if len(piece) == 1]).tolist()
        letters = [["[UNK]", 0.0], *([letter, -1.0] for letter in self._letters)]
        described["model"].update(vocab=letters, unk_id=0)
        described.update(added_tokens=[], post_processor=None, truncation=None, padding=None)
        self._speller = Tokenizer.from_str(json.dumps(described)).compile()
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
        if truncation is not None:
            parts = _fit(parts, truncation.max_length - add_special_tokens * (len(parts) + 1))
        if add_special_tokens:
            parts = [[*part, self._last] for part in parts]
            parts[0].insert(0, self._first)
        ids = [each for part in parts for each in part]
        type_ids = [number for number, part in enumerate(parts) for _ in part]
        return Encoding(ids, type_ids, [1] * len(ids))

    def _text_ids(self, text: str) -> list[int]:
        spelled = self._speller.encode(text).ids
        normalised = "".join(self._letters[each - 1] if each else UNKNOWN for each in spelled)
        ids: list[int] = []
        for word in WORD.findall(normalised):
            split = self._split_cached if len(word) <= LONGEST_CACHED_WORD else self._split
            ids += [self._unknown] if word == UNKNOWN else split(word)
        return ids

    def _split(self, word: str) -> list[int]:
        """The pieces whose scores have the highest sum. Every letter is a piece, so one exists."""
        # For each length of the word's beginning: its best score, and its last piece.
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
        """Each as (start, end, row). A span grows for as long as some piece begins with it."""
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


def _fit(parts: list[list[int]], room: int) -> list[list[int]]:
    """The longer of a pair is cut first, and keeps the odd token when both are."""
    if len(parts) == 1:
        return [parts[0][:room]]
    first, second = parts
    shorter = min(len(first), len(second), room // 2)
    if len(first) <= len(second):
        return [first[:shorter], second[: room - shorter]]
    return [first[: room - shorter], second[:shorter]]
