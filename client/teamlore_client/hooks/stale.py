"""Starts a scan for stale memories, in a process of its own, when the default branch has moved."""

import socket
import sys
from contextlib import suppress
from pathlib import Path

from teamlore_client.errors import Conflict, Forbidden
from teamlore_client.hooks import detached
from teamlore_client.hooks.events import Event, Kind
from teamlore_client.hooks.hook import Hook, hook_for
from teamlore_client.private_files import write_json
from teamlore_client.repository import USUAL_DEFAULT_BRANCHES, Repository
from teamlore_client.transcripts import digest

_SECONDS_A_REQUEST = 120


def scan_if_moved(hook: Hook) -> None:
    repository = Repository(hook.event.project)
    if repository.git_folder and not _mark(hook, repository.git_folder).exists():
        detached.start(__name__, [hook.tool, str(repository.root)], hook.state / "scan.log")


def _mark(hook: Hook, git_folder: Path) -> Path:
    """Its name changes whenever the default branch may have moved. Git would take too long."""
    folders = [git_folder / "refs/heads", *sorted(git_folder.glob("refs/remotes/*"))]
    files = [git_folder / "packed-refs", git_folder / "reftable/tables.list"]
    for folder in folders:
        files += [folder / name for name in USUAL_DEFAULT_BRANCHES]
        with suppress(OSError):
            target = (folder / "HEAD").read_text("utf-8", "replace")
            files.append(git_folder / target.removeprefix("ref:").strip())
    times = [(str(file), file.stat().st_mtime_ns) for file in files if file.is_file()]
    return hook.state / "scanned" / digest(times)


def _main(tool: str, folder: Path) -> None:
    from teamlore_client import staleness

    hook = hook_for(tool, Event(Kind.SESSION_START, project=folder))
    if not hook or not (git_folder := Repository(folder).git_folder):
        return
    mark = _mark(hook, git_folder)
    socket.setdefaulttimeout(_SECONDS_A_REQUEST)
    # A contributor may not report, and another clone may just have. Neither is worth a retry.
    with suppress(Forbidden, Conflict):
        staleness.scan(hook.call, folder, hook.scope)
    write_json(mark, {})


if __name__ == "__main__":
    _main(sys.argv[1], Path(sys.argv[2]))
