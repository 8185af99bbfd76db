"""The lesson for a failed command, if the team has one."""

import logging
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Left

from lorecore import limits
from memory import access
from memory.inference import ModelUnavailable, default_embedder
from memory.kinds import Kind
from memory.models import Call, Memory
from memory.models.memories import in_force
from memory.search import lessons
from memory.search.lessons import Failure, LessonIndex
from memory.search.statement_vectors import statement_vectors
from memory.write import traces
from permissions.actor import Actor

logger = logging.getLogger(__name__)

MOST_LESSONS = 5_000
MOST_EMBEDDED = 5


class Lesson(NamedTuple):
    id: UUID
    text: str
    reason: str

    @property
    def words(self) -> str:
        return f"{self.text}\n{self.reason}"


class FoundLesson(NamedTuple):
    memory: Memory | None
    trace: str | None


def for_failure(
    *, actor: Actor, output: str, command: str = "", scope: str | None = None
) -> FoundLesson:
    """A failure that has no lesson leaves no trace, so its output is not kept."""
    limits.check_size("command", len(command), limits.TEXT)
    limits.check_size("output", len(output), limits.TEXT)
    label = access.get_scope(actor, scope).label
    scope_filter = access.scope_filter(actor, [label], with_defaults=True)
    visible = access.memories(actor, scope_filter).filter(in_force(), kind=Kind.LESSON, labels={})
    failure, known = Failure(command, output), _newest(visible)
    likely = [known[number] for number in _index(known).shortlist(failure)]
    likely.sort(key=lambda lesson: -lessons.evidence(lesson.words, failure))
    likely = likely[:MOST_EMBEDDED]
    cosines = _cosines(likely, failure)
    scores = {
        lesson.id: lessons.evidence(
            lesson.words, failure, cosines.get(lesson.id, lessons.USUAL_COSINE)
        )
        for lesson in likely
    }
    best = max(scores, key=scores.__getitem__, default=None)
    if best is None or scores[best] < lessons.LEAST_EVIDENCE:
        return FoundLesson(None, None)
    if not (memory := visible.filter(id=best).first()):
        return FoundLesson(None, None)
    trace = traces.record(
        actor=actor,
        call=Call.LESSON,
        query=failure.text,
        scope_filter=scope_filter,
        mode="hybrid" if cosines else "keyword",
        served=[traces.row_of(memory, reasons=["error"])],
    )
    return FoundLesson(memory, trace)


def _newest(visible: QuerySet[Memory]) -> tuple[Lesson, ...]:
    texts = (Left(name, lessons.LONGEST_READ) for name in ("text", "reason"))
    rows = visible.order_by("-occurred_at", "id").values_list("id", *texts)[:MOST_LESSONS]
    return tuple(map(Lesson._make, rows))


@lru_cache(maxsize=16)
def _index(known: tuple[Lesson, ...]) -> LessonIndex:
    """Cached by the lessons themselves, so any change of them or of rights is another key."""
    return LessonIndex(lesson.words for lesson in known)


def _cosines(likely: Sequence[Lesson], failure: Failure) -> dict[UUID, float]:
    if not likely:
        return {}
    try:
        vectors = statement_vectors([(lesson.text, lesson.id) for lesson in likely])
        [error] = default_embedder().embed([failure.text])
    except ModelUnavailable as problem:
        logger.warning("A lesson was looked up by its words only. %s", problem)
        return {}
    return {lesson.id: float(vectors[lesson.text] @ error) for lesson in likely}
