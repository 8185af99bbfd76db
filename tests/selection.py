"""A pytest plugin: which tests a run takes, and in how many processes.

A test marked `slow` runs with `--all` or `-m`, and whenever its file is named.
"""

import os

import pytest

# Each worker may hold the models and two servers, about 2 GB in all.
MOST_WORKERS = 4
FEWEST_FILES_FOR_WORKERS = 6


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests marked slow")


def named_paths(config):
    here = config.invocation_params.dir
    return {(here / argument.partition("::")[0]).resolve() for argument in config.args}


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """No workers for one folder or a few files: starting them would take longer than it saves."""
    paths = named_paths(config)
    if config.rootpath / "tests" not in paths and len(paths) < FEWEST_FILES_FOR_WORKERS:
        return 0
    return min(os.cpu_count() or 1, MOST_WORKERS)


def pytest_collection_modifyitems(config, items):
    if config.option.all or config.option.markexpr:
        return
    named = named_paths(config)
    slow = {item for item in items if item.get_closest_marker("slow") and item.path not in named}
    config.hook.pytest_deselected(items=list(slow))
    items[:] = [item for item in items if item not in slow]
