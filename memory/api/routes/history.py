"""A memory's past versions, and its readers."""

from datetime import datetime
from typing import Any, NotRequired

from typing_extensions import TypedDict

from lorecore.errors import Forbidden
from memory import access
from memory.api.endpoints import Data, OneMemoryEndpoint, operation
from memory.api.inputs import Paging
from memory.api.paging import Page, each, page
from memory.models import Revision, Status
from permissions.actor import Actor


class RevisionShape(TypedDict):
    """It also has each writable field as it was in that version, unless it was erased."""

    version: int
    action: str
    author: str
    acting_for: str | None
    first_author: dict[str, str | None] | None
    at: datetime
    text: str
    status: NotRequired[str]


class ReaderShape(TypedDict):
    principal: str
    role: str
    through: str
    team: str | None


class History(OneMemoryEndpoint):
    @operation("List a memory's versions, oldest first", query=Paging)
    def get(self, actor: Actor, id: str, query: Data) -> Page[RevisionShape]:
        revisions = access.revisions(actor, access.get_memory(actor, id))
        rows = revisions.select_related("author", "acting_for")
        return page(rows, query, each(_present_revision), ["version"])


class Readers(OneMemoryEndpoint):
    @operation("List who can see a memory, and through what")
    def get(self, actor: Actor, id: str) -> Page[ReaderShape]:
        if actor.limits.subject:
            raise Forbidden("This token is bound to a subject.", code="bound_token")
        readers = access.readers(actor, access.get_memory(actor, id))
        results: list[ReaderShape] = [
            {"principal": principal, "role": role.label, "through": through, "team": team}
            for principal, role, through, team in readers
        ]
        return {"results": results, "next": None}


def _present_revision(revision: Revision) -> Any:
    return {
        **(revision.snapshot or {"text": "", "status": Status.ERASED}),
        "version": revision.version,
        "action": revision.action,
        "author": revision.author_label,
        "acting_for": revision.acting_for_label,
        "first_author": revision.first_author,
        "at": revision.at,
    }
