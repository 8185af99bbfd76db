"""What git knows about a file or a folder."""

import re
import subprocess
from functools import cache
from pathlib import Path
from urllib.parse import quote

from teamlore_client import remotes
from teamlore_client.repository import Repository

_SECONDS = 60
# A host with no dot is an alias for SSH, and has no pages.
_WEB_ADDRESS = re.compile(r"[\w-]+(?:\.[\w-]+)+/[\w.~/-]+")


def git(folder: Path, *arguments: str) -> str | None:
    """What the command prints. None if it fails, or if git is not installed."""
    try:
        result = subprocess.run(
            ["git", "-C", str(folder), *arguments], capture_output=True, timeout=_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if result.returncode else result.stdout.decode("utf-8", "replace")


def path_in_repository(path: Path) -> str | None:
    repository = Repository(path.absolute().parent)
    if not repository.git_folder:
        return None
    return (path.absolute().parent.resolve() / path.name).relative_to(repository.root).as_posix()


def first_committed(path: Path) -> str | None:
    """When the file was first written, under any name. None if the history does not go so far."""
    folder = path.absolute().parent
    if not Repository(folder).git_folder:
        return None
    # A copy, as of a template, is a new file.
    options = ("--follow", "--diff-filter=AC", "--no-patch", "--no-show-signature")
    log = git(folder, "log", *options, "--format=%aI %P", "--", f":(literal){path.name}")
    if not log:
        return None
    written, *parents = log.split("\n")[0].split()
    # A shallow clone's oldest commit seems to add every file.
    is_cut_off = not parents and git(folder, "rev-parse", "--is-shallow-repository") == "true\n"
    return None if is_cut_off else written


def file_link(path: Path) -> str | None:
    """A tracked file's page on the default branch, where `origin` is on the web."""
    inside, root = path_in_repository(path), Repository(path.absolute().parent).root
    if not inside or not (home := _home_page(root)) or inside not in _tracked(root):
        return None
    view = "src" if re.match(r"https://(?:bitbucket\.org|codeberg\.org)/", home) else "blob"
    return f"{home}/{view}/HEAD/{quote(inside)}"


@cache
def _home_page(root: Path) -> str | None:
    remote = remotes.parse((git(root, "config", "--get", "remote.origin.url") or "").strip())
    if not remote or not _WEB_ADDRESS.fullmatch(f"{remote.host}/{remote.path}"):
        return None
    return f"{remote.site}/{remote.path.strip('/').removesuffix('.git')}"


@cache
def _tracked(root: Path) -> frozenset[str]:
    return frozenset((git(root, "ls-files", "-z") or "").split("\0"))
