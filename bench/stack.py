"""Django in this process, on a throw-away Postgres and Valkey, with no language model."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.core.management import call_command

from memory.inference import download_models
from teamlore.embedded import environment, services


@contextmanager
def in_process() -> Iterator[None]:
    """Import whatever needs Django inside the block."""
    for name in ("DATABASE_URL", "REDIS_URL", "TEAMLORE_LLM_URL", "TEAMLORE_LLM_MODEL"):
        os.environ.pop(name, None)
    folder = environment.load(tempfile.mkdtemp(prefix="teamlore-bench-"))
    with services.running(folder, throwaway=True):
        django.setup()

        call_command("migrate", verbosity=0)
        download_models()
        yield
