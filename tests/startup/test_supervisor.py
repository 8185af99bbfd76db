import os
import signal
import subprocess
import sys

import psutil
import pytest

from teamlore.embedded.errors import OperatorError
from teamlore.embedded.supervisor import Program, Stage, Supervisor
from teamlore.embedded.watchdog import is_alive
from tests.server import CHECKOUT, eventually

SLEEPER = Program(name="sleeper", command=["sleep", "600"])
STUBBORN_LAUNCHER = """
import time
from teamlore.embedded.supervisor import Program, Supervisor
script = "trap '' TERM; sleep 600 & echo started; wait"
Supervisor().start(Program(name="stubborn", command=["sh", "-c", script]))
time.sleep(600)
"""


def test_killing_the_launchers_whole_group_stops_a_child_that_ignores_sigterm_and_its_children():
    with subprocess.Popen(
        [sys.executable, "-c", STUBBORN_LAUNCHER],
        cwd=CHECKOUT,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as launcher:
        assert launcher.stderr.readline() == b"started\n"
        family = psutil.Process(launcher.pid).children(recursive=True)
        os.killpg(launcher.pid, signal.SIGKILL)
    assert len(family) == 3
    eventually(lambda: not any(map(is_alive, family)), seconds=30)


def test_the_application_stops_before_its_storage(tmp_path):
    log = tmp_path / "order"
    with Supervisor() as supervisor:
        for name, stage, delay in (("storage", Stage.STORAGE, 0), ("web", Stage.APPLICATION, 0.3)):
            script = f"trap 'sleep {delay}; echo {name}; exit' TERM; echo up; "
            script += "while :; do sleep 0.05; done"
            supervisor.start(Program(name=name, command=["sh", "-c", script], log=log, stage=stage))
        eventually(lambda: log.read_text().count("up") == 2)
    assert log.read_text().split() == ["up", "up", "web", "storage"]


def test_a_killed_watchdog_is_replaced_and_knows_the_children():
    with Supervisor() as supervisor:
        supervisor.start(SLEEPER)
        first = supervisor.process_ids()
        sleeper = psutil.Process(first["sleeper"])
        os.kill(first["watchdog"], signal.SIGKILL)
        eventually(
            lambda: not list(supervisor.restart_dead()) and supervisor.process_ids() != first
        )
    assert not is_alive(sleeper)


def test_a_child_that_keeps_dying_is_restarted_ever_more_slowly():
    pauses = []
    with Supervisor() as supervisor:
        supervisor.start(Program(name="broken", command=["sh", "-c", "exit 3"]))
        for _ in range(3):
            deaths = eventually(lambda: list(supervisor.restart_dead()))
            assert deaths == ["broken exited with status 3: starting it again."]
            pauses.append(supervisor.children["broken"].pause)
    assert pauses == [0.25, 0.5, 1.0]


def test_a_child_that_cannot_start_is_explained_by_its_log(tmp_path):
    script = "echo 'FATAL: no space left'; echo 'shutting down'; exit 1"
    with Supervisor() as supervisor:
        supervisor.start(Program(name="store", command=["sh", "-c", script], log=tmp_path / "log"))
        with pytest.raises(OperatorError, match="store did not start: FATAL: no space left"):
            supervisor.wait_until("store", lambda: False)
