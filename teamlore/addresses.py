"""Hosts, origins and broker addresses, worked out from the URLs in the settings."""

from ipaddress import IPv4Network, IPv6Network, ip_network
from urllib.parse import parse_qs, urlsplit

from django.core.exceptions import ImproperlyConfigured

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "[::1]")
DEFAULT_PORTS = {"http": 80, "https": 443}


def origin(url: str) -> str:
    """The URL as a browser would send it in `Origin`."""
    try:
        parts = urlsplit(url.strip())
        port = parts.port
    except ValueError as error:
        raise ImproperlyConfigured(f"TEAMLORE_PUBLIC_URL {url!r} is not a URL: {error}") from None
    if parts.scheme not in DEFAULT_PORTS or not parts.hostname or parts.path.strip("/"):
        raise ImproperlyConfigured(
            f"TEAMLORE_PUBLIC_URL must look like https://lore.example.com, with no path: {url!r}"
        )
    suffix = "" if port in (None, DEFAULT_PORTS[parts.scheme]) else f":{port}"
    return f"{parts.scheme}://{_host(url.strip())}{suffix}"


def allowed_hosts(public_url: str, listen_url: str) -> list[str]:
    return sorted({_host(public_url), _host(listen_url), *LOOPBACK_HOSTS})


def allowed_origins(public_url: str, listen_url: str) -> list[str]:
    port = urlsplit(listen_url).port or DEFAULT_PORTS["http"]
    local = {origin(f"http://{host}:{port}") for host in LOOPBACK_HOSTS}
    return sorted({origin(public_url), origin(listen_url), *local})


def networks(entries: list[str]) -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(entry.strip()) for entry in entries]
    except ValueError as error:
        raise ImproperlyConfigured(f"TEAMLORE_ALLOWED_NETWORKS: {error}.") from None


def broker_url(redis_url: str) -> str:
    """Celery spells a unix socket differently from redis-py, and checks no certificate unasked."""
    parts = urlsplit(redis_url)
    options = parse_qs(parts.query)
    if parts.scheme == "rediss" and "ssl_cert_reqs" not in options:
        return f"{redis_url}{'&' if parts.query else '?'}ssl_cert_reqs=required"
    if parts.scheme != "unix":
        return redis_url
    database = options.get("db", ["0"])[0]
    return f"redis+socket://{parts.netloc}{parts.path}?virtual_host={database}"


def model_endpoint(url: str, model: str) -> str:
    """The URL is not repeated in errors, since it may hold a key."""
    url = url.strip()
    if url and not url.startswith(("http://", "https://")):
        raise ImproperlyConfigured("TEAMLORE_LLM_URL must start with http:// or https://.")
    if bool(url) != bool(model):
        raise ImproperlyConfigured("Set both TEAMLORE_LLM_URL and TEAMLORE_LLM_MODEL, or neither.")
    return url


def _host(url: str) -> str:
    name = urlsplit(url).hostname or ""
    return f"[{name}]" if ":" in name else name
