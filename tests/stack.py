"""A pytest plugin: real Postgres and Valkey for each process, and a real server for those who ask.

It is loaded with `-p`, because pytest-django reads the settings before any conftest.
"""

import gc
import os
import tempfile

import pytest
from django.db import connection

from teamlore.embedded import binaries, environment, postgres, valkey
from teamlore.embedded.errors import OperatorError
from teamlore.embedded.folder import DataFolder
from teamlore.embedded.supervisor import Supervisor
from tests import template_database
from tests.language_model import language_model  # noqa: F401 (a fixture for every test)
from tests.server import METRICS_TOKEN, Server

STORAGE = pytest.StashKey[tuple[DataFolder, Supervisor]]()
# Webhooks may reach the tests' own endpoints.
STAND_INS = {"TEAMLORE_ALLOWED_NETWORKS": "127.0.0.1"}
# Servers start cheaply, and a slow machine does not make them refuse a test's requests.
SERVING = {
    "TEAMLORE_WEB_PROCESSES": "1",
    "TEAMLORE_QUEUE_SECONDS": "600",
    "TEAMLORE_WAIT_SECONDS": "600",
}


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config):
    # As the outermost wrapper this runs before output is captured, so a download shows progress.
    try:
        binaries.program("postgres")
    except OperatorError as error:
        raise pytest.UsageError(str(error)) from error
    # Tests empty their database, so they never use one that the shell or another process names.
    for name in ("DATABASE_URL", "REDIS_URL", "TEAMLORE_PUBLIC_URL"):
        os.environ.pop(name, None)
    os.environ.update(STAND_INS | SERVING)
    if "PYTEST_XDIST_WORKER" in os.environ:
        os.environ.update(TEAMLORE_MODEL_THREADS="1", OPENBLAS_NUM_THREADS="1")
    folder = environment.load(tempfile.mkdtemp(prefix="teamlore-test-"))
    supervisor = Supervisor(remove=[folder.short_path(), folder.path])
    early_config.add_cleanup(supervisor.stop)
    early_config.stash[STORAGE] = folder, supervisor
    return (yield)


def pytest_collection_finish():
    # What is imported by now stays, and the collector would walk it again and again.
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def running_valkey(pytestconfig):
    valkey.start(*pytestconfig.stash[STORAGE])


@pytest.fixture(scope="session")
def django_db_setup(pytestconfig, django_db_blocker):
    """Replaces pytest-django's: Postgres starts on a copy of a database that is migrated."""
    folder, supervisor = pytestconfig.stash[STORAGE]
    with django_db_blocker.unblock():
        template_database.copy_to(folder)
    postgres.start(folder, supervisor, durable=False)
    yield
    connection.close_pool()


@pytest.fixture(scope="session")
def server():
    """One `teamlore serve` for each test process, with a database of its own. Do not break it."""
    with Server(environment={"TEAMLORE_METRICS_TOKEN": METRICS_TOKEN, **STAND_INS}) as running:
        yield running


@pytest.fixture
def organisation(server):
    """A new organisation on `server`: `.url`, `.token`, `.login_url`, `.http`, `.settle()`."""
    created = server.organisation()
    with created.http:
        yield created
