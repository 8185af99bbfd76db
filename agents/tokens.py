"""Issuing, rotating and revoking tokens."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from agents.models import Token
from lorecore import secrets
from lorecore.errors import Conflict, Forbidden, Invalid
from memory.write.drafts import check_subject
from permissions import directory, events, people
from permissions.actor import Actor, Limits
from permissions.models import Principal, Scope
from permissions.names import as_ids
from permissions.roles import Role

PREFIX = "tl_"


class Issued(NamedTuple):
    token: Token
    # Shown once. Only its hash is kept.
    secret: str


def issue(
    *,
    actor: Actor,
    agent: str | None = None,
    for_me: bool = False,
    name: str = "",
    default_scope: str | None = None,
    scopes: Sequence[str] | None = None,
    role: Role | None = None,
    subject: str = "",
    expires_at: datetime | None = None,
    writes_per_minute: int | None = None,
    resource: str = "",
) -> Issued:
    """A personal token, or one for the caller's agent. Omitted limits are the caller's own."""
    person = actor.require_person("create a token")
    holder = _own_agent(actor, agent) if agent else person
    if for_me and not agent:
        raise Invalid("for_me: this needs an agent to act for you.")
    if expires_at and expires_at <= timezone.now():
        raise Invalid("expires_at: this is in the past.")
    scope_ids = actor.limits.scope_ids
    if scopes is not None:
        scope_ids = frozenset(_scope(actor, holder, label).id for label in scopes)
    limits = Limits(scope_ids, role or actor.limits.role, expires_at or actor.limits.expires_at)
    if subject:
        if role == Role.ADMIN:
            raise Invalid("role: a token that is bound to a subject is at most a writer.")
        limits = replace(limits, subject=check_subject(subject), role=min(limits.role, Role.WRITER))
        if scopes is None and (home := _default_scope(actor, holder, limits, default_scope)):
            # In another project the same id is somebody else's.
            around = [home.id, people.org_scope(actor.organisation).id]
            limits = replace(limits, scope_ids=frozenset(filter(limits.covers, around)))
    _require_within(actor, limits)
    secret = secrets.generate(PREFIX)
    with transaction.atomic():
        token = Token.objects.create(
            secret_hash=secrets.hash_of(secret),
            name=name,
            principal=holder,
            person=person,
            for_me=for_me,
            default_scope=_default_scope(actor, holder, limits, default_scope),
            scope_ids=None if limits.scope_ids is None else sorted(limits.scope_ids),
            subject=limits.subject,
            role=limits.role.label if limits.role < Role.ADMIN else "",
            expires_at=limits.expires_at,
            writes_per_minute=writes_per_minute,
            resource=resource,
        )
        _audit(actor, "token.created", token)
    return Issued(token, secret)


def rotate(*, actor: Actor, token_id: UUID | str) -> Issued:
    """A new secret with the same rights. The old one stops working at once."""
    token = _get_own(actor, token_id, "rotate")
    if token.resource:
        raise Conflict("OAuth issued this token, and its client rotates it. You can revoke it.")
    if token.has_expired:
        raise Conflict(
            "This token has expired, and a new secret would not work either. Issue a new token.",
            code="token_expired",
        )
    secret = secrets.generate(PREFIX)
    token.secret_hash = secrets.hash_of(secret)
    with transaction.atomic():
        token.save(update_fields=["secret_hash"])
        _audit(actor, "token.rotated", token)
    return Issued(token, secret)


def change(*, actor: Actor, token_id: UUID | str, **changes: object) -> Token:
    """Change its name, default scope or rate limit. For other rights, issue another token."""
    token = _get_own(actor, token_id, "change")
    if unknown := changes.keys() - {"name", "default_scope", "writes_per_minute"}:
        raise Invalid(f"These cannot be changed: {', '.join(sorted(unknown))}.")
    if label := changes.get("default_scope"):
        changes["default_scope"] = _default_scope(actor, token.principal, token.limits, str(label))
    for name, value in changes.items():
        setattr(token, name, value)
    with transaction.atomic():
        token.save(update_fields=list(changes))
        _audit(actor, "token.updated", token)
    return token


def revoke(*, actor: Actor, token_id: UUID | str) -> None:
    token = get(actor, token_id)
    if not actor.is_org_admin:
        _require_within(actor, token.limits)
    revoke_all(actor, Token.objects.filter(id=token.id))


@transaction.atomic
def revoke_all(actor: Actor, tokens: QuerySet[Token]) -> None:
    """The caller has authorised this."""
    for token in tokens.filter(revoked_at=None).select_related("principal", "person"):
        token.revoked_at = timezone.now()
        token.save(update_fields=["revoked_at"])
        _audit(actor, "token.revoked", token)


def visible(actor: Actor) -> QuerySet[Token]:
    """The caller's own and their agents'. An organisation's admins see all, to revoke them."""
    person = actor.require_person("see tokens")
    live = Token.objects.filter(revoked_at=None, principal__organisation=actor.organisation)
    related = live.select_related("principal", "person", "default_scope")
    return related if actor.is_org_admin else related.filter(person=person)


def get(actor: Actor, token_id: UUID | str) -> Token:
    return directory.one(visible(actor).filter(id__in=as_ids(token_id)), "such token")


def _get_own(actor: Actor, token_id: UUID | str, to: str) -> Token:
    token = get(actor, token_id)
    if token.person != actor.principal:
        raise Forbidden(f"Only the person who issued a token may {to} it.")
    _require_within(actor, token.limits)
    return token


def _own_agent(actor: Actor, slug: str) -> Principal:
    agent = directory.get_principal(actor, "agent", slug)
    if agent.owner != actor.principal:
        raise Forbidden("Only an agent's owner issues its tokens.")
    return agent


def _scope(actor: Actor, holder: Principal, label: str) -> Scope:
    """An admin may have given the agent a project that its owner is not in."""
    for party in (Actor.of(holder), Actor.of(holder.owner or holder)):
        for scope in party.scopes:
            if scope.label == label:
                return scope
    return directory.get_scope(actor, label)


def _default_scope(
    actor: Actor, holder: Principal, limits: Limits, label: str | None
) -> Scope | None:
    if label is None:
        return None
    scope = _scope(actor, holder, label)
    if not limits.covers(scope.id):
        raise Invalid("default_scope: this is not among the token's scopes.")
    return scope


def _require_within(actor: Actor, limits: Limits) -> None:
    own = actor.limits
    wider_scopes = own.scope_ids is not None and (
        limits.scope_ids is None or not limits.scope_ids <= own.scope_ids
    )
    lasts_longer = own.expires_at and (not limits.expires_at or limits.expires_at > own.expires_at)
    for what, exceeds in (
        ("scopes", wider_scopes),
        ("subject", own.subject not in ("", limits.subject)),
        ("role", limits.role > own.role),
        ("expiry", lasts_longer),
    ):
        if exceeds:
            raise Forbidden(
                f"That token has wider limits ({what}) than the one that you are using."
            )


def _audit(actor: Actor, type: str, token: Token) -> None:
    scope = people.org_scope(actor.organisation)
    events.audit(
        actor, type, scope, token.id, recipient=token.person, principal=token.principal.label
    )
