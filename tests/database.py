"""Looks at the database as somebody with a dump of it would."""

from contextlib import contextmanager

from django.db import connection

from teamlore.operations.connection import direct


def stored_anywhere(text):
    """The tables in which any row holds `text`, in any case."""
    found = []
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            query = f"SELECT 1 FROM {table} AS stored WHERE strpos(lower(stored::text), %s) > 0"
            cursor.execute(query, [text.lower()])
            if cursor.fetchone():
                found.append(table)
    return found


@contextmanager
def locked(scope):
    """Holds the scope's lock from another connection, as a long erasure does."""
    with direct() as other:
        key = int.from_bytes(scope.id.bytes[:8], signed=True)
        other.execute("SELECT pg_advisory_lock(%s)", [key])
        yield other
        # A closed connection loses its locks only a moment later.
        other.execute("SELECT pg_advisory_unlock_all()")
