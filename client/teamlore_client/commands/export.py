import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from teamlore_client import Teamlore
from teamlore_client.commands.options import JsonOption, ScopeOption, required_scope
from teamlore_client.commands.output import print_json, progress_bar, say
from teamlore_client.text import count


def command(
    file: Annotated[
        Path | None, typer.Argument(dir_okay=False, help="Default: standard output.")
    ] = None,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write all that you can see in a scope as JSON Lines, for `lore import` to load again."""
    with Teamlore() as lore:
        scope = required_scope(lore, scope)
        if file is None or str(file) == "-":
            sys.stdout.buffer.writelines(lore.export_lines(scope))
            return
        if file.exists() and not file.is_file():
            with file.open("wb") as pipe:
                pipe.writelines(lore.export_lines(scope))
            return
        lines = _save(lore, scope, file.resolve())
    if as_json:
        print_json({"scope": scope, "file": str(file), "lines": lines})
    else:
        say(f"Exported {scope} to {file}: {count(lines, 'line')}.")


def _save(lore: Teamlore, scope: str, file: Path) -> int:
    """Write through a temporary file, so that a failed export leaves the old file intact."""
    lines = 0
    with tempfile.TemporaryDirectory(dir=file.parent) as folder, progress_bar() as progress:
        progress.add_task("Exporting", total=None)
        temporary = Path(folder, file.name)
        temporary.touch(mode=0o600)
        with temporary.open("wb") as output:
            for piece in lore.export_lines(scope):
                output.write(piece)
                lines += piece.count(b"\n")
        temporary.replace(file)
    return lines
