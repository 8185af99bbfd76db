"""Compares the migrations that a database has had with those that this version has."""

from collections.abc import Iterable
from typing import Any

import psycopg
from django.db.migrations.loader import MigrationLoader

from teamlore.embedded.errors import OperatorError
from teamlore.operations import version

Migration = tuple[str, str]


def applied(database: psycopg.Connection[Any]) -> set[Migration]:
    if database.execute("SELECT to_regclass('django_migrations')").fetchone() == (None,):
        return set()
    return set(database.execute("SELECT app, name FROM django_migrations"))


def pending(done: Iterable[Migration], *, holder: str = "The database") -> set[Migration]:
    """What is left to apply after `done`. Refuses migrations that only a later version has."""
    loader = MigrationLoader(None)
    done = set(done)
    known = set(loader.disk_migrations)
    for migration in loader.disk_migrations.values():
        known.update(migration.replaces)
    unknown = sorted(key for key in done - known if key[0] in loader.migrated_apps)
    if unknown:
        raise OperatorError(
            f"{holder} was written by a newer Teamlore than this one ({version()}), which lacks "
            f"its migration {'.'.join(unknown[-1])}: upgrade Teamlore. Nothing was changed."
        )
    return set(loader.graph.nodes) - done
