"""DeBERTa-v3's unigram tokeniser: the ids that `tokenizers` gives, in a quarter of the memory.

`tokenizers` only normalises the text here, and pieces are looked up in a sorted array. Neither
library can replace this module:

- `tokenizers` takes 117 MB in each process, against 28 MB. With the web server and the worker,
  that would take an idle installation over 1 GB.
- `sentencepiece` gives other ids than the adapters were trained on, for runs of one character
  (89 of 1,500 random runs) and around zero-width characters.
"""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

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

    def __init__(self, spec: dict[str, Any]) -> None:
        """`spec` is the parsed tokenizer.json."""
        from tokenizers import Tokenizer

        vocabulary = spec["model"]["vocab"]
        special = {token["content"]: token["id"] for token in spec["added_tokens"]}
        if spec["model"].get("type") != "Unigram" or {"[CLS]", "[SEP]", "[UNK]"} - set(special):
            raise ValueError("tokenizer.json is not DeBERTa-v3's")
        self._cls, self._sep, self._unknown = (special[f"[{x}]"] for x in ("CLS", "SEP", "UNK"))
        pieces = np.array([piece for piece, _ in vocabulary])
        order = np.argsort(pieces)
        self._ids = order[~np.isin(order, list(special.values()))]
        self._pieces = pieces[self._ids]
        self._scores = np.array([score for _, score in vocabulary])[self._ids]
        self._longest = int(np.strings.str_len(self._pieces).max())
        self._letters = np.array([piece for piece, _ in vocabulary if len(piece) == 1]).tolist()
        letters = [["[UNK]", 0.0], *([letter, -1.0] for letter in self._letters)]
        # The library cannot run its normaliser alone, so it is given a vocabulary of letters.
        by_letter = spec | {"model": spec["model"] | {"vocab": letters, "unk_id": 0}}
        by_letter.update(added_tokens=[], post_processor=None, truncation=None, padding=None)
        self._letter_tokenizer = Tokenizer.from_str(json.dumps(by_letter)).compile()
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
            parts = _truncate(parts, truncation.max_length - add_special_tokens * (len(parts) + 1))
        if add_special_tokens:
            parts = [[*part, self._sep] for part in parts]
            parts[0].insert(0, self._cls)
        ids = [each for part in parts for each in part]
        type_ids = [number for number, part in enumerate(parts) for _ in part]
        return Encoding(ids, type_ids, [1] * len(ids))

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
