"""Small helpers for the index's own SQL."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import psycopg
from django.db import connection


def halfvec(vector: np.ndarray) -> str:
    """pgvector's text form. Five digits name a 16-bit float exactly."""
    return "[" + ",".join(map("{:.5g}".format, vector.astype(np.float16).tolist())) + "]"


def fetch(sql: str, values: Sequence[Any] | Mapping[str, Any]) -> list[tuple]:
    """Rows in the binary protocol: Django's own cursor would send packed arrays as hex."""
    connection.ensure_connection()
    raw: Any = psycopg.Cursor(connection.connection)
    raw.format = psycopg.pq.Format.BINARY
    wrap = connection.make_debug_cursor if connection.queries_logged else connection.make_cursor
    with wrap(raw) as cursor:
        cursor.execute(sql, values)
        return cursor.fetchall()
