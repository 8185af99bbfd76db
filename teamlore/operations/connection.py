"""Direct connections to the configured database, for work that must not wait on the pool."""

from typing import Any

import psycopg
from django.db import connection, connections

CONNECT_SECONDS = 10
LIBPQ_KEYWORDS = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}


def parameters() -> dict[str, Any]:
    """The connection's settings, in libpq's words."""
    given = connection.get_connection_params()
    known = {name: value for name, value in given.items() if name in LIBPQ_KEYWORDS}
    # Session settings meant for requests, such as a statement timeout, would cut a backup short.
    known.pop("options", None)
    return {"connect_timeout": CONNECT_SECONDS, **known}


def direct() -> psycopg.Connection[Any]:
    return psycopg.connect(autocommit=True, **parameters())


def close_all() -> None:
    connections.close_all()
    connection.close_pool()  # type: ignore[attr-defined]
