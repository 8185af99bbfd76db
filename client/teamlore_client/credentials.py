"""Finds the server's URL and the token."""

import os
from pathlib import Path
from urllib.parse import urlsplit

from teamlore_client.errors import NotConfigured
from teamlore_client.private_files import config_folder, read_json, write_json

API_PATH = "/api/v1"


def login_file() -> Path:
    return config_folder() / "login.json"


def save_login(*, url: str, token: str) -> None:
    write_json(login_file(), {"url": url, "token": token})


def resolve(url: str | None = None, token: str | None = None) -> tuple[str, str]:
    """Return the URL and token from the arguments, the environment or the saved login."""
    url = url or os.environ.get("TEAMLORE_URL")
    token = token or os.environ.get("TEAMLORE_TOKEN")
    saved = {} if url and token else read_json(login_file())
    url = url or saved.get("url")
    if not url:
        raise NotConfigured("No server is set. Run `lore login URL`, or set TEAMLORE_URL.")
    url = clean_url(url)
    # A saved token is only ever sent to the server that issued it.
    if not token and saved.get("url") == url:
        token = saved.get("token")
    if not token:
        raise NotConfigured(f"No token for {url}. Run `lore login {url}`, or set TEAMLORE_TOKEN.")
    return url, _clean_token(token)


def clean_url(url: str) -> str:
    """Validate the server's base URL, and remove a trailing API path."""
    url = url.strip().rstrip("/").removesuffix(API_PATH)
    try:
        parts = urlsplit(url)
        labels = (parts.hostname or "").removesuffix(".").split(".")
        is_host = all(0 < len(label) < 64 for label in labels)
        usable = parts.scheme in ("http", "https") and is_host and parts.port != 0
    except ValueError:
        usable = False
    if not usable or any(mark in url for mark in "?#@ \t\r\n"):
        raise NotConfigured(
            "The server's address must look like https://lore.example.com or "
            "http://127.0.0.1:8000, with no user name, query or space."
        )
    return url


def _clean_token(token: str) -> str:
    token = token.strip()
    if not (token.isascii() and token.isprintable()) or " " in token:
        raise NotConfigured("The token holds characters that no token has. Copy it again.")
    return token


def connection_file(tool: str, repository_settings: dict) -> Path:
    # Codex and desktop apps start programs without the shell's XDG_CONFIG_HOME.
    noted = None if os.environ.get("XDG_CONFIG_HOME") else repository_settings.get("config_folder")
    name = f"connections/{tool}-{repository_settings['id']}.json"
    if noted and os.access(Path(noted, name), os.R_OK):
        return Path(noted, name)
    return config_folder() / name


def repository_id(settings: dict) -> str | None:
    """Return the id if it is safe in a file name. `.teamlore.json` may be untrusted."""
    id = settings.get("id")
    return id if isinstance(id, str) and id.isalnum() else None


def connection(tool: str, repository_settings: dict) -> dict:
    """What `lore connect` saved for a tool in a repository, or an empty dict."""
    if not repository_id(repository_settings):
        return {}
    return read_json(connection_file(tool, repository_settings))
