"""Finds the repository that a folder is in, and its settings. Worktrees share them."""

import os
from pathlib import Path

from teamlore_client.private_files import read_json

_OUTSIDE_GIT = ".teamlore.json"
# For a clone that was not told which branch is the default.
USUAL_DEFAULT_BRANCHES = ("main", "master", "trunk")


class Repository:
    """The git checkout around a folder or, outside git, the nearest folder that was connected."""

    def __init__(self, folder: Path) -> None:
        folder = folder.resolve()
        self.root = folder
        self.git_folder: Path | None = None
        for candidate in (folder, *folder.parents):
            self.git_folder = _common_git_folder(candidate)
            if self.git_folder or (candidate / _OUTSIDE_GIT).is_file():
                self.root = candidate
                break

    @property
    def settings_file(self) -> Path:
        """Kept in the git folder, where every worktree sees it and no commit can change it."""
        return self.git_folder / "teamlore.json" if self.git_folder else self.root / _OUTSIDE_GIT

    def settings(self) -> dict:
        """`{id, url, scope}` once connected. The id names this repository's tokens."""
        settings = read_json(self.settings_file)
        if not self.git_folder:
            # This file may have come with a download, so it does not choose whose token is used.
            settings.pop("config_folder", None)
        return settings


def _common_git_folder(folder: Path) -> Path | None:
    git = folder / ".git"
    if git.is_file():
        git = folder / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
    if not git.is_dir():
        return None
    if (git / "commondir").is_file():
        git = git / os.fsdecode((git / "commondir").read_bytes()).strip()
    return git.resolve()


def scopes_in_effect(scope: str, identity: dict) -> list[str]:
    """Return the scope, plus `org` and the caller's personal scopes where they are readable."""
    readable = {row["scope"] for row in identity["scopes"]}
    nearby = ("org", identity["principal"], identity.get("acting_for") or "")
    return [scope, *(other for other in nearby if other in readable and other != scope)]
