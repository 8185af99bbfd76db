"""Comparing and summarising. Parts of an answer that cite no given record are dropped."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from memory.inference.llm.client import ask
from memory.inference.llm.errors import NoAnswer
from memory.inference.llm.records import Record, as_entry
from memory.inference.prompts import judging, summaries
from memory.models import Memory
from permissions.models import Scope

Source = TypeVar("Source", bound=Record)

MAX_SENTENCE_LENGTH = 600


@dataclass(frozen=True)
class Comparison:
    """The relation of a newer statement to an older one."""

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
    answer = ask(judging.COMPARE, scope=scope, groups={"others": others, "statement": [memory]})
    found = {each.number: Comparison(each.relation, each.sure) for each in answer.comparisons}
    return [found.get(number, Comparison()) for number in range(1, len(others) + 1)]


def summarize(
    *, scope: Scope, sources: Sequence[Source], form: summaries.Form = "summary"
) -> list[Sentence[Source]]:
    """Prose in which every sentence cites at least one of `sources`."""
    answer = ask(summaries.PROMPTS[form], scope=scope, groups={"sources": sources})
    by_number = dict(enumerate(sources, start=1))
    sentences = [
        Sentence(each.text, tuple(by_number[number] for number in sorted(set(each.sources))))
        for each in answer.sentences
        if each.sources and by_number.keys() >= set(each.sources)
    ]
    sentences = [sentence for sentence in sentences if _is_supported(sentence)]
    if not sentences:
        raise NoAnswer("The language model wrote nothing that cites a source.")
    return sentences


def _is_supported(sentence: Sentence) -> bool:
    """False for a number that is not in the sources, or a length that shows the model looping."""
    said = " ".join(part for source in sentence.sources for part in as_entry(source).values())
    return 0 < len(sentence.text) <= MAX_SENTENCE_LENGTH and numbers_in(
        sentence.text
    ) <= numbers_in(said)


def numbers_in(text: str) -> set[str]:
    return {digits.lstrip("0") for digits in re.findall(r"\d+", text)}
