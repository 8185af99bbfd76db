"""The shape of the tagger's input and output. Training and extraction both follow it."""

from collections.abc import Sequence

MAX_TOKENS = 128
MAX_CONTEXT_TOKENS = 48
START_TOKEN = 1
SEPARATOR_TOKEN = 2

# Each token gets one score for each of these, in this order: classes, flags, piece marks.
CLASSES = (
    "nothing",
    "fact",
    "decision",
    "rejection",
    "constraint",
    "preference",
    "question",
    "task",
    "plan",
    "done",
)
# `reply`: it needs the turn before to be understood. `whole`: it takes or refuses all of that turn.
FLAGS = ("reply", "whole", "soft", "correction", "personal")
# `begins`, read at a piece's first token: a new point starts. `reason`: the piece says why.
BEGINS = len(CLASSES) + len(FLAGS)
REASON = BEGINS + 1
WIDTH = REASON + 1


def arrange(
    context: Sequence[int], pieces: Sequence[Sequence[int]]
) -> tuple[list[int], list[range]]:
    """Give the model's input, and the positions of each piece in it."""
    tokens = [START_TOKEN, *context[-MAX_CONTEXT_TOKENS:], SEPARATOR_TOKEN]
    positions = []
    for piece in pieces:
        positions.append(range(len(tokens), len(tokens) + len(piece)))
        tokens.extend(piece)
    return [*tokens, SEPARATOR_TOKEN], positions
