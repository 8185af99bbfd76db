"""Direct connections to Postgres and Valkey, for work that must report why one fails."""

from typing import Any

import psycopg
import redis
from django.conf import settings
from django.db import connection, connections

CONNECT_SECONDS = 5
LIBPQ_KEYWORDS = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}


def parameters() -> dict[str, Any]:
    """The connection's settings, under libpq's parameter names."""
    given = connection.get_connection_params()
    known = {name: value for name, value in given.items() if name in LIBPQ_KEYWORDS}
    # Session settings meant for requests, such as a statement timeout, would cut a backup short.
    known.pop("options", None)
    return {"connect_timeout": CONNECT_SECONDS, **known}


def direct() -> psycopg.Connection[Any]:
    return psycopg.connect(autocommit=True, **parameters())


def valkey() -> redis.Redis:
    return redis.Redis.from_url(
        settings.REDIS_URL, socket_timeout=CONNECT_SECONDS, socket_connect_timeout=CONNECT_SECONDS
    )


def close_all() -> None:
    connections.close_all()
    connection.close_pool()  # type: ignore[attr-defined]
