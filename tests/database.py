"""Looks at the database as somebody with a dump of it would."""

from django.db import connection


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
