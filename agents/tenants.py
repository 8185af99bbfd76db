"""Tells which organisation a request comes from, before it is given a thread.

The answer only chooses a queue. It grants nothing: the request is still authenticated in full.
"""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple
from uuid import UUID

from django import db
from django.conf import settings
from django.contrib import auth
from django.contrib.sessions.models import Session
from django.http import parse_cookie
from django.utils import timezone

from agents.models import Token
from lorecore import secrets
from memory.api.threads import TENANTS, in_thread
from permissions.models import Principal

REMEMBERED_SECONDS = 60
LONGEST_SESSION_KEY = 40


class Credential(NamedTuple):
    token_hash: str = ""
    session_key: str = ""


class Tenants:
    def __init__(self, *, patience: float) -> None:
        self._patience = patience
        self._known: dict[Credential, UUID] = {}
        self._forget_at = 0.0
        self._wanted: set[Credential] = set()
        self._looking = asyncio.Lock()

    async def organisation_of(self, headers: Mapping[str, str]) -> UUID | None:
        """None without a live token or session, or if the database does not say in time."""
        if not (credential := _credential_in(headers)):
            return None
        if (now := asyncio.get_running_loop().time()) > self._forget_at:
            self._known.clear()
            self._forget_at = now + REMEMBERED_SECONDS
        if credential not in self._known:
            self._wanted.add(credential)
            with suppress(TimeoutError, db.Error):
                async with asyncio.timeout(self._patience), self._looking:
                    # One look-up serves all who wait, so made-up tokens cannot delay a real one.
                    if credential in self._wanted:
                        batch, self._wanted = self._wanted, set()
                        await in_thread(TENANTS, self._look_up, batch)
        return self._known.get(credential)

    def _look_up(self, batch: set[Credential]) -> None:
        self._known.update(_of_tokens({each.token_hash for each in batch} - {""}))
        self._known.update(_of_sessions({each.session_key for each in batch} - {""}))


def _credential_in(headers: Mapping[str, str]) -> Credential | None:
    scheme, _, secret = headers.get("authorization", "").strip().partition(" ")
    # A browser may send another kind, for a proxy's own password.
    if secret and scheme.lower() in ("bearer", "token"):
        return Credential(token_hash=secrets.hash_of(secret.strip()))
    key = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME, "")
    is_possible = key.isascii() and key.isalnum() and len(key) <= LONGEST_SESSION_KEY
    return Credential(session_key=key) if is_possible else None


def _of_tokens(hashes: set[str]) -> dict[Credential, UUID]:
    live = Token.objects.filter(
        secret_hash__in=hashes, revoked_at=None, principal__is_active=True, person__is_active=True
    ).exclude(expires_at__lte=timezone.now())
    found = live.values_list("secret_hash", "principal__organisation_id")
    return {Credential(token_hash=token_hash): organisation for token_hash, organisation in found}


def _of_sessions(keys: set[str]) -> dict[Credential, UUID]:
    live = Session.objects.filter(session_key__in=keys, expire_date__gt=timezone.now())
    people = {each.session_key: each.get_decoded().get(auth.SESSION_KEY) for each in live}
    active = Principal.objects.filter(id__in=set(people.values()) - {None}, is_active=True)
    organisations = {str(id): of for id, of in active.values_list("id", "organisation_id")}
    return {
        Credential(session_key=key): organisations[person]
        for key, person in people.items()
        if person in organisations
    }
