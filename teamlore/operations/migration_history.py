"""Compares the migrations that a database has applied with this version's."""

from collections.abc import Iterable
from typing import Any

import psycopg
from django.db.migrations.loader import MigrationLoader

from lorecore.version import version
from teamlore.embedded.errors import OperatorError

Migration = tuple[str, str]
OWN_APP = "permissions"


def applied(database: psycopg.Connection[Any]) -> set[Migration]:
    if database.execute("SELECT to_regclass('django_migrations')").fetchone() == (None,):
        return set()
    return set(database.execute("SELECT app, name FROM django_migrations"))


def pending(done: Iterable[Migration], *, holder: str = "The database") -> set[Migration]:
    """The migrations still to apply. Refuses another project's database, or a newer one."""
    loader = MigrationLoader(None)
    done = set(done)
    apps = {app for app, _ in done}
    if OWN_APP not in apps and (others := apps - loader.migrated_apps):
        raise OperatorError(
            f"{holder} belongs to another Django project, with the app {min(others)}: "
            "unset DATABASE_URL, or name an empty database in it. Nothing was changed."
        )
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
