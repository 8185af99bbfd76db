"""How an MCP client finds out where to sign in: the 401 challenge and two metadata documents."""

from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

from agents.oauth.redirects import is_loopback
from lorecore.errors import NotFound
from lorecore.public_url import absolute_url

MCP_PATH = "/mcp"
# The only OAuth scope. The person chooses what it covers, on the consent page.
SCOPE = "memory"
GRANT_TYPES = ["authorization_code", "refresh_token"]
AUTH_METHODS = ["none", "client_secret_basic", "client_secret_post"]


def is_available() -> bool:
    """OAuth 2.1 allows plain HTTP only on loopback."""
    return issuer().startswith("https://") or is_loopback(issuer())


def require_available() -> None:
    if not is_available():
        raise NotFound("OAuth needs an https:// address as TEAMLORE_PUBLIC_URL. Use a token.")


def issuer() -> str:
    return absolute_url("")


def resource() -> str:
    """What every token that OAuth issues is bound to."""
    return absolute_url(MCP_PATH)


def names_this_resource(url: str) -> bool:
    """Some clients name the server without its path."""
    return url.lower().removesuffix("/").removesuffix(MCP_PATH) in _origins()


def challenge(*, host: str, sent_token: bool) -> str:
    """The `WWW-Authenticate` header of a 401 from the MCP server."""
    if not is_available():
        return "Bearer"
    metadata = f"{_origin_of(host)}/.well-known/oauth-protected-resource{MCP_PATH}"
    error = 'error="invalid_token", ' if sent_token else ""
    return f'Bearer {error}resource_metadata="{metadata}", scope="{SCOPE}"'


def resource_metadata(host: str) -> dict[str, Any]:
    """RFC 9728."""
    return {
        "resource": f"{_origin_of(host)}{MCP_PATH}",
        "resource_name": "Teamlore",
        "authorization_servers": [issuer()],
        "scopes_supported": [SCOPE],
        "bearer_methods_supported": ["header"],
    }


def server_metadata() -> dict[str, Any]:
    """RFC 8414."""
    return {
        "issuer": issuer(),
        "authorization_endpoint": absolute_url("/oauth/authorize"),
        "token_endpoint": absolute_url("/oauth/token"),
        "registration_endpoint": absolute_url("/oauth/register"),
        "revocation_endpoint": absolute_url("/oauth/revoke"),
        "scopes_supported": [SCOPE],
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": GRANT_TYPES,
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": AUTH_METHODS,
        "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
        "client_id_metadata_document_supported": True,
        "authorization_response_iss_parameter_supported": True,
    }


def _origins() -> list[str]:
    """A server on loopback goes by both `localhost` and `127.0.0.1`, and clients compare names."""
    aliases = settings.CSRF_TRUSTED_ORIGINS if is_loopback(issuer()) else []
    return [issuer(), *aliases]


def _origin_of(host: str) -> str:
    return next((origin for origin in _origins() if urlsplit(origin).netloc == host), issuer())
