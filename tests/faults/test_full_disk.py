"""A real server on a small file system of its own, which is then filled."""

import errno
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import httpx
import pytest

from tests.server import METRICS_TOKEN, Server, eventually

pytestmark = pytest.mark.slow
PROJECT = "project:billing"


@pytest.fixture
def disk():
    with tempfile.TemporaryDirectory(prefix="teamlore-disk-") as place:
        mount = ["mount", "-t", "tmpfs", "-o", "size=300m,mode=755", "tmpfs", place]
        if subprocess.run(mount, capture_output=True, check=False).returncode != 0:
            pytest.skip("mounting a small file system needs root on Linux")
        try:
            yield Path(place)
        finally:
            subprocess.run(["umount", "--lazy", place], check=True)


def fill(file):
    with pytest.raises(OSError, check=lambda error: error.errno == errno.ENOSPC):  # noqa: SIM117
        with file.open("ab", buffering=0) as filler:
            while True:
                filler.write(bytes(1 << 20))


def write(team, text):
    return team.http.post("/api/v1/memories", json={"scope": PROJECT, "text": text})


def assert_reads_go_on(team):
    question = "When do invoices go out?"
    replies = [
        team.http.get("/api/v1/memories"),
        team.http.post("/api/v1/recall", json={"query": question}),
        team.http.post("/api/v1/context", json={"scope": PROJECT, "task": question}),
    ]
    assert [(each.status_code, "on Mondays" in each.text) for each in replies] == [(200, True)] * 3
    checked = team.http.post("/api/v1/check", json={"scopes": [PROJECT], "action": "Use MongoDB."})
    assert "Never use MongoDB" in checked.raise_for_status().text


def test_on_a_full_disk_reads_go_on_and_writes_name_it(disk):
    counted = {"TEAMLORE_METRICS_TOKEN": METRICS_TOKEN}
    with Server(data_dir=disk / "data", environment=counted) as server:
        team = server.organisation()
        team.http.post("/api/v1/projects", json={"slug": "billing"}).raise_for_status()
        write(team, "Invoices go out on Mondays.").raise_for_status()
        rule = {"scope": PROJECT, "text": "Never use MongoDB.", "kind": "constraint"}
        team.http.post("/api/v1/memories", json=rule).raise_for_status()
        browser = httpx.Client(
            base_url=server.url, follow_redirects=True, timeout=120, trust_env=False
        )
        browser.get(team.login_url).raise_for_status()
        second_link = server.organisation().login_url
        team.settle()
        # So that the next request tries to note that the token was used.
        server.sql("UPDATE agents_token SET last_used_at = NULL")

        fill(disk / "filler")
        eventually(lambda: "is full" in server.output)
        eventually(lambda: server.sql("SHOW transaction_read_only") == [("on",)])
        fill(disk / "filler")
        assert_reads_go_on(team)
        assert browser.get("/").status_code == 200
        signing_in = browser.get(second_link)
        assert (signing_in.status_code, "disk is full" in signing_in.text) == (503, True)
        refused = write(team, "Receipts go out on Fridays.")
        assert (refused.status_code, refused.json()["code"]) == (503, "disk_full")
        examined = server.run("doctor")
        assert examined.returncode == 1
        assert "FAIL  disk" in examined.stdout
        assert "starting it again" not in server.output

        server.stop()
        team = replace(team, url=server.start().url)
        fill(disk / "filler")
        assert_reads_go_on(team)
        assert write(team, "Receipts go out on Fridays.").json()["code"] == "disk_full"

        (disk / "filler").unlink()
        eventually(lambda: write(team, "Receipts go out on Fridays.").status_code == 201)
        team.settle()
