"""POST /context."""

from memory.api.endpoints import Data, SubjectEndpoint, operation
from memory.api.search_inputs import ContextInput
from memory.api.search_presenters import ContextShape, present_context
from memory.context.request import ContextRequest
from memory.context.service import build_context
from permissions.actor import Actor


class Context(SubjectEndpoint):
    reads_only = True

    @operation("Get what an agent needs, within a budget", body=ContextInput, reply=ContextShape)
    def post(self, actor: Actor, body: Data) -> ContextShape:
        return present_context(build_context(actor=actor, request=ContextRequest(**body)))
