"""From a bearer token to an `Actor`, for REST, sockets and MCP."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from urllib.parse import unquote

from django.db import InternalError, transaction
from django.utils import timezone
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from agents.models import Token
from lorecore import limits, secrets
from lorecore.errors import Unauthenticated
from lorecore.statements import array, columns, fetch, instances
from permissions.actor import Actor, session_key
from permissions.models import Organisation, Principal

SESSION_HEADER = "Teamlore-Session"
# Writing it at every request would make each read a write.
LAST_USE_PRECISION = timedelta(minutes=1)
TOKENS = f"""
    SELECT found.* FROM unnest(%s::text[]) AS wanted (secret_hash), LATERAL (
        SELECT {columns(Token, "token")}, {columns(Principal, "holder")},
            {columns(Organisation, "organisation")}, {columns(Principal, "person")}
        FROM agents_token AS token
        JOIN permissions_principal AS holder ON holder.id = token.principal_id
        JOIN permissions_organisation AS organisation ON organisation.id = holder.organisation_id
        JOIN permissions_principal AS person ON person.id = token.person_id
        WHERE token.secret_hash = wanted.secret_hash AND token.revoked_at IS NULL OFFSET 0
    ) AS found
"""


def find_token(header: str, *, schemes: tuple[str, ...] = ("bearer",), resource: str = "") -> Token:
    """The live token in an Authorization header. One from OAuth works only at its `resource`."""
    [token] = find_tokens([header], schemes=schemes, resource=resource)
    if isinstance(token, Unauthenticated):
        raise token
    return token


def find_tokens(
    headers: Sequence[str], *, schemes: tuple[str, ...] = ("bearer",), resource: str = ""
) -> list[Token | Unauthenticated]:
    """For each header, its live token or the reason that it has none."""
    hashes = [_hash_in(header, schemes) for header in headers]
    tokens = _unrevoked_tokens(set(hashes) - {""})
    now = timezone.now()
    outcomes = [
        _if_live(tokens.get(secret_hash), now, resource)
        if secret_hash
        else Unauthenticated("Send a token in the header 'Authorization: Bearer TOKEN'.")
        for secret_hash in hashes
    ]
    # Reads go on while the database is read-only, as when its disk is full.
    with suppress(InternalError):
        _record_use([each for each in outcomes if isinstance(each, Token)], now)
    return outcomes


def _hash_in(header: str, schemes: tuple[str, ...]) -> str:
    scheme, _, secret = header.strip().partition(" ")
    return secrets.hash_of(secret.strip()) if scheme.lower() in schemes and secret else ""


def _if_live(token: Token | None, now: datetime, resource: str) -> Token | Unauthenticated:
    if token is None:
        return Unauthenticated("This token is unknown, or was revoked or rotated.")
    if token.expires_at and token.expires_at <= now:
        return Unauthenticated("This token has expired.", code="token_expired")
    if not holder_is_active(token):
        return Unauthenticated("This token's holder is suspended or was removed.")
    if token.resource not in ("", resource):
        return Unauthenticated(f"OAuth issued this token only for {token.resource}.")
    return token


def holder_is_active(token: Token) -> bool:
    holder = token.principal
    still_theirs = (holder.owner_id or holder.id) == token.person_id
    return holder.is_active and token.person.is_active and still_theirs


def _unrevoked_tokens(hashes: set[str]) -> dict[str, Token]:
    tokens = {}
    for row in fetch(TOKENS, [array(hashes)], prepare=True) if hashes else ():
        token, holder, organisation, person = instances(
            row, Token, Principal, Organisation, Principal
        )
        token.principal, token.person, holder.organisation = holder, person, organisation
        tokens[token.secret_hash] = token
    return tokens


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


def session_in(header: str) -> str:
    name = unquote(header)
    limits.check_size(SESSION_HEADER, len(name), limits.CONVERSATION_KEY)
    return session_key(name)


def _record_use(tokens: list[Token], now: datetime) -> None:
    cutoff = now - LAST_USE_PRECISION
    due = [token for token in tokens if token.last_used_at is None or token.last_used_at < cutoff]
    if not due:
        return
    # Waiting for some of these rows while holding others could deadlock with a revocation.
    rows = Token.objects.filter(id__in=[token.id for token in due])
    with transaction.atomic():
        unlocked = rows.select_for_update(skip_locked=True, no_key=True)
        Token.objects.filter(id__in=unlocked.values("id")).update(last_used_at=now)
    for person_id in {token.person_id for token in due if token.person.last_login is None}:
        # From here on the account is in use, and its invitation link stops working.
        Principal.objects.filter(id=person_id, last_login=None).update(last_login=now)


class BearerAuthentication(BaseAuthentication):
    """`request.auth` is the actor."""

    schemes: tuple[str, ...] = ("bearer",)

    def authenticate(self, request: Request) -> tuple[Principal, Actor]:
        token = find_token(request.META.get("HTTP_AUTHORIZATION", ""), schemes=self.schemes)
        request.token = token  # type: ignore[attr-defined]
        actor = actor_of(token)
        actor.session = session_in(request.headers.get(SESSION_HEADER, ""))
        return token.principal, actor


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
