"""The clients that `lore scribe` uses: the person's own, and their connected tools'."""

import os
from pathlib import Path

from teamlore_client import NotConfigured, Teamlore, credentials
from teamlore_client.private_files import config_folder, read_json
from teamlore_client.repository import Repository


def scribe_clients(scope: str | None) -> tuple[list[Teamlore], str | None]:
    """Return one client per token, and the scope to read (None for all scopes)."""
    settings = Repository(Path.cwd()).settings()
    named = scope or os.environ.get("TEAMLORE_SCOPE")
    is_overridden = os.environ.get("TEAMLORE_TOKEN")
    id = credentials.repository_id(settings)
    here = _connections(f"*-{id}.json") if id and not is_overridden else []
    try:
        url, token = credentials.resolve()
    except NotConfigured:
        if not here or os.environ.get("TEAMLORE_URL"):
            raise
        url, token = here[0]["url"], here[0]["token"]
    scope = named or (settings.get("scope") if settings.get("url") == url else None)
    tokens = [token]
    if not is_overridden:
        with Teamlore(url, token) as lore:
            place = (url, lore.me()["org"])
        # A conversation belongs to the agent whose hooks sent it.
        tokens += [
            connection["token"]
            for connection in _connections("*.json")
            if (connection["url"], connection["org"]) == place
            and scope in (None, connection["scope"])
        ]
    return [Teamlore(url, token) for token in dict.fromkeys(tokens)], scope


def _connections(pattern: str) -> list[dict]:
    return [read_json(file) for file in sorted(config_folder().glob(f"connections/{pattern}"))]
