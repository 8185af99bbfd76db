"""Reruns a project's saved cases, with the caller's rights."""

from dataclasses import dataclass
from uuid import UUID

from memory import access
from memory.context.request import ContextRequest
from memory.context.service import build_context
from memory.models import Case
from memory.search import pipeline
from memory.search.filters import Filters
from permissions.actor import Actor

MOST_CASES = 200


@dataclass(frozen=True)
class Rerun:
    case: Case
    # The shares of the expected records that recall found, and that a context held.
    recall: float
    in_context: float
    tokens: int
    # Those that the context lacked if the case has a budget, or else those that recall missed.
    missing: list[UUID]


def rerun(*, actor: Actor, scope: str | None) -> list[Rerun]:
    """Rerun the newest cases that expect some record. No traces are stored."""
    target = access.get_scope(actor, scope)
    filters = Filters(scope_filter=access.scope_filter(actor, [target.label], with_defaults=True))
    cases = access.cases(actor).filter(scope=target).exclude(expectations=None)
    results = []
    for case in cases.prefetch_related("expectations").order_by("-created_at", "id")[:MOST_CASES]:
        expected = {expectation.record_id for expectation in case.expectations.all()}
        found = pipeline.find(actor=actor, query=case.query, filters=filters)
        recalled = expected & {hit.id for hit in found.hits}
        request = ContextRequest(scope=target.label, task=case.query, budget=case.budget)
        context = build_context(
            actor=actor, request=request, record_trace=False, embedding=found.embedding
        )
        held = expected & {UUID(item.candidate.id) for item in context.admitted}
        missing = sorted(expected - (held if case.budget else recalled))
        recall, in_context = len(recalled) / len(expected), len(held) / len(expected)
        results.append(Rerun(case, recall, in_context, context.tokens, missing))
    return results
