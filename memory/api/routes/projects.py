"""Projects, and the settings of any scope."""

from datetime import datetime

from rest_framework import serializers
from typing_extensions import TypedDict

from memory.api.database_identity import database_identity
from memory.api.endpoints import Data, Endpoint, operation
from memory.api.inputs import Choice, Input, Name, Paging, VersionInput
from memory.api.paging import Page, each, page
from memory.api.schema import fill
from permissions import directory, projects, versions
from permissions.actor import Actor
from permissions.models import Policy, Scope, ScopeKind
from permissions.names import as_ids


class ProjectInput(Input):
    slug = Name()
    name = Name(required=False)
    policy = Choice(Policy.values, required=False)


class ScopeChangeInput(VersionInput):
    name = Name(required=False)
    policy = Choice(Policy.values, required=False)
    outside_models = serializers.BooleanField(required=False)
    retention_days = serializers.IntegerField(
        min_value=1, max_value=36_500, required=False, allow_null=True
    )
    archived = serializers.BooleanField(required=False)


class ProjectQuery(Paging):
    archived = serializers.BooleanField(default=False)


class ScopeShape(TypedDict):
    id: str
    version: str
    scope: str
    slug: str
    name: str
    policy: str
    outside_models: bool
    retention_days: int | None
    archived: bool
    # None for an organisation's admin who has not joined.
    role: str | None
    created_at: datetime


class OneScopeShape(ScopeShape):
    # Changes when the server is restored from a backup, and so may have lost what it once had.
    database: str


class Projects(Endpoint):
    def reload(self, actor: Actor, id: str) -> ScopeShape:
        return _present(actor, directory.one(directory.scopes(actor).filter(id__in=as_ids(id))))

    @operation("List projects", query=ProjectQuery)
    def get(self, actor: Actor, query: Data) -> Page[ScopeShape]:
        rows = directory.scopes(actor).filter(
            kind=ScopeKind.PROJECT, archived_at__isnull=not query["archived"]
        )
        return page(rows, query, each(lambda scope: _present(actor, scope)), ["slug"])

    @operation("Create a project", body=ProjectInput, status=201)
    def post(self, actor: Actor, body: Data) -> ScopeShape:
        return _present(actor, projects.create(actor=actor, **body))


class OneProject(Endpoint):
    @operation("Read a project")
    def get(self, actor: Actor, slug: str) -> ScopeShape:
        return _present(actor, directory.get_scope(actor, f"project:{slug}"))

    @operation("Change a project", body=ScopeChangeInput)
    def patch(self, actor: Actor, slug: str, body: Data) -> ScopeShape:
        return _present(actor, projects.change(actor=actor, scope=f"project:{slug}", **body))

    @operation("Archive a project. It can still be read", status=204)
    def delete(self, actor: Actor, slug: str) -> None:
        projects.change(actor=actor, scope=f"project:{slug}", archived=True)


class OneScope(Endpoint):
    @operation("Read any scope's settings")
    def get(self, actor: Actor, scope: str) -> OneScopeShape:
        shown = _present(actor, directory.get_scope(actor, scope))
        return {**shown, "database": database_identity()}

    @operation("Change any scope's settings", body=ScopeChangeInput)
    def patch(self, actor: Actor, scope: str, body: Data) -> ScopeShape:
        return _present(actor, projects.change(actor=actor, scope=scope, **body))


def _present(actor: Actor, scope: Scope) -> ScopeShape:
    role = actor.role_on(scope)
    return fill(
        ScopeShape,
        scope,
        version=versions.of(scope),
        scope=scope.label,
        archived=scope.archived_at is not None,
        role=role.label if role else None,
    )
