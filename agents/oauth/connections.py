"""A connection after consent: redeeming its code, rotating its secrets, and ending it.

Its access token is one ordinary `Token`, which takes a new secret at each refresh. Call these in
a transaction: each look-up locks that token, so two requests cannot both spend one credential.
"""

import logging
from datetime import timedelta
from typing import Any, NoReturn

from django.db.models import Q
from django.utils import timezone

from agents import throttles, tokens
from agents.authentication import actor_of, holder_is_active
from agents.models import OAuthClient, OAuthConnection, RefreshToken, Token
from agents.oauth import discovery
from lorecore import secrets
from lorecore.errors import Invalid

ACCESS_LIFETIME = timedelta(hours=1)
REFRESH_LIFETIME = timedelta(days=30)
# A client may lose the reply to a refresh, or refresh from two processes at once.
RETRY_WINDOW = timedelta(seconds=30)
REFRESHES_PER_HOUR = 120

logger = logging.getLogger(__name__)


def by_code(code: str) -> OAuthConnection | None:
    return _locked(code_hash=secrets.hash_of(code))


def by_refresh_token(secret: str) -> OAuthConnection | None:
    return _locked(refresh_tokens__secret_hash=secrets.hash_of(secret))


def by_access_token(secret: str) -> OAuthConnection | None:
    return _locked(token__secret_hash=secrets.hash_of(secret))


def spend_code(connection: OAuthConnection) -> None:
    """The caller has checked the PKCE verifier, so a code alone cannot end a connection."""
    _require_usable(connection.token)
    if connection.code_used:
        _end_as_stolen(connection, "code")
    if connection.token.expires_at and connection.token.expires_at <= timezone.now():
        raise Invalid("This code has expired.")
    connection.code_used = True
    connection.save(update_fields=["code_used"])


def spend_refresh_token(connection: OAuthConnection, secret: str) -> None:
    _require_usable(connection.token)
    now, family = timezone.now(), connection.refresh_tokens
    presented = family.filter(secret_hash=secrets.hash_of(secret)).first()
    if presented and presented.used and presented.expires_at <= now:
        _end_as_stolen(connection, "refresh token")
    if presented is None or presented.expires_at <= now:
        raise Invalid("This refresh token has expired.")
    throttles.count(
        f"oauth-refreshes:{connection.pk}",
        limit=REFRESHES_PER_HOUR,
        seconds=3600,
        refusal=f"A connection may be refreshed {REFRESHES_PER_HOUR} times an hour.",
    )
    if not presented.used:
        # A retry leaves two unused tokens. The first to be used spends the other as well.
        family.filter(expires_at__gt=now).update(used=True, expires_at=now)
        family.filter(pk=presented.pk).update(expires_at=now + RETRY_WINDOW)


def issue_secrets(connection: OAuthConnection) -> dict[str, Any]:
    """The token endpoint's reply. The previous access token stops working."""
    now, token = timezone.now(), connection.token
    access, refresh = secrets.generate(tokens.PREFIX), secrets.generate(tokens.PREFIX)
    token.secret_hash, token.expires_at = secrets.hash_of(access), now + ACCESS_LIFETIME
    token.save(update_fields=["secret_hash", "expires_at"])
    connection.refresh_tokens.create(
        secret_hash=secrets.hash_of(refresh), expires_at=now + REFRESH_LIFETIME
    )
    OAuthClient.objects.filter(id=connection.client_id).update(connected_at=now)
    return {
        "token_type": "Bearer",
        "access_token": access,
        "expires_in": int(ACCESS_LIFETIME.total_seconds()),
        "refresh_token": refresh,
        "scope": discovery.SCOPE,
    }


def end(token: Token) -> None:
    tokens.revoke_all(actor_of(token), Token.objects.filter(id=token.id))


def prune() -> None:
    """Revoke what can no longer be redeemed or refreshed, and forget old refresh tokens."""
    now = timezone.now()
    lapsed = Token.objects.filter(revoked_at=None, expires_at__lt=now).exclude(resource="")
    for token in lapsed.exclude(connection__refresh_tokens__expires_at__gt=now):
        end(token)
    # A spent one is kept for a while, so that its reuse is recognised.
    is_old = Q(expires_at__lt=now - REFRESH_LIFETIME)
    RefreshToken.objects.filter(is_old | Q(connection__token__revoked_at__isnull=False)).delete()


def _locked(**lookup: str) -> OAuthConnection | None:
    rows = OAuthConnection.objects.select_for_update(of=("self", "token"), no_key=True)
    related = rows.select_related("token__principal__organisation", "token__person")
    return related.filter(**lookup).first()


def _require_usable(token: Token) -> None:
    if token.revoked_at:
        raise Invalid("This connection was revoked. Sign in again.")
    if not holder_is_active(token):
        raise Invalid("This connection's agent is suspended or was removed.")
    if token.resource != discovery.resource():
        raise Invalid("The server's address has changed. Sign in again.")


def _end_as_stolen(connection: OAuthConnection, what: str) -> NoReturn:
    """Either this caller or the earlier one is a thief, and there is no telling which."""
    logger.warning("An OAuth %s was used twice, so token %s was revoked.", what, connection.pk)
    end(connection.token)
    raise Invalid(f"This {what} was used before, so its connection was revoked. Sign in again.")
