"""Roles on scopes and on single memories."""

from datetime import datetime
from typing import Any

from rest_framework.exceptions import ValidationError
from typing_extensions import TypedDict

from memory import access
from memory.api.endpoints import Data, Endpoint, operation
from memory.api.inputs import Input, Name, Paging, RoleName
from memory.api.paging import Page, each, page
from memory.api.schema import fill
from memory.models import Memory
from memory.write import sharing
from permissions import directory, grants
from permissions.actor import Actor
from permissions.models import Team


class GrantChangeInput(Input):
    role = RoleName()


class GrantInput(GrantChangeInput):
    principal = Name()
    scope = Name(required=False)
    memory = Name(required=False)

    def validate(self, attrs: Data) -> Data:
        if ("scope" in attrs) == ("memory" in attrs):
            raise ValidationError("Name either a scope or a memory.")
        return attrs


class GrantQuery(Paging):
    scope = Name(required=False)
    memory = Name(required=False)
    principal = Name(required=False)


class GrantShape(TypedDict):
    id: str
    principal: str
    role: str
    scope: str | None
    memory: str | None
    # Lent by an agent's owner, and so never more than the owner's own role.
    delegated: bool
    created_at: datetime


class Grants(Endpoint):
    def reload(self, actor: Actor, id: str) -> GrantShape:
        return _present(sharing.get_grant(actor, id))

    @operation("List grants", query=GrantQuery)
    def get(self, actor: Actor, query: Data) -> Page[GrantShape]:
        on_scopes, on_memories = grants.visible(actor), sharing.visible_grants(actor)
        if "scope" in query:
            scope = directory.get_scope(actor, query["scope"])
            on_scopes = [table.filter(content_object=scope) for table in on_scopes]
            on_memories = []
        if "memory" in query:
            memory = access.get_memory(actor, query["memory"])
            on_scopes = []
            on_memories = [table.filter(content_object=memory) for table in on_memories]
        tables = on_scopes + on_memories
        if "principal" in query:
            holder = directory.get_holder(actor, query["principal"])
            column = "group" if isinstance(holder, Team) else "user"
            tables = [
                one.filter(**{column: holder}) for one in tables if hasattr(one.model, column)
            ]
        return page(tables, query, each(_present))

    @operation("Grant a role, replacing any other", body=GrantInput, status=201)
    def post(self, actor: Actor, body: Data) -> GrantShape:
        return _grant(actor, **body)


class OneGrant(Endpoint):
    @operation("Read a grant")
    def get(self, actor: Actor, id: str) -> GrantShape:
        return _present(sharing.get_grant(actor, id))

    @operation("Change a grant's role", body=GrantChangeInput)
    def patch(self, actor: Actor, id: str, body: Data) -> GrantShape:
        old = _present(sharing.get_grant(actor, id))
        return _grant(
            actor, principal=old["principal"], scope=old["scope"], memory=old["memory"], **body
        )

    @operation("Revoke a grant", status=204)
    def delete(self, actor: Actor, id: str) -> None:
        sharing.revoke(actor=actor, grant_id=id)


def _grant(actor: Actor, scope: Any = None, memory: Any = None, **rest: Any) -> GrantShape:
    if memory:
        return _present(sharing.share(actor=actor, memory_id=memory, **rest))
    return _present(grants.grant(actor=actor, scope=scope, **rest))


def _present(row: Any) -> GrantShape:
    target = row.content_object
    return fill(
        GrantShape,
        row,
        principal=grants.holder_of(row).label,
        role=row.permission.codename,
        scope=None if isinstance(target, Memory) else target.label,
        memory=str(target.id) if isinstance(target, Memory) else None,
    )
