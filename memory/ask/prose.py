"""An answer as prose from the language model. A sentence stays only if its sources support it."""

import re
from collections.abc import Sequence

from memory import access
from memory.ask.lines import Line, Source, clipped
from memory.ask.question import names_in
from memory.inference import ModelUnavailable, judge, llm
from memory.inference.llm.operations import MAX_SENTENCE_LENGTH, numbers_in
from memory.inference.prompts.answering import ANSWER
from memory.models import Memory, Message
from memory.search.terms import terms
from permissions.actor import Actor
from permissions.models import Scope

# Somebody is waiting, and the plain answer is ready.
SECONDS = 15
MIN_ENTAILMENT = 0.5
SENTENCE_END = re.compile(r"(?<=[.!?])\s+")


def as_prose(
    actor: Actor, scope_filter: access.ScopeFilter | None, question: str, lines: Sequence[Line]
) -> list[Line] | None:
    """None if the plain answer must do."""
    endpoint = llm.configured()
    cited = [line for line in lines if line.sources]
    sources = [source for line in cited for source in line.sources]
    if endpoint is None or not _may_leave(actor, scope_filter, sources):
        return None
    texts = [_with_heading(line) for line in cited]
    if sum(map(len, texts)) > endpoint.max_characters or not judge.can_read(*texts):
        return None
    entries = [{"number": number, "text": text} for number, text in enumerate(texts, start=1)]
    try:
        written = llm.ask_about(
            ANSWER,
            {"question": question, "sources": entries},
            scope=_scope_of(sources[0]),
            records=[source.record for source in sources],
            within=SECONDS,
        )
        by_number = dict(enumerate(cited, start=1))
        kept = [
            (text, grounds)
            for each in written.sentences
            if by_number.keys() >= set(each.sources)
            for text in SENTENCE_END.split(clipped(each.text, 2 * MAX_SENTENCE_LENGTH))
            if (grounds := _support(text, [by_number[key] for key in sorted(set(each.sources))]))
        ]
    except ModelUnavailable:
        return None
    # Without the leading record, what is left may not answer the question.
    if not any(cited[0] in grounds for _, grounds in kept):
        return None
    prose = []
    told: set[int] = set()
    for text, grounds in kept:
        # A dispute or a stale mark is not the model's to leave out.
        warnings = [each for line in grounds if id(line) not in told for each in line.warnings]
        told.update(map(id, grounds))
        own = tuple(source for line in grounds for source in line.sources)
        prose.append(Line(text, own, warnings=tuple(dict.fromkeys(warnings))))
    return prose


def _may_leave(
    actor: Actor, scope_filter: access.ScopeFilter | None, sources: Sequence[Source]
) -> bool:
    """The question is a closed scope's text too, if it was asked there."""
    asked_in = [one for one in actor.scopes if scope_filter and one.id in scope_filter.scope_ids]
    is_restricted = any(isinstance(one.record, Memory) and one.record.restricted for one in sources)
    scopes = [*asked_in, *map(_scope_of, sources)]
    return not is_restricted and all(scope.outside_models for scope in scopes)


def _scope_of(source: Source) -> Scope:
    record = source.record
    return record.conversation.scope if isinstance(record, Message) else record.scope


def _with_heading(line: Line) -> str:
    return f"{line.heading}: {line.text}" if line.heading else line.text


def _support(sentence: str, cited: Sequence[Line]) -> list[Line]:
    """Those of the cited lines that the sentence rests on, or none if they do not bear it out."""
    claimed = set(terms(sentence))
    grounds = [line for line in cited if claimed & set(terms(line.text))]
    said = " ".join(map(_with_heading, grounds))
    adds_details = not (
        numbers_in(sentence) <= numbers_in(said) and names_in(sentence) <= set(terms(said))
    )
    if not grounds or adds_details or len(sentence) > MAX_SENTENCE_LENGTH:
        return []
    # The judge reads little, so it gets only the sentences that share words with this one.
    related = " ".join(part for part in SENTENCE_END.split(said) if claimed & set(terms(part)))
    premise = said if judge.fits((said, sentence)) else related
    if not (judge.can_read(sentence) and judge.fits((premise, sentence))):
        return []
    [relation] = judge.infer([(premise, sentence)])
    return grounds if relation.entailment >= MIN_ENTAILMENT else []
