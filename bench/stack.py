"""What the benchmarks run on: Django in this process, and the client in another."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.core.management import call_command

from memory.inference import download_models
from teamlore.embedded import environment, services
from tests.server import CHECKOUT, Organisation, clean_environment


@contextmanager
def in_process() -> Iterator[None]:
    """A throw-away Postgres and Valkey, and no language model. Import Django's users inside."""
    for name in ("DATABASE_URL", "REDIS_URL", "TEAMLORE_LLM_URL", "TEAMLORE_LLM_MODEL"):
        os.environ.pop(name, None)
    folder = environment.load(tempfile.mkdtemp(prefix="teamlore-bench-"))
    with services.running(folder, throwaway=True):
        django.setup()

        call_command("migrate", verbosity=0)
        download_models()
        yield


def client_environment(home: str, team: Organisation | None = None, **more: str) -> dict[str, str]:
    """For `lore` from this checkout, with its files in `home`, signed in as the team's admin."""
    folders = {"XDG_CONFIG_HOME": home, "XDG_STATE_HOME": home}
    login = {"TEAMLORE_URL": team.url, "TEAMLORE_TOKEN": team.token} if team else {}
    return clean_environment(PYTHONPATH=str(CHECKOUT / "client"), **folders, **login, **more)
