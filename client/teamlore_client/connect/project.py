"""Derives a repository's default project name."""

import re
import subprocess
from pathlib import Path

from teamlore_client import remotes
from teamlore_client.repository import Repository
from teamlore_client.transcripts import digest


def slugify(name: str, limit: int) -> str:
    return "-".join(re.findall("[a-z0-9]+", name.lower()))[:limit].strip("-")


def default_scope(repository: Repository) -> str:
    """All clones and worktrees get the same scope; other repositories of that name do not."""
    if address := _origin(repository):
        name = address.rpartition("/")[2]
    else:
        folder = repository.git_folder or repository.root
        name = folder.parent.name if folder.name == ".git" else folder.name.removesuffix(".git")
        address = str(folder)
    return f"project:{slugify(name, 30) or 'project'}-{digest(address)[:6]}"


def repository_name(repository: Repository) -> str:
    """The same for all clones and worktrees. It gives away no folder of this machine."""
    address = _origin(repository) or str(repository.git_folder)
    return digest(address)[:16] if Path(address).is_absolute() else address


def _origin(repository: Repository) -> str:
    """Return the remote's host and path, which are the same for its SSH and HTTPS URLs."""
    if not repository.git_folder:
        return ""
    config = str(repository.git_folder / "config")
    command = ["git", "config", "--file", config, "--get", "remote.origin.url"]
    try:
        url = subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
    except FileNotFoundError:
        return ""
    if url.startswith("."):
        return str((repository.git_folder.parent / url).resolve())
    if remote := remotes.parse(url):
        url = f"{remote.host}/{remote.path}"
    return url.lower().rstrip("/").removesuffix(".git")
