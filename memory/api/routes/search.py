"""The three reads that agents make: recall, check and context."""

from memory.api.endpoints import Data, SubjectEndpoint, operation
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
from memory.context.service import build_context
from memory.rules.service import check
from memory.search.service import recall
from permissions.actor import Actor


class Recall(SubjectEndpoint):
    reads_only = True

    @operation("Search memories, messages and documents", body=RecallInput)
    def post(self, actor: Actor, body: Data) -> RecallShape:
        return present_recall(actor, recall(actor=actor, **body))


class Check(SubjectEndpoint):
    reads_only = True

    @operation("Check an action against the rules in force", body=CheckInput)
    def post(self, actor: Actor, body: Data) -> CheckShape:
        return present_check(actor, check(actor=actor, **body))


class Context(SubjectEndpoint):
    reads_only = True

    @operation("Get what an agent needs, within a budget", body=ContextInput)
    def post(self, actor: Actor, body: Data) -> ContextShape:
        return present_context(build_context(actor=actor, request=ContextRequest(**body)))
