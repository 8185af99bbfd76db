"""Checks sockets' credentials, at the handshake and again before every delivery."""

from collections.abc import Sequence
from importlib import import_module

from django.conf import settings
from django.contrib import auth
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, parse_cookie

from agents.authentication import actor_of, find_tokens
from agents.models import Token
from lorecore.errors import Forbidden, Invalid, Problem, Unauthenticated
from memory.api.batches import Headers
from permissions.actor import Actor
from permissions.models import Principal


def load_actors(handshakes: Sequence[Headers]) -> list[Actor | Problem]:
    tokens = find_tokens([headers.get("authorization", "") for headers in handshakes])
    return [_actor(*pair) for pair in zip(handshakes, tokens, strict=True)]


def _actor(headers: Headers, token: Token | Problem) -> Actor | Problem:
    request = HttpRequest()
    request.META["HTTP_HOST"] = headers.get("host", "")
    try:
        request.get_host()
    except DisallowedHost:
        return Invalid("This server does not answer to that host name.", code="unknown_host")
    session_key = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME)
    if "authorization" in headers or not session_key:
        return actor_of(token) if isinstance(token, Token) else token
    # Any site can make a browser open a socket with its cookies, but it cannot forge the origin.
    if headers.get("origin") not in settings.CSRF_TRUSTED_ORIGINS:
        return Forbidden("A browser may open this socket only from Teamlore's own pages.")
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(session_key)
    person = auth.get_user(request)
    if not isinstance(person, Principal):
        return Unauthenticated("This session has ended. Sign in again.")
    return Actor.of(person)
