"""Commands that back up, restore, upgrade and check an installation."""

from pathlib import Path
from typing import Annotated

import typer

from teamlore.cli.shared import DataDir, database, operator_errors, require_data, start_django
from teamlore.embedded import environment, locks, services
from teamlore.embedded.errors import OperatorError
from teamlore.embedded.folder import DataFolder


def backup(
    file: Annotated[Path, typer.Argument(help="Where to write the backup.")],
    data_dir: DataDir = None,
) -> None:
    """Write everything to one file. The server may keep running."""
    require_data(DataFolder.locate(data_dir))
    with database(data_dir):
        from teamlore.operations import backups

        backups.write(file)
    megabytes = file.stat().st_size / 1e6
    print(f"Backed up to {file} ({megabytes:.1f} MB). It holds secrets, so keep it safe.")


def restore(
    file: Annotated[Path, typer.Argument(help="A file made by `teamlore backup`.")],
    data_dir: DataDir = None,
) -> None:
    """Load a backup into an empty data folder."""
    from teamlore.operations import archive

    contents = archive.verify(file)
    folder = DataFolder.locate(data_dir)
    if locks.is_held(folder.serve_lock):
        raise OperatorError(f"{folder.path} is being served: restore into an empty data folder.")
    with database(data_dir) as (folder, _):
        from teamlore.operations import backups

        backups.restore(file, contents, folder)
    print(f"Restored the backup of {contents.created_at} into {folder.path}.")


def migrate(
    data_dir: DataDir = None,
    backup: Annotated[bool, typer.Option(help="Back up first if anything will change.")] = True,
) -> None:
    """Bring the database up to this version. `serve` does this by itself."""
    with database(data_dir) as (folder, _):
        from teamlore.operations import schema

        schema.upgrade(folder, back_up=backup)
    print("The database is up to date.")


def doctor(data_dir: DataDir = None) -> None:
    """Check every part of a running installation. Exits with 1 if one has failed."""
    require_data(DataFolder.locate(data_dir))
    folder = environment.load(data_dir)
    if services.embeds_postgres(folder) and not locks.is_held(folder.serve_lock):
        print(f"FAIL  server    not running on {folder.path}: start it with `teamlore serve`")
        raise typer.Exit(1)
    start_django()
    from teamlore.operations import connection, health_checks

    failed = False
    with operator_errors():
        for result in health_checks.run_checks(folder):
            print(f"{result.status:<5} {result.part:<9} {result.detail}", flush=True)
            failed |= result.status is health_checks.Status.FAIL
    connection.close_all()
    raise typer.Exit(int(failed))
