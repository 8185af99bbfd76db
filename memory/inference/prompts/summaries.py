"""The prompts for summaries, in which each sentence cites its sources."""

from typing import Literal

import pydantic

from memory.inference.prompts import Prompt, Text

Form = Literal["summary", "episode", "recap", "profile"]


class CitedSentence(pydantic.BaseModel):
    sources: list[int]
    text: Text


class Summary(pydantic.BaseModel):
    sentences: list[CitedSentence] = pydantic.Field(max_length=12)


_TASKS: dict[Form, str] = {
    "summary": "The sources are old notes on one subject. Condense them to at most six sentences.",
    "episode": (
        "The sources are a stretch of one conversation. In at most four sentences, say what it was "
        "about, what was settled and what was left open."
    ),
    "recap": (
        "The sources are from one day of a team's work. Recap the day in at most eight sentences, "
        "with decisions and refusals first."
    ),
    "profile": (
        "The sources are choices that one person made more than once. State the habit that they "
        "share in one sentence, and infer nothing about the person beyond it."
    ),
}

_RULES = """\
For each sentence, list the numbers of the sources that support it, and then write it. A sentence \
that no source supports must be left out. Copy names, numbers, dates and identifiers exactly. Keep \
every negation. Where sources disagree, follow the latest. Each sentence must make sense alone."""

PROMPTS: dict[Form, Prompt[Summary]] = {
    form: Prompt(
        purpose="summaries",
        answer=Summary,
        instructions=f"You look after a team's shared memory. {task}\n\n{_RULES}",
        clips=True,
    )
    for form, task in _TASKS.items()
}
