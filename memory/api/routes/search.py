"""The three reads that agents make: recall, check and context."""

from memory.api.endpoints import Data, SubjectEndpoint, operation
from memory.api.notices import NoticeOptions, delivery_of
from memory.api.search_inputs import CheckInput, ContextInput, RecallInput
from memory.api.search_presenters import (
    CheckShape,
    ContextShape,
    RecallShape,
    present_check,
    present_context,
    present_recall,
)
from memory.context.request import ContextRequest
from memory.notices.service import check_with_notices, context_with_notices, recall_with_notices
from permissions.actor import Actor


class RecallBody(RecallInput, NoticeOptions):
    pass


class CheckBody(CheckInput, NoticeOptions):
    pass


class ContextBody(ContextInput, NoticeOptions):
    pass


class Recall(SubjectEndpoint):
    reads_only = True

    @operation("Search memories, messages and documents", body=RecallBody)
    def post(self, actor: Actor, body: Data) -> RecallShape:
        delivery = delivery_of(self.request, body)
        return present_recall(actor, *recall_with_notices(actor=actor, delivery=delivery, **body))


class Check(SubjectEndpoint):
    reads_only = True

    @operation("Check an action against the rules in force", body=CheckBody)
    def post(self, actor: Actor, body: Data) -> CheckShape:
        delivery = delivery_of(self.request, body)
        return present_check(actor, *check_with_notices(actor=actor, delivery=delivery, **body))


class Context(SubjectEndpoint):
    reads_only = True

    @operation("Get what an agent needs, within a budget", body=ContextBody)
    def post(self, actor: Actor, body: Data) -> ContextShape:
        delivery = delivery_of(self.request, body)
        request = ContextRequest(**body)
        return present_context(
            *context_with_notices(actor=actor, delivery=delivery, request=request)
        )
