"""Judging and summarising. Whatever in an answer does not point at a given record is dropped."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from memory.models import Memory
from memory.providers.llm.client import ask
from memory.providers.llm.errors import NoAnswer
from memory.providers.llm.material import Record
from memory.providers.prompts import judging, summaries
from permissions.models import Scope

Source = TypeVar("Source", bound=Record)


@dataclass(frozen=True)
class Comparison:
    """How a newer statement stands to an older one."""

    relation: judging.Relation = "compatible"
    sure: bool = False


@dataclass(frozen=True)
class Sentence(Generic[Source]):
    text: str
    sources: tuple[Source, ...]


def compare(*, scope: Scope, memory: Memory, others: Sequence[Memory]) -> list[Comparison]:
    """One comparison for each of `others`, in order. The model is told when each occurred."""
    if not others:
        return []
    answer = ask(judging.COMPARE, scope=scope, material={"others": others, "statement": [memory]})
    found = {each.number: Comparison(each.relation, each.sure) for each in answer.comparisons}
    return [found.get(number, Comparison()) for number in range(1, len(others) + 1)]


def summarize(
    *, scope: Scope, sources: Sequence[Source], form: summaries.Form = "summary"
) -> list[Sentence[Source]]:
    """Prose in which every sentence cites at least one of `sources`."""
    answer = ask(summaries.PROMPTS[form], scope=scope, material={"sources": sources})
    by_number = dict(enumerate(sources, start=1))
    sentences = [
        Sentence(each.text, tuple(by_number[number] for number in sorted(set(each.sources))))
        for each in answer.sentences
        if each.text and each.sources and by_number.keys() >= set(each.sources)
    ]
    if not sentences:
        raise NoAnswer("The language model wrote nothing that cites a source.")
    return sentences
