"""Teams."""

from datetime import datetime

from typing_extensions import TypedDict

from lorecore import limits
from memory.api.endpoints import Data, Endpoint, operation
from memory.api.inputs import Input, Many, Name, Paging, VersionInput
from memory.api.paging import Page, each, page
from permissions import directory, teams, versions
from permissions.actor import Actor
from permissions.models import Team


class TeamFields(Input):
    name = Name(required=False)
    members = Many(child=Name(), most=limits.BATCH, required=False, help_text="The whole list.")


class TeamChangeInput(TeamFields, VersionInput):
    pass


class TeamInput(TeamFields):
    slug = Name()


class TeamShape(TypedDict):
    id: str
    version: str
    principal: str
    slug: str
    name: str
    members: list[str]
    created_at: datetime


class Teams(Endpoint):
    def reload(self, actor: Actor, id: str) -> TeamShape:
        return _present(directory.one(directory.teams(actor).filter(uuid=id)))

    @operation("List teams", query=Paging)
    def get(self, actor: Actor, query: Data) -> Page[TeamShape]:
        rows = directory.teams(actor).prefetch_related("user_set")
        return page(rows, query, each(_present), ["slug"])

    @operation("Create a team", body=TeamInput, status=201)
    def post(self, actor: Actor, body: Data) -> TeamShape:
        return _present(teams.create(actor=actor, **body))


class OneTeam(Endpoint):
    @operation("Read a team")
    def get(self, actor: Actor, slug: str) -> TeamShape:
        return _present(directory.get_team(actor, slug))

    @operation("Change a team", body=TeamChangeInput)
    def patch(self, actor: Actor, slug: str, body: Data) -> TeamShape:
        return _present(teams.change(actor=actor, slug=slug, **body))

    @operation("Remove a team and its grants", query=VersionInput, status=204)
    def delete(self, actor: Actor, slug: str, query: Data) -> None:
        teams.remove(actor=actor, slug=slug, **query)


def _present(team: Team) -> TeamShape:
    return {
        "id": str(team.uuid),
        "version": versions.of(team),
        "principal": team.label,
        "slug": team.slug,
        "name": team.title,
        "members": sorted(member.label for member in team.user_set.all()),
        "created_at": team.created_at,
    }
