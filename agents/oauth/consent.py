"""What a person's consent makes: an agent that acts for them, its roles, and a narrowed token."""

import itertools
import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.text import slugify

from agents import identities, tokens
from agents.models import OAuthClient, OAuthConnection
from agents.oauth import discovery, redirects
from lorecore import secrets
from lorecore.errors import Conflict, Invalid
from permissions import directory, grants
from permissions.actor import Actor
from permissions.models import Principal, Scope, ScopeKind
from permissions.roles import HIGHEST_AGENT_ROLE, Role

CODE_LIFETIME = timedelta(minutes=5)


@dataclass(frozen=True)
class ConsentRequest:
    """An authorization request that has passed the protocol's checks."""

    client: OAuthClient
    redirect_uri: str
    # False if the request left it out, as a client with only one may.
    names_redirect_uri: bool
    code_challenge: str

    @property
    def publisher(self) -> str:
        """The host of the client's metadata document, if it has one."""
        return redirects.host_of(self.client.id)

    @property
    def redirect_host(self) -> str:
        return redirects.host_of(self.redirect_uri)

    @property
    def is_local(self) -> bool:
        return redirects.is_loopback(self.redirect_uri)

    @property
    def client_hash(self) -> str:
        """The same for the same client, although many take a new id each time they connect."""
        recipient = "" if self.is_local else self.redirect_host
        return secrets.hash_of(json.dumps([self.client.name, self.publisher, recipient]))


def offered_scopes(actor: Actor) -> list[Scope]:
    """The person's projects and their own memory."""
    projects = [one for one in actor.scopes if one.kind == ScopeKind.PROJECT]
    return [one for one in (*projects, actor.own_scope) if one and not one.archived_at]


def earlier_agent(actor: Actor, request: ConsentRequest) -> Principal | None:
    """The agent that this client became when this person last connected it."""
    theirs = directory.principals(actor).filter(owner=actor.principal)
    return theirs.filter(
        tokens__person=actor.principal, tokens__connection__client_hash=request.client_hash
    ).first()


@transaction.atomic
def give(
    *, actor: Actor, request: ConsentRequest, code: str, scopes: Sequence[str], role: Role
) -> None:
    """In each project the agent gets `role`, or the person's own if that is lower.

    Its token exists from now on, so whatever revokes tokens also voids the code. The token's
    first secret is thrown away: the client gets one for the code.
    """
    person = actor.require_person("connect a client")
    grants.lock_organisation(actor)
    chosen = [scope for scope in offered_scopes(actor) if scope.label in scopes]
    if not chosen or len(chosen) < len(set(scopes)):
        raise Invalid("scopes: choose at least one, from your projects and your own memory.")
    role = min(role, HIGHEST_AGENT_ROLE, max(map(actor.role_on, chosen)))
    agent = earlier_agent(actor, request) or _create_agent(actor, person, request.client.name)
    if not agent.is_active:
        raise Conflict(f"This client is {agent}, which is suspended. Resume it first.")
    projects = [scope for scope in chosen if scope.kind == ScopeKind.PROJECT]
    held = Actor.of(agent).roles
    for project in projects:
        wanted = min(role, actor.role_on(project))
        # A higher role stays for the agent's other connections. This token's limit narrows it.
        if held.get(project.id, Role.NONE) < wanted:
            grants.grant(actor=actor, principal=agent.label, role=wanted, scope=project.label)
    defaults = projects or chosen
    issued = tokens.issue(
        actor=actor,
        agent=agent.slug,
        for_me=True,
        name=request.client.name,
        default_scope=defaults[0].label if len(defaults) == 1 else None,
        scopes=["org", agent.label, *(scope.label for scope in chosen)],
        role=role,
        expires_at=timezone.now() + CODE_LIFETIME,
        resource=discovery.resource(),
    )
    OAuthConnection.objects.create(
        token=issued.token,
        client=request.client,
        client_hash=request.client_hash,
        code_hash=secrets.hash_of(code),
        code_challenge=request.code_challenge,
        redirect_uri=request.redirect_uri if request.names_redirect_uri else "",
    )
    OAuthClient.objects.filter(id=request.client.id).update(connected_at=timezone.now())


def _create_agent(actor: Actor, person: Principal, name: str) -> Principal:
    stem = f"{person.slug[:28]}-{slugify(name)[:28].strip('-_') or 'mcp-client'}"
    similar = Principal.objects.filter(organisation=actor.organisation, slug__startswith=stem)
    taken = set(similar.filter(kind=Principal.Kind.AGENT).values_list("slug", flat=True))
    slugs = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    slug = next(slug for slug in slugs if slug not in taken)
    return identities.create(actor=actor, slug=slug, name=name)
