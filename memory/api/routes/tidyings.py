"""Archiving, retagging or moving many memories at once, and undoing that."""

from datetime import datetime
from typing import Annotated

from rest_framework import serializers
from typing_extensions import TypedDict

from lorecore.public_url import absolute_url
from memory.access.tidyings import get_tidying, require_tidier, tidyings
from memory.api.endpoints import Data, Endpoint, operation
from memory.api.inputs import Input, Keyed, Many, Name, Paging
from memory.api.paging import Page, each, page
from memory.api.schema import fill, one_of
from memory.models.tidyings import Tidying, TidyingAction
from memory.write.tidying import changes, moving, undoing
from permissions.actor import Actor

MOST_READERS = 100_000


class SelectionInput(Input):
    versions = Keyed(
        child=serializers.IntegerField(), help_text="By id, the version of each that you saw."
    )


class RetagInput(SelectionInput):
    add = Many(child=Name(), default=list)
    remove = Many(child=Name(), default=list)


class MovePreviewInput(SelectionInput):
    target = Name(help_text="Such as project:billing.")


class MoveInput(MovePreviewInput):
    new_readers = Many(
        child=Name(), most=MOST_READERS, default=list, help_text="As the preview named them."
    )


class TidyingSummaryShape(TypedDict):
    id: str
    url: str
    action: Annotated[str, one_of(TidyingAction)]
    target: str | None
    count: int
    created_at: datetime
    undone_at: datetime | None


class TidyingShape(TidyingSummaryShape):
    # By memory id: the version that this gave it, and a moved one's id in the target.
    changed: dict[str, int]
    copies: dict[str, str]
    # By memory id, the reason.
    left_out: dict[str, str]
    not_undone: dict[str, str]


class MovePreviewShape(TypedDict):
    target: str
    moving: int
    left_out: dict[str, str]
    new_readers: list[str]


class TidyingEndpoint(Endpoint):
    def about(self, actor: Actor, path: Data, *parts: Data) -> Actor:
        # Whoever could not undo a change may not make it.
        require_tidier(actor)
        return actor

    def reload(self, actor: Actor, id: str) -> TidyingShape:
        return _present(get_tidying(actor, id))


class Tidyings(TidyingEndpoint):
    @operation("List your tidyings of the last 30 days", query=Paging)
    def get(self, actor: Actor, query: Data) -> Page[TidyingSummaryShape]:
        return page(tidyings(actor), query, each(_summarise))


class OneTidying(TidyingEndpoint):
    @operation("Read what a tidying changed and left out")
    def get(self, actor: Actor, id: str) -> TidyingShape:
        return self.reload(actor, id)


class Archive(TidyingEndpoint):
    @operation(
        "Archive many memories, in a way that can be undone", body=SelectionInput, status=201
    )
    def post(self, actor: Actor, body: Data) -> TidyingShape:
        return _present(changes.archive(actor=actor, **body))


class Retag(TidyingEndpoint):
    @operation("Add tags to many memories, or remove some", body=RetagInput, status=201)
    def post(self, actor: Actor, body: Data) -> TidyingShape:
        return _present(changes.retag(actor=actor, **body))


class PreviewMove(TidyingEndpoint):
    reads_only = True

    @operation("See what would move, and who would gain access", body=MovePreviewInput)
    def post(self, actor: Actor, body: Data) -> MovePreviewShape:
        return fill(MovePreviewShape, moving.preview(actor=actor, **body))


class Move(TidyingEndpoint):
    @operation("Move many memories to another scope", body=MoveInput, status=201)
    def post(self, actor: Actor, body: Data) -> TidyingShape:
        return _present(moving.move(actor=actor, agreed=body.pop("new_readers"), **body))


class Undo(TidyingEndpoint):
    @operation("Undo a tidying")
    def post(self, actor: Actor, id: str) -> TidyingShape:
        return _present(undoing.undo(actor=actor, tidying_id=id))


def _summarise(tidying: Tidying) -> TidyingSummaryShape:
    url = absolute_url(f"/tidy/{tidying.id}")
    return fill(TidyingSummaryShape, tidying, url=url, count=len(tidying.changed))


def _present(tidying: Tidying) -> TidyingShape:
    return fill(TidyingShape, tidying, **_summarise(tidying))
