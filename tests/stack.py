"""A pytest plugin that gives each run its own Postgres and Valkey, unless the environment has them.

It is loaded with `-p`, because pytest-django reads the settings before any conftest.
"""

import os
import tempfile
from contextlib import ExitStack

import pytest

from teamlore.embedded import environment, services
from teamlore.embedded.errors import OperatorError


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
