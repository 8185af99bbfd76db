"""Erasing in bulk."""

from typing_extensions import TypedDict

from memory.access import MemoryFilter
from memory.api.endpoints import Data, Endpoint, operation
from memory.api.inputs import Name, Text
from memory.api.routes.memories import BulkInput
from memory.write import sweeps
from permissions.actor import Actor
from permissions.errors import Invalid


class ErasureInput(BulkInput):
    value = Text(required=False, help_text="Erase this text wherever it is. Goes with `scope`.")
    person = Name(required=False, help_text="Erase all that this person said. Goes alone.")


class ErasureShape(TypedDict):
    """The counts are of what the caller can see."""

    count: int
    messages: int
    documents: int
    skipped: int
    dry_run: bool
    # The object of its `erasure.completed` event.
    receipt: str | None


class Erasures(Endpoint):
    @operation("Erase by a filter, a value or a person", body=ErasureInput, reply=ErasureShape)
    def post(self, actor: Actor, body: Data) -> ErasureShape:
        dry_run = body.pop("dry_run")
        if "person" in body:
            _check_alone(body, "person")
            erased = sweeps.erase_person(actor=actor, username=body["person"], dry_run=dry_run)
        elif "value" in body:
            scopes = body.pop("scope", ())
            _check_alone(body, "value")
            erased = sweeps.erase_value(
                actor=actor, value=body["value"], scopes=scopes, dry_run=dry_run
            )
        else:
            erased = sweeps.erase_matching(actor=actor, by=MemoryFilter(**body), dry_run=dry_run)
        return {
            "count": erased.memories,
            "messages": erased.messages,
            "documents": erased.documents,
            "skipped": erased.skipped,
            "dry_run": dry_run,
            "receipt": str(erased.receipt) if erased.receipt else None,
        }


def _check_alone(body: Data, name: str) -> None:
    if others := body.keys() - {name}:
        raise Invalid(f"{min(others)}: this does not go with {name}.")
