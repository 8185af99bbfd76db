"""POST /check."""

from memory.api.endpoints import Data, SubjectEndpoint, operation
from memory.api.search_inputs import CheckInput
from memory.api.search_presenters import CheckShape, present_check
from memory.rules.service import check
from permissions.actor import Actor


class Check(SubjectEndpoint):
    reads_only = True

    @operation("Check an action against the rules in force", body=CheckInput, reply=CheckShape)
    def post(self, actor: Actor, body: Data) -> CheckShape:
        return present_check(actor, check(actor=actor, **body))
