"""Leaves out of a context the rules, pins and preferences for files that the task leaves alone."""

from collections.abc import Sequence
from dataclasses import replace

from memory.context.candidates import ContextCandidate, Lane, SkipReason
from memory.context.request import ContextRequest
from memory.context.score import LEAST_RELEVANCE
from memory.text import files
from memory.text.files import Place

# What is in these is served whatever the task is.
STANDING_LANES = (Lane.RULES, Lane.PINS, Lane.PREFERENCES)


def placed(
    candidates: Sequence[ContextCandidate], request: ContextRequest
) -> list[ContextCandidate]:
    is_given = request.files is not None
    touched = files.given(request.files or ()) if is_given else files.named_in(request.task)

    def as_placed(one: ContextCandidate) -> ContextCandidate:
        if one.lane not in STANDING_LANES or one.skip or not one.memory.paths:
            return one
        place = files.place_of(touched, one.memory.paths)
        is_related = one.similarity >= LEAST_RELEVANCE
        if place is Place.INSIDE or (is_related and not is_given and place is not Place.OUTSIDE):
            return one
        if place is Place.OUTSIDE or (is_given and place is None):
            return replace(one, skip=SkipReason.OTHER_FILES)
        return replace(one, is_spare=True)

    return list(map(as_placed, candidates))
