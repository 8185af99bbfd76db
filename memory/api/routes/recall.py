"""POST /recall."""

from memory.api.endpoints import Data, SubjectEndpoint, operation
from memory.api.search_inputs import RecallInput
from memory.api.search_presenters import RecallShape, present_recall
from memory.search.service import recall
from permissions.actor import Actor


class Recall(SubjectEndpoint):
    reads_only = True

    @operation("Search memories, messages and documents", body=RecallInput, reply=RecallShape)
    def post(self, actor: Actor, body: Data) -> RecallShape:
        return present_recall(actor, recall(actor=actor, **body))
