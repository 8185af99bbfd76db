"""From a bearer token to an `Actor`, for REST, sockets and MCP."""

from datetime import timedelta
from functools import cache

from django.utils import timezone
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from agents.models import Token
from permissions import secrets
from permissions.actor import Actor
from permissions.errors import Unauthenticated
from permissions.models import Principal
from permissions.statements import Lookup

# Writing it at every request would make each read a write.
LAST_USE_PRECISION = timedelta(minutes=1)


def find_token(header: str, *, schemes: tuple[str, ...] = ("bearer",)) -> Token:
    """The live token in an Authorization header."""
    scheme, _, secret = header.strip().partition(" ")
    if scheme.lower() not in schemes or not secret:
        raise Unauthenticated("Send a token in the header 'Authorization: Bearer TOKEN'.")
    found = _unrevoked_tokens().find([secrets.digest(secret.strip())])
    if not found:
        raise Unauthenticated("This token is unknown, or was revoked or rotated.")
    [token] = found
    now = timezone.now()
    if token.expires_at and token.expires_at <= now:
        raise Unauthenticated("This token has expired.", code="token_expired")
    holder = token.principal
    still_theirs = (holder.owner_id or holder.id) == token.person_id
    if not (holder.is_active and token.person.is_active and still_theirs):
        raise Unauthenticated("This token's holder is suspended or was removed.")
    if token.last_used_at is None or now - token.last_used_at > LAST_USE_PRECISION:
        _note_use(token)
    return token


@cache
def _unrevoked_tokens() -> Lookup[Token]:
    related = ("principal", "principal__organisation", "person")
    return Lookup(Token.objects.filter(revoked_at=None), "digest", related)


def actor_of(token: Token) -> Actor:
    holder = token.principal
    if holder.owner_id:
        holder.owner = token.person
    return Actor(
        organisation=holder.organisation,
        principal=holder,
        acting_for=token.person if token.for_me else None,
        limits=token.limits,
        default_scope_id=token.default_scope_id,
        token_id=token.id,
    )


def _note_use(token: Token) -> None:
    now = timezone.now()
    Token.objects.filter(id=token.id).update(last_used_at=now)
    if token.person.last_login is None:
        # From here on the account is in use, and an invitation no longer opens it.
        Principal.objects.filter(id=token.person_id, last_login=None).update(last_login=now)


class BearerAuthentication(BaseAuthentication):
    """`request.auth` is the actor."""

    schemes: tuple[str, ...] = ("bearer",)

    def authenticate(self, request: Request) -> tuple[Principal, Actor]:
        token = find_token(request.META.get("HTTP_AUTHORIZATION", ""), schemes=self.schemes)
        request._request.token = token  # type: ignore[attr-defined]
        return token.principal, actor_of(token)


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
