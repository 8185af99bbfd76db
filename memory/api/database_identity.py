"""Names the database, so that a client can tell when it may have gone back in time."""

import hashlib
from contextlib import suppress

from django.db import NotSupportedError, ProgrammingError, connection, transaction

# A restored dump has new tables, or a new cluster. Recovery to a point in time has a new timeline.
TABLE = "SELECT 'memory_memory'::regclass::oid"
CLUSTER = "SELECT system_identifier, timeline_id FROM pg_control_system(), pg_control_checkpoint()"


def database_identity() -> str:
    with connection.cursor() as cursor:
        cursor.execute(TABLE)
        parts = cursor.fetchall()
        # Some hosted services withhold these functions.
        with suppress(ProgrammingError, NotSupportedError), transaction.atomic():
            cursor.execute(CLUSTER)
            parts += cursor.fetchall()
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
