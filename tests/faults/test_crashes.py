"""Processes are killed under running writers. No acknowledged write is lost or doubled."""

import os
import signal

import pytest
import redis

from teamlore.embedded.watchdog import is_alive
from teamlore.operations import heartbeats
from tests.faults.listener import Listener
from tests.faults.writers import Writers, assert_each_exists_once
from tests.server import Server, eventually

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def victim():
    with Server() as server:
        yield server


def kill_and_await_successor(server, name):
    process = server.child(name)
    process.kill()
    eventually(lambda: server.folder.read_state()["processes"][name] != process.pid)
    assert f"{name} was ended by signal 9: starting it again." in server.output


@pytest.mark.parametrize(
    ("name", "allowed_statuses"), [("web", set()), ("worker", set()), ("postgres", {503})]
)
def test_kill_9_loses_no_write_and_no_event(victim, name, allowed_statuses):
    team = victim.organisation()
    with Listener(team) as listener:
        with Writers(team) as writers:
            kill_and_await_successor(victim, name)
            writers.make_progress()
        listener.assert_heard_each_once(writers.acknowledged)
    assert {each for each in writers.failures if isinstance(each, int)} <= allowed_statuses
    assert_each_exists_once(victim, team, writers.acknowledged)


def test_without_valkey_all_goes_on_and_jobs_catch_up_when_it_is_back_empty(victim):
    team = victim.organisation()
    client = redis.Redis.from_url(victim.redis_url)
    client.set("from-before", 1)
    with Listener(team) as listener:
        with Writers(team) as writers:
            # A suspended launcher restarts nothing, so Valkey stays away.
            os.kill(victim.process.pid, signal.SIGSTOP)
            try:
                valkey = victim.child("valkey")
                valkey.kill()
                eventually(lambda: not is_alive(valkey))
                writers.make_progress()
                while_down = set(writers.acknowledged)
                eventually(lambda: while_down <= set(listener.created))
                found = team.http.post("/api/v1/recall", json={"query": "lighthouse keeper"})
                assert found.json()["results"]
                assert team.http.get("/readyz").status_code == 200
            finally:
                os.kill(victim.process.pid, signal.SIGCONT)
            eventually(lambda: victim.folder.read_state()["processes"]["valkey"] != valkey.pid)
        listener.assert_heard_each_once(writers.acknowledged)
    assert writers.failures == []
    assert_each_exists_once(victim, team, writers.acknowledged)
    assert client.get("from-before") is None


def test_doctor_notices_a_stuck_worker_and_its_beat(victim):
    healthy = victim.run("doctor")
    assert (healthy.returncode, healthy.stderr) == (0, ""), healthy.stdout
    worker, valkey = victim.child("worker"), redis.Redis.from_url(victim.redis_url)
    worker.suspend()
    try:
        eventually(lambda: not heartbeats.count_alive(valkey, "beat"))
        examined = victim.run("doctor")
    finally:
        worker.resume()
    assert examined.returncode == 1
    failed = [line.split()[1] for line in examined.stdout.splitlines() if line.startswith("FAIL")]
    assert failed == ["worker", "beat"]
    eventually(lambda: all(heartbeats.count_alive(valkey, role) for role in heartbeats.ROLES))
    assert victim.run("doctor").returncode == 0


def test_no_log_of_these_faults_holds_memory_text(victim):
    team = victim.organisation()
    with Writers(team):
        pass
    assert '"route": "/api/v1/memories"' in victim.logs
    assert "lighthouse" not in victim.logs + victim.output
