"""Files that only their owner may read, kept outside any repository."""

import json
import os
from pathlib import Path

from teamlore_client.errors import NotConfigured


def config_folder() -> Path:
    """Holds tokens."""
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "teamlore"


def state_folder() -> Path:
    """Holds what hooks keep between runs."""
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "teamlore"


def make_folder(folder: Path) -> None:
    """Create a folder and its missing parents, each closed to other users."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def read_json(path: Path) -> dict:
    """The object in a file, or an empty one when there is no file."""
    try:
        value = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except ValueError as error:
        raise NotConfigured(f"{path} is damaged ({error}). Repair it or delete it.") from None
    if not isinstance(value, dict):
        raise NotConfigured(f"{path} should hold a JSON object. Repair it or delete it.")
    return value


def write_json(path: Path, value: dict) -> None:
    make_folder(path.parent)
    replace(path, json.dumps(value, indent=2).encode() + b"\n", mode=0o600)


def replace(path: Path, content: bytes, *, mode: int | None = None) -> None:
    """Replace a file atomically. By default it keeps its mode."""
    path.parent.mkdir(parents=True, exist_ok=True)
    exact = mode or (path.stat().st_mode & 0o777 if path.exists() else None)
    mode = exact or 0o666
    temporary = path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
        if exact:
            # The umask has taken bits away, such as the group's right to write.
            temporary.chmod(exact)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
