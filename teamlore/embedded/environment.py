"""Turns a data folder into the environment variables that the settings read."""

import os
from pathlib import Path

from teamlore.embedded import postgres, valkey
from teamlore.embedded.folder import DataFolder

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8000


def load(data_dir: str | Path | None = None) -> DataFolder:
    """Fill in whichever variables are unset. Nothing is started."""
    folder = DataFolder.locate(data_dir)
    folder.create()
    os.environ["TEAMLORE_DATA_DIR"] = str(folder.path)
    defaults = {
        "DJANGO_SETTINGS_MODULE": lambda: "teamlore.settings",
        "DATABASE_URL": lambda: postgres.url(folder),
        "REDIS_URL": lambda: valkey.url(folder),
        "TEAMLORE_SECRET_KEY": folder.secret_key,
        "TEAMLORE_LISTEN_URL": lambda: folder.read_state().get(
            "url", f"http://{DEFAULT_HOST}:{DEFAULT_PORT}"
        ),
    }
    for name, value in defaults.items():
        if not os.environ.get(name):
            os.environ[name] = value()
    return folder
