"""Evaluation cases: queries that missed their answers, saved as tests."""

from datetime import datetime

from rest_framework.serializers import IntegerField
from typing_extensions import TypedDict

from memory import access
from memory.api.endpoints import Data, Endpoint, operation
from memory.api.inputs import Input, Many, Name, ScopedPaging, Text
from memory.api.paging import Page, each, page
from memory.api.schema import fill
from memory.context.request import LARGEST_BUDGET, SMALLEST_BUDGET
from memory.models import Case
from memory.write.cases import delete_case, save_case
from permissions.actor import Actor


class CaseInput(Input):
    scope = Name(required=False)
    query = Text()
    expected = Many(child=Name(), required=False, help_text="Ids that the query should find.")
    note = Text(required=False, allow_blank=True)
    budget = IntegerField(
        required=False,
        min_value=SMALLEST_BUDGET,
        max_value=LARGEST_BUDGET,
        help_text="For a miss by a context: its token budget.",
    )


class CaseShape(TypedDict):
    id: str
    scope: str
    query: str
    expected: list[str]
    note: str | None
    budget: int | None
    author: str
    created_at: datetime


class Cases(Endpoint):
    def reload(self, actor: Actor, id: str) -> CaseShape:
        return _present(access.get_case(actor, id))

    @operation("List evaluation cases", query=ScopedPaging)
    def get(self, actor: Actor, query: Data) -> Page[CaseShape]:
        rows = access.cases(actor, access.scope_filter(actor, query.get("scope")))
        rows = rows.select_related("scope", "author").prefetch_related("expectations")
        return page(rows, query, each(_present))

    @operation("Save a miss as a case", body=CaseInput, status=201)
    def post(self, actor: Actor, body: Data) -> CaseShape:
        return _present(save_case(actor=actor, **body))


class OneCase(Endpoint):
    @operation("Read a case")
    def get(self, actor: Actor, id: str) -> CaseShape:
        return _present(access.get_case(actor, id))

    @operation("Delete a case", status=204)
    def delete(self, actor: Actor, id: str) -> None:
        delete_case(actor=actor, case_id=id)


def _present(case: Case) -> CaseShape:
    return fill(
        CaseShape, case, expected=[str(expected.record_id) for expected in case.expectations.all()]
    )
