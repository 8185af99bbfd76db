"""A second installation that is given the first one's Postgres and Valkey."""

import json
import socket
import subprocess

import httpx
import pytest
import redis

from teamlore.operations import heartbeats
from tests.faults.listener import Listener
from tests.faults.writers import Writers, assert_each_exists_once
from tests.server import METRICS_TOKEN, TEAMLORE, Server, clean_environment, eventually

pytestmark = pytest.mark.slow
PUBLIC_URL = "https://lore.example.com"


@pytest.fixture(scope="module")
def second(server):
    shared = {
        "DATABASE_URL": server.database_url,
        "REDIS_URL": server.redis_url,
        "TEAMLORE_SECRET_KEY": server.folder.secret_key(),
        "TEAMLORE_PUBLIC_URL": PUBLIC_URL,
        "TEAMLORE_METRICS_TOKEN": METRICS_TOKEN,
    }
    with Server("--web-processes", "2", environment=shared) as running:
        yield running


def test_given_services_are_used_instead_of_embedded_ones(second):
    processes = second.folder.read_state()["processes"]
    assert set(processes) == {"web", "web-2", "worker", "watchdog"}
    assert not second.folder.postgres.exists()
    assert not second.folder.secret_key_file.exists()


def test_each_web_process_reports_the_requests_of_all(second):
    scraper = {"Authorization": f"Bearer {METRICS_TOKEN}"}
    # With no connection kept, so that both processes are asked.
    for _ in range(20):
        httpx.get(f"{second.url}/healthz", timeout=120, trust_env=False)
    total = 'teamlore_requests_total{method="GET",route="/healthz",status="200"} 20.0'

    def is_counted():
        reply = httpx.get(f"{second.url}/metrics", headers=scraper, timeout=120, trust_env=False)
        return total in reply.text

    # A request is counted just after its reply has gone out.
    eventually(is_counted)
    assert all(is_counted() for _ in range(5))


def test_several_web_processes_and_two_workers_act_as_one(server, second, organisation):
    valkey = redis.Redis.from_url(server.redis_url)
    eventually(lambda: heartbeats.count_alive(valkey, "worker") == 2)
    with Listener(organisation) as here, Listener(organisation, url=second.url) as there:
        with Writers(organisation, urls=[server.url, second.url]) as writers:
            writers.make_progress(40)
        here.assert_heard_each_once(writers.acknowledged)
        there.assert_heard_each_once(writers.acknowledged)
    assert writers.failures == []
    assert_each_exists_once(server, organisation, writers.acknowledged)


def test_migrate_and_web_run_by_themselves_as_in_a_container(second, organisation, tmp_path):
    environment = second.environment | {"TEAMLORE_DATA_DIR": str(tmp_path)}
    subprocess.run([*TEAMLORE, "migrate"], env=environment, check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    web = subprocess.Popen([*TEAMLORE, "web", "--port", str(port)], env=environment)
    try:
        with Listener(organisation) as elsewhere:
            with Writers(organisation, count=1, urls=[f"http://127.0.0.1:{port}"]) as writers:
                pass
            elsewhere.assert_heard_each_once(writers.acknowledged)
    finally:
        web.terminate()
        web.wait(60)
    assert set(writers.failures) <= {"ConnectError"}


def test_a_command_in_a_bare_shell_takes_the_running_servers_settings(second, organisation):
    issued = second.run(
        *("token", "--org", organisation.org, "--username", "ada", "--json"),
        environment=clean_environment(),
    )
    assert json.loads(issued.stdout)["login_url"].startswith(f"{PUBLIC_URL}/")


def test_behind_a_tls_proxy_links_cookies_and_hosts_follow_the_public_url(second):
    team = second.organisation()
    forwarded = {"Host": "lore.example.com", "X-Forwarded-Proto": "https"}
    with httpx.Client(
        base_url=second.url, headers=forwarded, timeout=120, trust_env=False
    ) as proxy:
        signed_in = proxy.get(team.login_url.removeprefix(PUBLIC_URL))
        body = {"scope": "org", "text": "The office closes at six."}
        memory = proxy.post("/api/v1/memories", json=body, headers=team.headers).json()
        stranger = proxy.get("/api/v1/me", headers=team.headers | {"Host": "other.example"})
    assert signed_in.status_code == 302
    assert all("Secure" in cookie for cookie in signed_in.headers.get_list("set-cookie"))
    assert "sessionid=" in signed_in.headers["set-cookie"]
    assert signed_in.headers["strict-transport-security"].startswith("max-age=")
    assert memory["url"].startswith(f"{PUBLIC_URL}/")
    assert stranger.status_code == 400
    assert PUBLIC_URL in second.output


def test_djangos_deployment_checks_find_nothing(second):
    checked = second.manage("check", "--deploy", "--fail-level", "WARNING")
    assert checked.returncode == 0, checked.stderr


def test_once_stopped_a_command_without_database_url_does_not_start_an_empty_database(second):
    second.stop()
    refused = second.run(
        *("setup", "--org", "lost", "--username", "ada", "--email", "ada@lost.example"),
        environment=clean_environment(),
    )
    assert refused.returncode == 1
    assert "was last served with DATABASE_URL" in refused.stderr
    assert not second.folder.postgres.exists()
