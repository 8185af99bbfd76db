"""People and agents."""

from datetime import datetime
from typing import NotRequired

from rest_framework import serializers
from typing_extensions import TypedDict

from agents import accounts, identities, recovery
from agents.unreverted import scopes_left_out
from memory.api.endpoints import Data, Endpoint, operation
from memory.api.inputs import Input, Moment, Name, Paging, Text, VersionInput
from memory.api.paging import Page, each, page
from memory.api.schema import fill
from permissions import directory, people, versions
from permissions.actor import Actor
from permissions.models import Principal


class PersonFields(Input):
    email = Text(required=False)
    name = Name(required=False, allow_blank=True)


class PersonChangeInput(PersonFields, VersionInput):
    pass


class PersonInput(PersonFields):
    username = Name()
    email = Text()


class OffboardQuery(Input):
    heir = Name(
        required=False,
        help_text="Who takes over their agents, and what only they could read. By default, you.",
    )


class AgentInput(Input):
    slug = Name()
    name = Name(required=False)


class AgentChangeInput(Input):
    name = Name(required=False)
    suspended = serializers.BooleanField(required=False)
    owner = Name(required=False, help_text="Revokes its tokens. The former owner keeps its scope.")


class PersonShape(TypedDict):
    id: str
    version: str
    principal: str
    username: str
    name: str
    email: str
    created_at: datetime
    # Shown once.
    invite_url: NotRequired[str]


class InviteShape(TypedDict):
    invite_url: NotRequired[str]


class ResetShape(TypedDict):
    reset_url: NotRequired[str]


class AgentShape(TypedDict):
    id: str
    principal: str
    slug: str
    name: str
    owner: str
    suspended: bool
    created_at: datetime


class People(Endpoint):
    def reload(self, actor: Actor, id: str) -> PersonShape:
        return _present_person(directory.one(directory.principals(actor).filter(id=id)))

    @operation("List people", query=Paging)
    def get(self, actor: Actor, query: Data) -> Page[PersonShape]:
        rows = directory.principals(actor).filter(kind=Principal.Kind.PERSON)
        return page(rows, query, each(_present_person), ["slug"])

    @operation("Add a person", body=PersonInput, status=201)
    def post(self, actor: Actor, body: Data) -> PersonShape:
        person = people.add(actor=actor, **body)
        invite_url = people.invite(actor=actor, username=person.slug)
        return {**_present_person(person), "invite_url": invite_url}


class OnePerson(Endpoint):
    @operation("Read a person")
    def get(self, actor: Actor, username: str) -> PersonShape:
        return _present_person(directory.get_principal(actor, "person", username))

    @operation("Change a person", body=PersonChangeInput)
    def patch(self, actor: Actor, username: str, body: Data) -> PersonShape:
        return _present_person(people.change(actor=actor, username=username, **body))

    @operation("Remove a person, keeping their work", query=OffboardQuery, status=204)
    def delete(self, actor: Actor, username: str, query: Data) -> None:
        accounts.offboard(actor=actor, username=username, **query)


class Invite(Endpoint):
    @operation("Make a new invitation for an unused account")
    def post(self, actor: Actor, username: str) -> InviteShape:
        return {"invite_url": people.invite(actor=actor, username=username)}


class ResetPassword(Endpoint):
    @operation("Revoke a person's password and tokens")
    def post(self, actor: Actor, username: str) -> ResetShape:
        return {"reset_url": accounts.reset_password(actor=actor, username=username)}


class Agents(Endpoint):
    def reload(self, actor: Actor, id: str) -> AgentShape:
        return _present_agent(directory.one(directory.principals(actor).filter(id=id)))

    @operation("List agents", query=Paging)
    def get(self, actor: Actor, query: Data) -> Page[AgentShape]:
        rows = directory.principals(actor).filter(kind=Principal.Kind.AGENT)
        return page(rows.select_related("owner"), query, each(_present_agent), ["slug"])

    @operation("Create an agent that you own", body=AgentInput, status=201)
    def post(self, actor: Actor, body: Data) -> AgentShape:
        return _present_agent(identities.create(actor=actor, **body))


class OneAgent(Endpoint):
    @operation("Read an agent")
    def get(self, actor: Actor, slug: str) -> AgentShape:
        return _present_agent(directory.get_principal(actor, "agent", slug))

    @operation("Rename, suspend or reassign an agent", body=AgentChangeInput)
    def patch(self, actor: Actor, slug: str, body: Data) -> AgentShape:
        return _present_agent(identities.change(actor=actor, slug=slug, **body))

    @operation("Remove an agent. What it wrote stays", status=204)
    def delete(self, actor: Actor, slug: str) -> None:
        identities.remove(actor=actor, slug=slug)


def _present_person(person: Principal) -> PersonShape:
    return fill(
        PersonShape,
        person,
        version=versions.of(person),
        principal=person.label,
        username=person.slug,
    )


def _present_agent(agent: Principal) -> AgentShape:
    return fill(AgentShape, agent, principal=agent.label, suspended=not agent.is_active)


class RevertInput(Input):
    since = Moment()
    dry_run = serializers.BooleanField(default=False, help_text="Only report what would change.")


class KeptShape(TypedDict):
    id: str
    why: str


class RevertShape(TypedDict):
    withdrawn: list[str]
    restored: list[str]
    kept: list[KeptShape]
    # The scopes where the agent could write and the caller has no role.
    left_out: list[str]
    dry_run: bool


class Revert(Endpoint):
    keeps_receipts = False

    @operation("Suspend an agent and undo its writes", body=RevertInput)
    def post(self, actor: Actor, slug: str, body: Data) -> RevertShape:
        plan = recovery.suspend_and_revert(actor=actor, slug=slug, **body)
        agent = directory.get_principal(actor, "agent", slug)
        left_out = scopes_left_out(actor=actor, agent=agent, since=body["since"])
        return {
            "withdrawn": [str(memory.id) for memory in plan.withdrawn],
            "restored": [str(memory.id) for memory, _ in plan.restored],
            "kept": [{"id": str(memory.id), "why": why} for memory, why in plan.kept],
            "left_out": [scope.label for scope in left_out],
            "dry_run": body["dry_run"],
        }
