"""An empty, migrated Postgres cluster, kept between runs and made again when it would differ."""

import hashlib
import shutil
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from filelock import FileLock

from teamlore.embedded import binaries, postgres
from teamlore.embedded.supervisor import Supervisor
from tests.server import CHECKOUT

CACHE = CHECKOUT / ".pytest_cache" / "postgres"


def copy_to(folder):
    """`folder` is the one that Django's settings name, and its Postgres has not started."""
    CACHE.mkdir(parents=True, exist_ok=True)
    template = CACHE / fingerprint()
    with FileLock(CACHE.with_suffix(".lock")):
        if template.exists():
            shutil.copytree(template, folder.postgres)
            return
        with Supervisor() as supervisor:
            postgres.start(folder, supervisor, durable=False)
            call_command("migrate", verbosity=0)
            connection.close()
            connection.close_pool()
        shutil.rmtree(CACHE)
        shutil.copytree(folder.postgres, CACHE / "unfinished").rename(template)


def fingerprint():
    """Of all that shapes the cluster. Django stores a row for each model and each permission."""
    files = [Path(postgres.__file__), Path(__file__), CHECKOUT / "constraints.txt"]
    for app in apps.get_app_configs():
        files += sorted(Path(app.path, "migrations").glob("*.py"))
    models = [model._meta for model in apps.get_models()]
    parts = [
        [(file.name, file.read_bytes()) for file in files],
        [(model.label, model.default_permissions, model.permissions) for model in models],
        sorted(path.name for path in (binaries.installation_path() / "conda-meta").glob("*.json")),
        [cache["LOCATION"] for cache in settings.CACHES.values()],
    ]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
