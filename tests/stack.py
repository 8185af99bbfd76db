"""A pytest plugin: real Postgres and Valkey for each run, and a real server for those who ask.

It is loaded with `-p`, because pytest-django reads the settings before any conftest.
"""

import os
import tempfile
from contextlib import ExitStack

import pytest

from teamlore.embedded import environment, services
from teamlore.embedded.errors import OperatorError
from tests.language_model import language_model  # noqa: F401 (a fixture for every test)
from tests.server import METRICS_TOKEN, Server


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config):
    # As the outermost wrapper this runs before output is captured, so a download shows progress.
    stack = ExitStack()
    early_config.add_cleanup(stack.close)
    os.environ.pop("TEAMLORE_PUBLIC_URL", None)
    folder = environment.load(tempfile.mkdtemp(prefix="teamlore-test-"))
    try:
        stack.enter_context(services.running(folder, throwaway=True))
    except OperatorError as error:
        raise pytest.UsageError(str(error)) from error
    return (yield)


@pytest.fixture(scope="session")
def server():
    """One `teamlore serve` for the whole run, with a database of its own. Do not break it."""
    with Server(environment={"TEAMLORE_METRICS_TOKEN": METRICS_TOKEN}) as running:
        yield running


@pytest.fixture
def organisation(server):
    """A new organisation on `server`: `.url`, `.token`, `.login_url`, `.http`, `.settle()`."""
    created = server.organisation()
    with created.http:
        yield created
