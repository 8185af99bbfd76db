"""Starts a module in a process that outlives the hook."""

import sys
from pathlib import Path

from teamlore_client.private_files import make_folder


def start(module: str, arguments: list[str], log_file: Path) -> None:
    import subprocess

    make_folder(log_file.parent)
    # The tool waits until the hook's pipes close, so the process must not inherit them.
    with log_file.open("wb") as log:
        subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=Path.home(),
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )
