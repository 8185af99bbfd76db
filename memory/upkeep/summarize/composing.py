"""A summary's text: a language model's prose if there is one, or else its sources' sentences."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lorecore import limits
from memory.inference import llm
from memory.inference.prompts.summaries import Form
from memory.models import Authority, Memory, Message, Status
from memory.upkeep.run import Run
from memory.write.drafts import Draft, Origin

LOCAL = "local"
MOST_ENTITIES = 12


@dataclass(frozen=True)
class SummaryText:
    # Each sentence, with the records that it is based on.
    sentences: Sequence[tuple[str, Sequence[Any]]]
    summarizer: str = LOCAL

    @property
    def text(self) -> str:
        return "\n".join(text for text, _ in self.sentences)

    @property
    def cited(self) -> list[Any]:
        return list(dict.fromkeys(record for _, records in self.sentences for record in records))

    def provenance(self, form: Form, **more: Any) -> dict[str, Any]:
        """`cites` holds, for each line of the text, the ids that it rests on."""
        cites = [[str(record.id) for record in records] for _, records in self.sentences]
        return {"form": form, "summarizer": self.summarizer, "cites": cites, **more}


def quoting(memories: Sequence[Memory]) -> SummaryText:
    return SummaryText([(" ".join(memory.text.split()), [memory]) for memory in memories])


def in_prose(
    run: Run, form: Form, sources: Sequence[Memory] | Sequence[Message]
) -> SummaryText | None:
    """None if there is no model, or if it gives no answer, which the job's report then says."""
    endpoint = llm.configured()
    if endpoint is None or run.dry_run or not llm.usable(run.scope):
        return None
    try:
        answer: list[llm.Sentence] = llm.summarize(scope=run.scope, sources=sources, form=form)
    except llm.NoAnswer as error:
        run.notice(str(error))
        return None
    return SummaryText([(" ".join(one.text.split()), one.sources) for one in answer], endpoint.name)


def draft_of(
    run: Run, text: str, sources: Sequence[Memory], origin: dict[str, Any], **fields: Any
) -> Draft:
    """A summary's draft, with its sources' lowest confidence. It is external if any source is."""
    is_external = any(source.authority == Authority.EXTERNAL for source in sources)
    entities = Counter(name for source in sources for name in source.entities)
    topics = {source.topic for source in sources}
    return Draft(
        scope=run.scope.label,
        text=text[: limits.TEXT],
        entities=[name for name, _ in entities.most_common(MOST_ENTITIES)],
        topic=topics.pop() if len(topics) == 1 else "",
        occurred_at=max(source.occurred_at for source in sources),
        confidence=min(0.7, *(source.confidence for source in sources)),
        origin=Origin(
            authority=Authority.EXTERNAL if is_external else Authority.INFERRED,
            derived_from=[source.id for source in sources],
            unless_erased=True,
            **origin,
        ),
        **fields,
    )


def is_ours_to_rewrite(summary: Memory) -> bool:
    """False once a person has edited, pinned or archived it."""
    return summary.status == Status.ACTIVE and summary.authority != Authority.CONFIRMED
