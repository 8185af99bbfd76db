"""POST /notices."""

from memory.api.endpoints import Data, SubjectEndpoint, operation
from memory.api.inputs import Many, Name, SubjectInput
from memory.api.notices import AcknowledgingInput, NoticesShape, delivery_of, present_notices
from memory.api.search_inputs import MOST_SCOPES
from memory.notices.service import collect
from permissions.actor import Actor


class NoticesInput(SubjectInput, AcknowledgingInput):
    scopes = Many(
        child=Name(), most=MOST_SCOPES, required=False, help_text="Also hear of new rules in these."
    )


class Notices(SubjectEndpoint):
    reads_only = True

    @operation("Hear what has changed since you were served", body=NoticesInput, reply=NoticesShape)
    def post(self, actor: Actor, body: Data) -> NoticesShape:
        delivery = delivery_of(self.request, body)
        return {"notices": present_notices(collect(actor=actor, delivery=delivery, **body))}
