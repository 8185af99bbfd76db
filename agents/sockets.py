"""Gives a socket the means to check its credential again and again."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest, parse_cookie
from django.http.request import split_domain_port, validate_host

from agents.authentication import actor_of, find_token
from permissions.actor import Actor
from permissions.errors import Forbidden, Invalid, Unauthenticated
from permissions.models import Principal


def with_credentials(consumer: Callable[..., Any]) -> Callable[..., Any]:
    async def application(scope: dict[str, Any], receive: Any, send: Any) -> None:
        headers = headers_of(scope)
        await consumer({**scope, "load_actor": lambda: _load_actor(headers)}, receive, send)

    return application


def headers_of(scope: Any) -> dict[str, str]:
    return {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}


def _load_actor(headers: dict[str, str]) -> Actor:
    domain, _ = split_domain_port(headers.get("host", ""))
    if not validate_host(domain, settings.ALLOWED_HOSTS):
        raise Invalid("This server does not answer to that host name.", code="unknown_host")
    session_key = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME)
    if "authorization" in headers or not session_key:
        return actor_of(find_token(headers.get("authorization", "")))
    # Any site can make a browser open a socket with its cookies, but it cannot forge the origin.
    if headers.get("origin") not in settings.CSRF_TRUSTED_ORIGINS:
        raise Forbidden("A browser may open this socket only from Teamlore's own pages.")
    request = HttpRequest()
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(session_key)
    person = auth.get_user(request)
    if not isinstance(person, Principal):
        raise Unauthenticated("This session has ended. Sign in again.")
    return Actor.of(person)
