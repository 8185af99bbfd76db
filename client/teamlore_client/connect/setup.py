"""The local side of a connection: the tool's settings, the repository's, and the saved token."""

import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from teamlore_client import credentials
from teamlore_client.connect.edits import Edit, block_edit
from teamlore_client.connect.project import repository_name
from teamlore_client.connect.tool_settings import PERSONAL_SETTINGS, edits_for
from teamlore_client.connect.tools import Tool
from teamlore_client.hooks.hook import state_of
from teamlore_client.private_files import config_folder, read_json, write_json
from teamlore_client.repository import Repository


def install(tool: Tool, repository: Repository, connection: dict) -> None:
    """Save a connection and set the tool up in this worktree."""
    id = credentials.repository_id(repository.settings()) or secrets.token_hex(8)
    settings = {"id": id, "url": connection["url"], "scope": connection["scope"]}
    noted = repository.settings().get("config_folder")
    if folder := str(config_folder()) if os.environ.get("XDG_CONFIG_HOME") else noted:
        settings["config_folder"] = folder
    if repository.git_folder:
        connection = connection | {"repository": repository_name(repository)}
    roots = {*credentials.connection(tool, settings).get("roots", []), str(repository.root)}
    write_json(credentials.connection_file(tool, settings), connection | {"roots": sorted(roots)})
    write_json(repository.settings_file, settings)
    for edit in [*_ignore_rule(tool, repository), *edits_for(tool, repository.root)]:
        edit.apply()


def uninstall(tool: Tool, repository: Repository, connection: dict) -> list[Path]:
    """Take the tool's entries out of every worktree, and forget its token and unsent messages."""
    # A recorded worktree may since have been deleted, or may hold another repository.
    noted = [Repository(Path(root)) for root in connection.get("roots", []) if Path(root).is_dir()]
    roots = {r.root for r in [repository, *noted] if r.settings_file == repository.settings_file}
    edits = [(root, edit) for root in sorted(roots) for edit in edits_for(tool, root)]
    for _, edit in edits:
        edit.preview(undo=True)
    changed = []
    for root, edit in edits:
        if edit.apply(undo=True):
            changed.append(edit.path)
            _remove_empty_folders(edit.path.parent, inside=root)
    for edit in _ignore_rule(tool, repository):
        edit.apply(undo=True)
    if connection:
        _forget(tool, repository, connection)
    return changed


def _forget(tool: Tool, repository: Repository, connection: dict) -> None:
    settings = repository.settings()
    credentials.connection_file(tool, settings).unlink()
    if not any(credentials.connection(other, settings) for other in Tool):
        repository.settings_file.unlink()
    # Another clone of the same project shares the hooks' folder.
    others = (read_json(file) for file in config_folder().glob("connections/*.json"))
    if state_of(connection) not in map(state_of, others):
        shutil.rmtree(state_of(connection), ignore_errors=True)


def _ignore_rule(tool: Tool, repository: Repository) -> list[Edit]:
    """Exclude Claude Code's personal settings from git. It does so only if it creates them."""
    if tool is not Tool.CLAUDE_CODE or not repository.git_folder:
        return []
    exclude = repository.git_folder / "info" / "exclude"
    return [block_edit(exclude, f"/{PERSONAL_SETTINGS}", comment="# {}")]


def _remove_empty_folders(folder: Path, *, inside: Path) -> None:
    with suppress(OSError):
        while folder != inside:
            folder.rmdir()
            folder = folder.parent
