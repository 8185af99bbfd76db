"""How many web processes there are, and how they share the work."""

import asyncio
import os
import signal
import socket
import subprocess
from types import SimpleNamespace

import httpx
import psutil
import pytest
import uvicorn
from starlette.responses import PlainTextResponse

from lorecore import long_work, machine
from teamlore.embedded import application, forking
from teamlore.embedded.watchdog import is_alive
from teamlore.operations import rebalancing
from teamlore.operations import web as web_server
from tests.server import CHECKOUT, TEAMLORE, Server, eventually

GB = 1000**3


@pytest.mark.parametrize(
    ("membership", "files", "cores", "memory"),
    [
        ("0::/", {}, 16, 64 * GB),
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, 16, 64 * GB),
        ("0::/", {"cpu.max": "250000 100000", "memory.max": GB}, 3, GB),
        ("0::/", {"cpu.max": "6400000 100000"}, 16, 64 * GB),
        ("0::/a/b", {"a/cpu.max": "5000 100000", "a/b/cpu.max": "400000 100000"}, 1, 64 * GB),
        (
            "4:memory:/docker/1\n2:cpu,cpuacct:/docker/1",
            {
                "cpu,cpuacct/cpu.cfs_quota_us": 200000,
                "cpu,cpuacct/cpu.cfs_period_us": 100000,
                "memory/memory.limit_in_bytes": 2 * GB,
            },
            2,
            2 * GB,
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 16, 64 * GB),
    ],
)
def test_affinity_and_a_containers_limits_count(
    monkeypatch, tmp_path, membership, files, cores, memory
):
    for name, content in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=64 * GB))
    assert (machine.cores.__wrapped__(), machine.memory_bytes()) == (cores, memory)


@pytest.mark.parametrize(
    ("cores", "memory", "chosen", "expected"),
    [(2, 64 * GB, None, 2), (64, 64 * GB, None, 5), (64, 1.2 * GB, None, 2), (1, GB / 4, 7, 7)],
)
def test_the_default_fits_the_cores_the_memory_and_postgres(
    db, settings, monkeypatch, cores, memory, chosen, expected
):
    settings.TEAMLORE_WEB_PROCESSES = 0
    monkeypatch.setattr(machine, "cores", lambda: cores)
    monkeypatch.setattr(machine, "memory_bytes", lambda: memory)
    assert application.web_processes(chosen) == expected


def test_a_busy_process_now_and_then_asks_a_client_to_connect_again(monkeypatch):
    clock = SimpleNamespace(now=1.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(rebalancing, "time", clock)

    async def answer(scope, receive, send):
        await (asyncio.sleep(0) if scope["status"] else asyncio.Future())
        await send({"type": "http.response.start", "status": scope["status"], "headers": []})

    async def is_closed(status):
        sent = asyncio.Queue()
        scope = {"type": "http", "method": "POST", "path": "/", "status": status}
        await middleware(scope, None, sent.put)
        return (b"connection", b"close") in sent.get_nowait()["headers"]

    async def story():
        assert not await is_closed(200)
        unfinished = asyncio.create_task(is_closed(None))
        assert [await is_closed(status) for status in (413, 200, 200)] == [False, True, False]
        clock.now += rebalancing.INTERVAL_SECONDS
        assert await is_closed(200)
        unfinished.cancel()

    middleware = rebalancing.Rebalancing(answer)
    asyncio.run(story())


def test_a_request_inherits_no_context_from_the_one_before_it_on_its_connection():
    """A client may send its next request once it has the whole body, before the reply ends."""
    inherited = []

    async def answer(scope, receive, send):
        inherited.append(long_work.current())
        with long_work.attempting(long_work.Attempt()):
            await PlainTextResponse("done")(scope, receive, send)

    async def story(port):
        config = web_server.configuration(answer)
        config.lifespan = "off"
        server = uvicorn.Server(config)
        serving = asyncio.create_task(server.serve([port]))
        reader, writer = await asyncio.open_connection(*port.getsockname())
        writer.write(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n" * 2)
        for _ in range(2):
            await reader.readuntil(b"done")
        writer.close()
        server.should_exit = True
        await serving

    with socket.create_server(("127.0.0.1", 0)) as port:
        asyncio.run(story(port))
    assert inherited == [None, None]


def answers_alone(chosen, processes, url, **request):
    others = [each for each in processes if each != chosen]
    try:
        for other in others:
            other.suspend()
        eventually(lambda: all(other.status() == psutil.STATUS_STOPPED for other in others))
        return httpx.post(url, trust_env=False, timeout=120, **request).raise_for_status().json()
    finally:
        for other in others:
            other.resume()


@pytest.mark.slow
def test_by_default_each_core_has_a_web_process_that_serves_and_comes_back():
    with Server(environment={"TEAMLORE_WEB_PROCESSES": ""}) as server:
        team, launcher = server.organisation(), psutil.Process(server.process.pid)
        team.post("/memories", {"scope": "org", "text": "High water is at noon."})
        team.settle()
        webs = server.web_processes()
        assert min(machine.cores(), 2) <= len(webs) <= machine.cores()
        if forking.IS_SAFE:
            assert webs["web"].name() == "teamlore-web"
            # A fork would inherit the locks of any other thread, even a native library's.
            assert launcher.num_threads() == 1
            assert not [file for file in webs["web"].open_files() if file.path.endswith(".lock")]

        webs["web"].kill()
        eventually(lambda: server.folder.read_state()["processes"]["web"] != webs["web"].pid)
        webs = server.web_processes().values()
        request = {"headers": team.headers, "json": {"query": "high water"}}
        for web in webs:
            found = answers_alone(web, webs, f"{team.url}/api/v1/recall", **request)
            assert (found["mode"], len(found["results"])) == ("hybrid", 1)


@pytest.mark.slow
def test_web_alone_runs_several_processes_that_end_with_it(server, organisation):
    command = [*TEAMLORE, "web", "--port=0", "--web-processes=2", "--data-dir", server.data_dir]
    with subprocess.Popen(command, cwd=CHECKOUT, env=server.environment) as process:
        try:
            parent = psutil.Process(process.pid)
            eventually(lambda: len(parent.children()) == 3, seconds=500)
            family = parent.children()
            [listening] = [each for each in parent.net_connections() if each.status == "LISTEN"]
            url = f"http://127.0.0.1:{listening.laddr.port}/api/v1/recall"
            webs = [each for each in family if "web" in each.cmdline()]
            request = {"headers": organisation.headers, "json": {"query": "tides"}}
            assert [answers_alone(web, webs, url, **request)["results"] for web in webs] == [[], []]
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0
    assert not any(map(is_alive, family))
