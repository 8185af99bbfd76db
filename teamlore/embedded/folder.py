"""The data folder: everything that one installation keeps."""

import hashlib
import json
import os
import re
import secrets
import socket
import stat
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from teamlore.embedded.errors import OperatorError

# A socket's path ends at 103 bytes on macOS, and the folder's part goes into URLs unquoted.
SOCKET_SAFE_PATH = re.compile(r"[A-Za-z0-9_./-]{1,75}")


def default_path() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support" / "teamlore"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "teamlore"


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.postgres = path / "postgres"
        self.valkey = path / "valkey"
        self.logs = path / "logs"
        self.backups = path / "backups"
        self.secret_key_file = path / "secret-key"
        # Held by `serve` alone, for as long as it runs.
        self.serve_lock = path / "serve.lock"
        # Held by whichever command runs Postgres and Valkey, until they have stopped.
        self.services_lock = path / "services.lock"

    @classmethod
    def locate(cls, given: str | Path | None = None) -> Self:
        chosen = given or os.environ.get("TEAMLORE_DATA_DIR") or default_path()
        return cls(Path(chosen).expanduser().resolve())

    def create(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.logs.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise OperatorError(
                f"Cannot use {self.path} as the data folder: {error.strerror}."
            ) from error
        if self.logs.stat().st_uid != os.geteuid():
            raise OperatorError(
                f"The data folder {self.path} belongs to another user: run this as that user."
            )

    def secret_key(self) -> str:
        if not self.secret_key_file.exists():
            with tempfile.NamedTemporaryFile("w", dir=self.path) as draft:
                draft.write(secrets.token_urlsafe(50))
                draft.flush()
                os.fsync(draft.fileno())
                # A hard link never overwrites, so two concurrent first starts agree on one key.
                with suppress(FileExistsError):
                    os.link(draft.name, self.secret_key_file)
        return self.secret_key_file.read_text().strip()

    def replace_secret_key(self, key: str) -> None:
        draft = self.path / "secret-key.new"
        draft.touch(mode=0o600)
        with draft.open("w") as file:
            file.write(key)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.secret_key_file)

    def read_state(self) -> dict[str, Any]:
        """What the latest `serve` recorded about itself: its address and its processes."""
        try:
            return json.loads((self.path / "serve.json").read_text())
        except (FileNotFoundError, ValueError):
            return {}

    def write_state(self, state: dict[str, Any]) -> None:
        draft = self.path / "serve.json.new"
        draft.write_text(json.dumps(state, indent=2))
        draft.replace(self.path / "serve.json")

    def is_listening(self, socket_file: Path) -> bool:
        """Whether something listens on a socket inside the folder."""
        address = self.short_path() / socket_file.relative_to(self.path)
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(address)) == 0

    def short_path(self) -> Path:
        """The folder under a name that fits in a socket's address: its own, or a link to it."""
        if SOCKET_SAFE_PATH.fullmatch(str(self.path)):
            return self.path
        link = _links_folder() / hashlib.sha256(os.fsencode(self.path)).hexdigest()[:16]
        with suppress(FileExistsError):
            link.symlink_to(self.path)
        return link


def _links_folder() -> Path:
    # Not TMPDIR, which may be long itself, and differs between a service and a shell.
    folder = Path(f"/tmp/teamlore-{os.geteuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise OperatorError(
            f"{folder} is not private to this user: remove it, or use a shorter data folder path."
        )
    return folder
