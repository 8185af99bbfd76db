"""The prompt that compares two statements."""

from typing import Literal

import pydantic

from memory.inference.prompts import Prompt

Relation = Literal["restates", "replaces", "contradicts", "compatible"]


class Verdict(pydantic.BaseModel):
    number: int
    relation: Relation
    sure: bool


class Verdicts(pydantic.BaseModel):
    comparisons: list[Verdict]


COMPARE = Prompt(
    purpose="judging",
    answer=Verdicts,
    instructions="""\
You look after a team's shared memory. Compare the record under "statement" with each record under \
"others". Give one comparison for each of the others, with its number and one relation:
- restates: both say the same thing. No name, number, date, condition or negation differs, and \
neither adds anything.
- replaces: both are about the same property of the same thing, and the later one gives its new \
value or ends it, so the earlier one is no longer true.
- contradicts: they cannot both hold, but the wording does not show that one took over from the \
other.
- compatible: both can be true together. This includes added detail, a different subject, a \
different environment or period, and properties that can have several values.

Discarding something that is still true is the worst mistake, so when in doubt answer compatible. \
Set "sure" only if no careful reader would disagree.""",
)
