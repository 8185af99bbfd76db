"""The trained model: it divides a message into points, and says what kind each one is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from memory.capture.pieces import pieces_of, sentences_of
from memory.capture.quick import layout
from memory.inference import hub, judge, runner

# Room for a message's own tokens in one run of the model.
WINDOW_TOKENS = layout.MAX_TOKENS - layout.MAX_CONTEXT_TOKENS - 3
# Only this many characters of a piece are read.
LONGEST_PIECE = 600
MOST_CUT_UP = 0.34

# Names and identifiers are cut up in any language.
_PLAIN_WORD = re.compile(r"(?<!\S)[a-zß-ž]{3,}(?=[.,;:!?]?(?:\s|$))")
_ITEM_OF_SEVERAL_WORDS = re.compile(r"(?:[-*•]|\d{1,2}[.)])(?: +\S+){3}")
_Piece = tuple[str, list[int]]


@dataclass(frozen=True)
class Point:
    # A span of the message: `statement`, then `reason`.
    statement: str
    reason: str
    # The probability of each of `layout.CLASSES`, and of each of `layout.FLAGS`.
    classes: dict[str, float]
    flags: dict[str, float]

    @property
    def words(self) -> str:
        return (self.statement + self.reason).strip()

    @property
    def worth(self) -> float:
        """The probability that it is anything but small talk or a passing request."""
        return 1 - self.classes["nothing"]

    @property
    def label(self) -> str:
        """Its likeliest class, if it is worth keeping."""
        return max(layout.CLASSES[1:], key=self.classes.__getitem__)


@lru_cache(maxsize=8)  # A short turn is tested twice: as a whole, and as its only block.
def is_english(text: str) -> bool:
    """Whether the text is English. The models answer just as confidently in other languages.

    Their vocabulary has nearly every English word whole, and splits those of other languages.
    """
    words = _PLAIN_WORD.findall(text[:LONGEST_PIECE])
    model = runner.load(hub.tagger())
    cut_up = sum(len(model.token_ids(word)) > 1 for word in words)
    # One such word is a typing slip, unless it has an accent and is all that there is.
    if cut_up == len(words) == 1 and not words[0].isascii():
        return False
    return judge.can_read(text) and cut_up <= max(1, MOST_CUT_UP * len(words))


def points_in(text: str, *, after: str = "") -> list[Point]:
    """`after` is what the speaker is answering. Raises ModelUnavailable."""
    model = runner.load(hub.tagger())
    context = model.token_ids(after)
    points: list[Point] = []
    for window in _windows(text, model):
        tokens, positions = layout.arrange(context, [ids for _, ids in window])
        scores = model.run_tokens(tokens)
        points += _points([piece for piece, _ in window], [scores[where] for where in positions])
        # Further into a long message, a speaker is seldom still answering.
        context = []
    return points


def _windows(text: str, model: runner.Transformer) -> Iterator[list[_Piece]]:
    """Runs of pieces that fit the model, ending with a sentence wherever one can."""
    window: list[_Piece] = []
    for piece in pieces_of(text):
        ids = model.token_ids(_as_shown(piece))[:WINDOW_TOKENS]
        if not ids:
            continue
        window.append((piece, ids))
        while sum(len(each) for _, each in window) > WINDOW_TOKENS:
            ends = [at for at in range(1, len(window)) if _ends_sentence(window[at - 1][0])]
            cut = ends[-1] if ends else len(window) - 1
            yield window[:cut]
            window = window[cut:]
    if window:
        yield window


def _as_shown(piece: str) -> str:
    """The tokeniser drops line breaks, so a full stop stands in for one."""
    shown = piece[:LONGEST_PIECE].strip()
    return f"{shown}." if "\n" in piece and shown[-1:].isalnum() else shown


def _ends_sentence(piece: str) -> bool:
    return len(sentences_of(f"{piece}Next")) > 1


def _is_next_item(before: str, piece: str) -> bool:
    """A list of bare names stays with the line that introduces it."""
    return "\n" in before and _ITEM_OF_SEVERAL_WORDS.match(piece) is not None


def _points(pieces: list[str], scores: list[np.ndarray]) -> Iterator[Point]:
    starts = [
        at
        for at, each in enumerate(scores)
        if at == 0 or each[0, layout.BEGINS] > 0 or _is_next_item(pieces[at - 1], pieces[at])
    ]
    for start, end in zip(starts, [*starts[1:], len(pieces)], strict=True):
        why = end
        while why - 1 > start and scores[why - 1][:, layout.REASON].mean() > 0:
            why -= 1
        pooled = np.concatenate(scores[start:end]).mean(axis=0).astype(float)
        classes = np.exp(pooled[: len(layout.CLASSES)])
        flags = 1 / (1 + np.exp(-pooled[len(layout.CLASSES) : layout.BEGINS]))
        yield Point(
            statement="".join(pieces[start:why]),
            reason="".join(pieces[why:end]),
            classes=dict(zip(layout.CLASSES, (classes / classes.sum()).tolist(), strict=True)),
            flags=dict(zip(layout.FLAGS, flags.tolist(), strict=True)),
        )
