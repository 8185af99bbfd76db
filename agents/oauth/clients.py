"""OAuth clients. One registers itself (RFC 7591), or its id is the URL of a metadata document."""

import unicodedata
from datetime import timedelta
from typing import Any, NamedTuple

from django.utils import timezone

from agents import throttles, tokens
from agents.models import OAuthClient
from agents.oauth import discovery, redirects
from lorecore import safe_http, secrets
from lorecore.errors import Invalid, Problem
from memory.api.parsing import parse_json
from permissions.models import Principal

METADATA_BYTES = 16 * 1024
LONGEST_NAME = 80
MOST_REDIRECT_URIS = 20
FETCH_SECONDS = 5
FETCHES_PER_MINUTE = 10
DOCUMENT_LIFETIME = timedelta(minutes=10)
REGISTRATIONS_PER_HOUR = 60
# Anyone can register, so those that no person has connected are few and soon forgotten.
MOST_UNCONNECTED = 2_000
UNCONNECTED_LIFETIME = timedelta(days=7)
IDLE_LIFETIME = timedelta(days=180)


class Registered(NamedTuple):
    client: OAuthClient
    auth_method: str
    # Shown once, and empty for a public client.
    secret: str


def find(client_id: str) -> OAuthClient | None:
    return OAuthClient.objects.filter(id=client_id).first() if client_id.isprintable() else None


def register(body: bytes, *, address: str) -> Registered:
    throttles.count(
        f"oauth-registrations:{address}",
        limit=REGISTRATIONS_PER_HOUR,
        seconds=3600,
        refusal=f"One address may register {REGISTRATIONS_PER_HOUR} clients an hour.",
    )
    metadata = _parse(body)
    method = metadata.get("token_endpoint_auth_method") or "client_secret_basic"
    if method not in discovery.AUTH_METHODS:
        raise _invalid(f"token_endpoint_auth_method: use {', '.join(discovery.AUTH_METHODS)}.")
    secret = "" if method == "none" else secrets.generate(tokens.PREFIX)
    client = OAuthClient.objects.create(
        id=secrets.generate("client_"),
        secret_hash=secret and secrets.hash_of(secret),
        **_fields_of(metadata),
    )
    newest_first = OAuthClient.objects.filter(connected_at=None).order_by("-described_at")
    OAuthClient.objects.filter(id__in=newest_first.values("id")[MOST_UNCONNECTED:]).delete()
    return Registered(client, method, secret)


def load_document(client_id: str, *, person: Principal) -> None:
    """If the id is a URL, store what its document says now. Only a member can cause a fetch."""
    if "://" not in client_id:
        return
    segments = client_id.partition("?")[0].split("/")[3:]
    if not redirects.is_https(client_id) or not any(segments) or {".", ".."} & set(segments):
        raise _invalid("client_id: a metadata document needs an https:// URL with a path.")
    now = timezone.now()
    if (known := find(client_id)) and known.described_at > now - DOCUMENT_LIFETIME:
        return
    throttles.count(
        f"oauth-fetches:{person.id}",
        limit=FETCHES_PER_MINUTE,
        seconds=60,
        refusal="You have opened too many sign-in requests. Try again in a minute.",
    )
    metadata = _parse(_fetch(client_id))
    if metadata.get("client_id") != client_id:
        raise _invalid("The client's metadata document names another client_id than its own URL.")
    # ChatGPT's document prefers private_key_jwt, and lists `none` as a method that it also has.
    others = metadata.get("token_endpoint_auth_methods_supported")
    preferred = metadata.get("token_endpoint_auth_method") or "none"
    if "none" not in [preferred, *(others if isinstance(others, list) else ())]:
        raise _invalid("A client with a metadata document must support the auth method 'none'.")
    fields = _fields_of(metadata) | {"described_at": now}
    OAuthClient.objects.update_or_create(id=client_id, defaults=fields)


def prune() -> None:
    now = timezone.now()
    never_connected = OAuthClient.objects.filter(connected_at=None)
    never_connected.filter(described_at__lt=now - UNCONNECTED_LIFETIME).delete()
    OAuthClient.objects.filter(connected_at__lt=now - IDLE_LIFETIME).delete()


def _fetch(url: str) -> bytes:
    """The networks that the operator allows for webhooks are not allowed here."""
    failed = "The client's metadata document could not be read."
    try:
        reply = safe_http.send(
            "GET",
            url,
            headers={"Accept": "application/json", "User-Agent": "Teamlore"},
            seconds=FETCH_SECONDS,
            max_bytes=METADATA_BYTES,
        )
    except safe_http.RequestFailed as error:
        raise _invalid(f"{failed} {error}") from None
    if reply.status != 200:
        raise _invalid(f"{failed} Its host answered {reply.status}, not 200.")
    if reply.truncated:
        raise _invalid(f"{failed} It is over {METADATA_BYTES:,} bytes.")
    return reply.body


def _parse(raw: bytes) -> dict[str, Any]:
    try:
        metadata = parse_json(raw)
    except Problem:
        metadata = None
    if not isinstance(metadata, dict):
        raise _invalid("A client's metadata must be a JSON object.")
    return metadata


def _fields_of(metadata: dict[str, Any]) -> dict[str, Any]:
    given, name = metadata.get("redirect_uris"), metadata.get("client_name") or ""
    # A client may list its own URL scheme beside a loopback address. MCP allows only the latter.
    uris = [
        uri
        for uri in (given if isinstance(given, list) else ())
        if isinstance(uri, str) and (redirects.is_https(uri) or redirects.is_loopback(uri))
    ]
    if not 0 < len(uris) <= MOST_REDIRECT_URIS:
        raise Invalid(
            f"redirect_uris: give 1 to {MOST_REDIRECT_URIS} URLs with no fragment, "
            "each https:// or on loopback.",
            code="invalid_redirect_uri",
        )
    if not isinstance(name, str):
        raise _invalid("client_name: this must be a string.")
    return {"name": _one_line(name) or "MCP client", "redirect_uris": uris}


def _one_line(name: str) -> str:
    """Control and direction characters could rearrange the consent page's own words."""
    spaced = " ".join(name.split())
    visible = "".join(each for each in spaced if not unicodedata.category(each).startswith("C"))
    return visible[:LONGEST_NAME].strip()


def _invalid(detail: str) -> Invalid:
    return Invalid(detail, code="invalid_client_metadata")
