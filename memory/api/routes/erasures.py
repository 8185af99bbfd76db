"""Erasing in bulk."""

from rest_framework import serializers
from typing_extensions import TypedDict

from lorecore.errors import Invalid
from memory.access import MemoryFilter
from memory.api.endpoints import Data, Endpoint, operation
from memory.api.inputs import Name, Text
from memory.api.memory_inputs import BulkInput
from memory.api.schema import fill
from memory.write.erasure import by_filter, by_person, by_value
from permissions.actor import Actor


class ErasureInput(BulkInput):
    value = Text(required=False, help_text="Erase this text wherever it is. `scope` may narrow it.")
    person = Name(required=False, help_text="Erase all that this person said. It takes no filters.")
    inside_words = serializers.BooleanField(
        required=False, help_text="Also match `value` where it is part of a longer word."
    )
    include_hidden = serializers.BooleanField(
        required=False,
        help_text="Also erase what you cannot see. It needs a value, a whole scope or labels.",
    )
    fingerprint = Name(
        required=False,
        help_text="The fingerprint of your preview. If the matches have changed, the reply is 409.",
    )


class ErasureShape(TypedDict):
    """The counts are of what the caller can see."""

    count: int
    # Summaries, checkpoints and promoted copies that are erased with their sources.
    derived: int
    messages: int
    documents: int
    # Old versions, traces, cases, keys and names.
    others: int
    skipped: int
    # Members, teams and projects whose name is the value. Their names are kept.
    kept: list[str]
    # Whether it also reaches what the caller cannot see.
    include_hidden: bool
    dry_run: bool
    fingerprint: str
    # The object of its `erasure.completed` event.
    receipt: str | None


class Erasures(Endpoint):
    @operation("Erase by a filter, a value or a person", body=ErasureInput)
    def post(self, actor: Actor, body: Data) -> ErasureShape:
        run: Data = {"dry_run": body.pop("dry_run"), "previewed": body.pop("fingerprint", None)}
        if "person" in body:
            _check_only(body, "person")
            erased = by_person.erase_person(actor=actor, username=body["person"], **run)
        elif "value" in body:
            scopes = body.pop("scope", ())
            _check_only(body, "value", "inside_words", "include_hidden")
            erased = by_value.erase_value(actor=actor, scopes=scopes, **body, **run)
        elif "inside_words" in body:
            raise Invalid("inside_words: this needs value.")
        else:
            run["include_hidden"] = body.pop("include_hidden", False)
            erased = by_filter.erase_matching(actor=actor, by=MemoryFilter(**body), **run)
        return fill(
            ErasureShape,
            erased,
            count=erased.memories,
            kept=list(erased.kept),
            dry_run=run["dry_run"],
            receipt=str(erased.receipt) if erased.receipt else None,
        )


def _check_only(body: Data, name: str, *companions: str) -> None:
    if others := body.keys() - {name, *companions}:
        raise Invalid(f"{min(others)}: this cannot be combined with {name}.")
