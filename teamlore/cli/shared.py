"""What several commands have in common."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from teamlore.embedded import environment, launcher, services
from teamlore.embedded.errors import OperatorError
from teamlore.embedded.folder import DataFolder

DataDir = Annotated[
    Path | None,
    typer.Option(
        help="The data folder. Default: TEAMLORE_DATA_DIR, else one in your home folder.",
        show_default=False,
    ),
]


@contextmanager
def setting_errors() -> Iterator[None]:
    from django.core.exceptions import ImproperlyConfigured

    try:
        yield
    except (ImproperlyConfigured, ValueError) as error:
        raise OperatorError(f"A setting is wrong: {error}") from error


def start_django() -> None:
    import django

    with setting_errors():
        django.setup()


def require_data(folder: DataFolder) -> None:
    """Keep a mistyped --data-dir from becoming a new, empty installation."""
    if not (folder.postgres.exists() or folder.read_state() or os.environ.get("DATABASE_URL")):
        raise OperatorError(f"There is no Teamlore data in {folder.path}: check --data-dir.")


@contextmanager
def operator_errors() -> Iterator[None]:
    """Turn application and database errors into one-line OperatorErrors."""
    import psycopg
    from django import db

    from lorecore.errors import Problem

    try:
        yield
    except Problem as error:
        raise OperatorError(str(error)) from error
    except (db.Error, psycopg.Error) as error:
        # Django wraps a refusal to create its first table in a sentence of several lines.
        original = error.__context__ if isinstance(error.__context__, db.Error) else error
        cause = str(original).strip().partition("\n")[0]
        raise OperatorError(f"Cannot use the database: {cause}") from error


@contextmanager
def database(data_dir: Path | None) -> Iterator[tuple[DataFolder, bool]]:
    """Django, with its services running. Yields the folder, and whether it is being served."""
    launcher.exit_on_signals(130)
    folder = environment.load(data_dir)
    with services.available(folder) as served:
        start_django()
        from teamlore.operations import connection

        try:
            with operator_errors():
                yield folder, served
        finally:
            connection.close_all()
