"""A scope's overview, digest, pinned questions and impact."""

from datetime import date, datetime

from rest_framework.response import Response
from typing_extensions import TypedDict

from memory import access
from memory.api.briefing_inputs import DigestInput, ImpactInput, OverviewInput, QuestionInput
from memory.api.briefing_presenters import (
    BriefingEntryShape,
    BriefingSectionShape,
    DigestShape,
    present_digest,
    present_entry,
    present_section,
)
from memory.api.endpoints import Data, Endpoint, operation
from memory.api.inputs import ScopedPaging
from memory.api.paging import Page, each, page
from memory.api.schema import fill
from memory.briefings.digest import digest
from memory.briefings.impact import Counted, impact
from memory.briefings.overview import overview
from memory.briefings.text import within_budget
from memory.models import PinnedQuestion
from memory.write.questions import pin_question, unpin_question
from permissions.actor import Actor


class OverviewShape(TypedDict):
    scope: str
    url: str
    counts: dict[str, int]
    about: list[BriefingEntryShape]
    sections: list[BriefingSectionShape]
    more_topics: list[BriefingSectionShape]
    # For a model. Only this is limited by the budget.
    text: str
    tokens: int


class ImpactCountsShape(TypedDict):
    actions_stopped: int
    lessons_delivered: int
    notices_delivered: int
    captured_kept: int
    captured_waiting: int
    captured_dropped: int


class ImpactWeekShape(ImpactCountsShape):
    monday: date


class CountedMemoryShape(TypedDict):
    id: str
    url: str
    text: str
    times: int


class ImpactShape(TypedDict):
    scope: str
    total: ImpactCountsShape
    weeks: list[ImpactWeekShape]
    rules: list[CountedMemoryShape]
    lessons: list[CountedMemoryShape]


class PinnedQuestionShape(TypedDict):
    id: str
    url: str
    scope: str
    question: str
    private: bool
    author: str
    acting_for: str | None
    created_at: datetime


class Overview(Endpoint):
    @operation("Get a scope's overview for a newcomer", query=OverviewInput)
    def get(self, actor: Actor, query: Data) -> OverviewShape:
        budget = query.pop("budget")
        made = overview(actor=actor, **query)
        text, tokens, _ = within_budget(made, budget, of_a_topic="topic" in query)
        return fill(
            OverviewShape,
            made,
            about=list(map(present_entry, made.about)),
            sections=list(map(present_section, made.sections)),
            more_topics=list(map(present_section, made.more_topics)),
            text=text,
            tokens=tokens,
        )


class Digest(Endpoint):
    @operation("Get what changed in a period, and what needs review", query=DigestInput)
    def get(self, actor: Actor, query: Data) -> DigestShape:
        return present_digest(digest(actor=actor, **query))


class Impact(Endpoint):
    @operation("Count what a scope's memory has done, week by week", query=ImpactInput)
    def get(self, actor: Actor, query: Data) -> ImpactShape:
        made = impact(actor=actor, **query)
        return {
            "scope": made.scope.label,
            "total": fill(ImpactCountsShape, made.total),
            "weeks": [fill(ImpactWeekShape, week, monday=day) for day, week in made.weeks.items()],
            "rules": list(map(_present_counted, made.rules)),
            "lessons": list(map(_present_counted, made.lessons)),
        }


class PinnedQuestions(Endpoint):
    def reload(self, actor: Actor, id: str) -> PinnedQuestionShape:
        return _present(access.get_pinned_question(actor, id))

    @operation("List pinned questions", query=ScopedPaging)
    def get(self, actor: Actor, query: Data) -> Page[PinnedQuestionShape]:
        rows = access.pinned_questions(actor).select_related("scope", "author", "acting_for")
        if labels := query.get("scope"):
            rows = rows.filter(scope__in=[access.get_scope(actor, label) for label in labels])
        return page(rows, query, each(_present))

    @operation("Pin a question", body=QuestionInput, status=(201, 200), reply=PinnedQuestionShape)
    def post(self, actor: Actor, body: Data) -> Response:
        question, is_new = pin_question(actor=actor, **body)
        return Response(_present(question), 201 if is_new else 200)


class OnePinnedQuestion(Endpoint):
    @operation("Read a pinned question")
    def get(self, actor: Actor, id: str) -> PinnedQuestionShape:
        return _present(access.get_pinned_question(actor, id))

    @operation("Unpin a question", status=204)
    def delete(self, actor: Actor, id: str) -> None:
        unpin_question(actor=actor, question_id=id)


def _present(question: PinnedQuestion) -> PinnedQuestionShape:
    authors = {"author": question.author_label, "acting_for": question.acting_for_label}
    return fill(PinnedQuestionShape, question, question=question.text, **authors)


def _present_counted(counted: Counted) -> CountedMemoryShape:
    return fill(CountedMemoryShape, counted.memory, times=counted.times)
