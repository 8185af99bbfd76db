"""Turns a data folder into the environment variables that the settings read."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

from teamlore.embedded import locks, postgres, valkey
from teamlore.embedded.errors import OperatorError
from teamlore.embedded.folder import DataFolder

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8000
SCHEMES = {
    "DATABASE_URL": ("postgresql://", "postgres://"),
    "REDIS_URL": ("redis://", "rediss://", "unix://"),
}


def load(data_dir: str | Path | None = None) -> DataFolder:
    """Fill in whichever variables are unset, to match the folder's server. Nothing is started."""
    folder = DataFolder.locate(data_dir)
    folder.create()
    for name, value in _settings_of_server(folder).items():
        if not os.environ.get(name):
            os.environ[name] = value
    fill_defaults(folder)
    return folder


def fill_defaults(folder: DataFolder) -> None:
    os.environ["TEAMLORE_DATA_DIR"] = str(folder.path)
    # Another project's DJANGO_SETTINGS_MODULE is often left in a developer's shell.
    os.environ["DJANGO_SETTINGS_MODULE"] = "teamlore.settings"
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    defaults = {
        "DATABASE_URL": lambda: postgres.url(folder),
        "REDIS_URL": lambda: valkey.url(folder),
        "TEAMLORE_SECRET_KEY": folder.secret_key,
        "TEAMLORE_LISTEN_URL": lambda: f"http://{DEFAULT_HOST}:{DEFAULT_PORT}",
    }
    for name, value in defaults.items():
        if not os.environ.get(name):
            os.environ[name] = value()
    for name, schemes in SCHEMES.items():
        # The value is not quoted back, since it may hold a password.
        if not os.environ[name].startswith(schemes):
            raise OperatorError(f"{name} must start with {' or '.join(schemes)}, or be unset.")


def _settings_of_server(folder: DataFolder) -> dict[str, str]:
    state = folder.read_state()
    noted = {
        "TEAMLORE_LISTEN_URL": state.get("url"),
        "TEAMLORE_PUBLIC_URL": state.get("public_url"),
    }
    settings = {}
    if "pid" in state and locks.is_held(folder.serve_lock):
        # Read from the running process, so that no password has to be written down.
        with suppress(psutil.Error):
            settings = psutil.Process(state["pid"]).environ()
    return {
        name: value
        for name, value in (settings | noted).items()
        if value and (name.startswith("TEAMLORE_") or name in ("DATABASE_URL", "REDIS_URL"))
    }
