"""The embedded Postgres and Valkey, without the application."""

import os
import pwd
import stat
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import psycopg
import pytest
import redis

from teamlore.embedded import postgres, valkey
from teamlore.embedded.folder import DataFolder
from teamlore.embedded.watchdog import is_alive
from tests.server import CHECKOUT, clean_environment, eventually

HOLD_SERVICES = """
import sys
from teamlore.embedded import environment, services
with services.running(environment.load(sys.argv[1])):
    print("up", flush=True)
    sys.stdin.read()
"""


@contextmanager
def launched(folder):
    with subprocess.Popen(
        [sys.executable, "-c", HOLD_SERVICES, folder.path],
        cwd=CHECKOUT,
        env=clean_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as launcher:
        assert launcher.stdout.readline() == b"up\n"
        yield psutil.Process(launcher.pid)


def query(folder, statement):
    with psycopg.connect(postgres.url(folder)) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Closed to other users, too long for a socket, and awkward in a URL or a shell."""
    parent = tmp_path_factory.mktemp("closed")
    parent.chmod(0o700)
    awkward = DataFolder.locate(parent / "Ada's données, 100% $HOME?#" / ("long" * 30))
    with launched(awkward):
        query(awkward, "CREATE TABLE kept AS SELECT 'a note' AS note")
    yield awkward
    awkward.short_path().unlink()


def test_an_awkward_folder_works_unprivileged_with_no_port_and_nothing_opened_up(folder):
    with launched(folder) as launcher:
        assert query(folder, "SELECT note FROM kept") == [("a note",)]
        assert query(folder, "SHOW fsync") == [("on",)]
        assert redis.Redis.from_url(valkey.url(folder)).ping()
        services = [each for each in launcher.children() if "python" not in each.name()]
        assert sorted(each.name() for each in services) == ["postgres", "valkey-server"]
        for service in services:
            assert service.uids().effective != 0
            assert service.net_connections("inet") == []
    for closed in (folder.path.parents[1], folder.path, folder.postgres, folder.valkey):
        assert stat.S_IMODE(closed.stat().st_mode) == 0o700
    assert stat.S_IMODE(folder.secret_key_file.stat().st_mode) == 0o600


def test_services_that_outlived_launcher_and_watchdog_are_stopped_by_the_next_start(folder):
    with launched(folder) as launcher:
        [watchdog] = [each for each in launcher.children() if "python" in each.name()]
        orphans = [each for each in launcher.children() if each != watchdog]
        watchdog.kill()
        launcher.kill()
    assert all(map(is_alive, orphans))
    with launched(folder):
        assert not any(map(is_alive, orphans))
        assert query(folder, "SELECT note FROM kept") == [("a note",)]


def test_a_lock_file_from_before_a_power_cut_stops_nothing_and_nobody(folder):
    owner = {"user": folder.postgres.stat().st_uid} if os.geteuid() == 0 else {}
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, **owner) as bystander:
        (folder.postgres / "postmaster.pid").write_text(f"{bystander.pid}\n\n\n\n\n\n\nready\n")
        with launched(folder):
            assert query(folder, "SELECT note FROM kept") == [("a note",)]
        assert bystander.poll() is None


@pytest.mark.slow
def test_a_killed_test_run_leaves_no_process_and_no_folder(tmp_path):
    (tmp_path / "test_hang.py").write_text(
        "import os, time\n"
        "def test_hang(django_db_setup):\n"
        "    print(os.environ['TEAMLORE_DATA_DIR'], flush=True)\n"
        "    time.sleep(600)\n"
    )
    with subprocess.Popen(
        [sys.executable, "-m", "pytest", "-sq", "-p", "django", "-p", "tests.stack"],
        cwd=tmp_path,
        env=clean_environment(PYTHONPATH=str(CHECKOUT), PYTEST_DISABLE_PLUGIN_AUTOLOAD="1"),
        stdout=subprocess.PIPE,
        text=True,
    ) as run:
        data = Path(run.stdout.readline().strip())
        assert (data / "postgres" / "PG_VERSION").exists()
        family = psutil.Process(run.pid).children(recursive=True)
        run.kill()
    eventually(lambda: not any(map(is_alive, family)))
    assert not data.exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change a folder's owner")
def test_a_folder_copied_by_root_is_handed_back_to_the_service_user(folder):
    for path in [folder.postgres, *folder.postgres.rglob("*")]:
        os.chown(path, 0, 0)
    with launched(folder):
        assert query(folder, "SELECT note FROM kept") == [("a note",)]
    assert pwd.getpwuid(folder.postgres.stat().st_uid).pw_name in ("teamlore", "nobody")
