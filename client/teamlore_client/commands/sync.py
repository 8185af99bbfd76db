import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from teamlore_client import RateLimited, Teamlore, Unavailable
from teamlore_client.commands.options import JsonOption, ScopeOption, required_scope
from teamlore_client.commands.output import Exit, print_json, progress_bar, say, warn
from teamlore_client.sync.restores import AfterRestore
from teamlore_client.sync.run import sync
from teamlore_client.sync.sending import Report
from teamlore_client.sync.watching import Changes
from teamlore_client.text import count

_POLL_SECONDS = 1.0


def command(
    folder: Annotated[Path, typer.Argument(file_okay=False, help="Created if need be.")],
    scope: ScopeOption = None,
    watch: Annotated[bool, typer.Option("--watch", help="Keep syncing until Ctrl-C.")] = False,
    merge: Annotated[
        bool, typer.Option("--merge", help="Copy another project's folder into this project.")
    ] = False,
    after_restore: Annotated[
        AfterRestore | None,
        typer.Option(help="Keep or discard what the server lost when it was restored."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Sync a project with a folder of Markdown files. Deleting a file deletes no memory."""
    # A date in a shared file means the same on every machine.
    with Teamlore(time_zone="UTC") as lore:
        scope = required_scope(lore, scope)
        changes = Changes(lore, folder, scope) if watch else None
        with progress_bar() as progress:
            progress.add_task("Syncing", total=None)
            report = sync(lore, folder, scope=scope, merge=merge, after_restore=after_restore)
        _show(report, as_json=as_json)
        if changes:
            with suppress(KeyboardInterrupt):
                _keep_syncing(lore, folder, scope, changes, report, as_json=as_json)
        elif report.problems:
            raise typer.Exit(Exit.FAILED)


def _keep_syncing(
    lore: Teamlore, folder: Path, scope: str, changes: Changes, last: Report, *, as_json: bool
) -> None:
    is_down = False
    while True:
        time.sleep(_POLL_SECONDS)
        try:
            if changes.is_due():
                report = sync(lore, folder, scope=scope)
                changes.synced()
                if report.written or report.removed or report.problems != last.problems:
                    _show(report, as_json=as_json)
                last = report
            is_down = False
        except (Unavailable, RateLimited, FileNotFoundError) as error:
            if not is_down:
                warn(f"{error} Trying again until it works.")
            is_down = True


def _show(report: Report, *, as_json: bool) -> None:
    for problem in report.problems:
        say(f"{problem.rstrip('.')}. The file was left as it is.", "red", stderr=True)
    for notice in report.notices:
        warn(notice)
    if as_json:
        print_json(asdict(report))
        return
    for conflict in report.conflicts:
        say(conflict, "yellow")
    say(
        f"{count(report.memories, 'memory', 'memories')}. Sent: {report.created} new, "
        f"{report.updated} edited, {report.archived} archived. "
        f"Files: {report.written} written, {report.removed} removed."
    )
