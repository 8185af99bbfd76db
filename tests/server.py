"""A real `teamlore serve`, for tests and benchmarks.

with Server() as server:
    team = server.organisation()
    team.http.post("/api/v1/projects", json={"slug": "billing"})
"""

import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import httpx
import psutil
import psycopg

from teamlore.embedded import postgres, valkey
from teamlore.embedded.folder import DataFolder
from teamlore.embedded.supervisor import Program, Stage, Supervisor

CHECKOUT = Path(__file__).resolve().parents[1]
TEAMLORE = (sys.executable, "-m", "teamlore")
KEPT_SETTINGS = (
    "TEAMLORE_CACHE_DIR",
    "TEAMLORE_CONDA_CHANNEL",
    "TEAMLORE_MODEL_CACHE",
    "TEAMLORE_MODEL_THREADS",
    "TEAMLORE_QUEUE_SECONDS",
    "TEAMLORE_WAIT_SECONDS",
    "TEAMLORE_WEB_PROCESSES",
)
METRICS_TOKEN = "for-the-tests"
# `teamlore setup` without a new interpreter for each organisation.
FOUNDER = """
import json, sys
import django
from teamlore.embedded import environment
environment.load(sys.argv[1])
django.setup()
from django.db import connections
from teamlore import onboarding
for line in sys.stdin:
    print(json.dumps(onboarding.setup(**json.loads(line))), flush=True)
    connections.close_all()
"""


def clean_environment(**variables):
    """This process's environment, less whatever would configure Teamlore."""
    configuring = ("TEAMLORE_", "DJANGO_", "DATABASE_URL", "REDIS_URL", "PROMETHEUS_")
    kept = {
        name: value
        for name, value in os.environ.items()
        if name in KEPT_SETTINGS or not name.startswith(configuring)
    }
    # Tests start many interpreters, which should not each compile everything again.
    kept.pop("PYTHONDONTWRITEBYTECODE", None)
    return kept | variables


def eventually(condition, *, seconds=120):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} was still false after {seconds} s")
        time.sleep(0.05)
    return value


@dataclass
class Organisation:
    """A new organisation, as its admin."""

    url: str
    org: str
    username: str
    token: str
    login_url: str

    @property
    def headers(self):
        return {"Authorization": f"Bearer {self.token}"}

    @cached_property
    def http(self):
        return httpx.Client(base_url=self.url, headers=self.headers, timeout=120, trust_env=False)

    def post(self, path, body=None):
        return self.http.post(f"/api/v1{path}", json=body).raise_for_status().json()

    def project(self, slug):
        return self.post("/projects", {"slug": slug})["scope"]

    def settle(self, *, seconds=300):
        """Wait until the background work is done."""

        def is_done():
            pending = self.http.get("/api/v1/status").json()["pending"]
            # Asking takes processor time from the work, so a long backlog is asked about less.
            time.sleep(min(pending / 500, 1))
            return pending == 0

        eventually(is_done, seconds=seconds)


class Server:
    """`arguments` go to `serve`. Without `data_dir` the data is temporary."""

    def __init__(self, *arguments, environment=None, data_dir=None, command=TEAMLORE, cwd=CHECKOUT):
        self.arguments = arguments
        self.command = command
        self.cwd = cwd
        self.environment = clean_environment(**(environment or {}))
        self.scratch = Path(tempfile.mkdtemp(prefix="teamlore-server-"))
        self.folder = DataFolder.locate(data_dir or self.scratch / "data")
        self.data_dir = self.folder.path
        self.port = 0
        self.process = None
        self._founder = None
        # Its watchdog cleans up even if this process is killed.
        self._supervisor = Supervisor(remove=[self.scratch])

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()

    def launch(self):
        """Start without waiting. A restart keeps the port."""
        (self.scratch / "output").write_text("")
        options = ["--port", str(self.port), "--data-dir", str(self.data_dir), *self.arguments]
        self.process = self._supervisor.spawn(
            Program(
                name="serve",
                command=[*self.command, "serve", *options],
                log=self.scratch / "output",
                environment=self.environment,
                directory=self.cwd,
                stage=Stage.STORAGE,
            )
        )

    def start(self):
        self.launch()
        eventually(lambda: "Ctrl-C" in self.output or self.process.poll() is not None, seconds=500)
        if self.process.poll() is not None:
            raise RuntimeError(f"teamlore serve did not start:\n{self.output}\n{self.logs}")
        self.url = self.folder.read_state()["url"]
        self.port = httpx.URL(self.url).port
        return self

    def dismiss_founder(self):
        """End the process that creates organisations. It is started again when needed."""
        if self._founder:
            self._founder.communicate()
            self._founder = None

    def stop(self, stop_signal=signal.SIGTERM):
        self.dismiss_founder()
        self.process.send_signal(stop_signal)
        return self.process.wait(60)

    def close(self):
        try:
            if self.process:
                self.stop()
        finally:
            self._supervisor.stop()

    def organisation(self, org=None, *, username="ada"):
        """Create an organisation, with a slug of its own unless one is given."""
        if self._founder is None:
            self._founder = subprocess.Popen(
                [sys.executable, "-c", FOUNDER, self.data_dir],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                cwd=CHECKOUT,
                env=self.environment,
            )
        org = org or f"org-{secrets.token_hex(4)}"
        request = {"org": org, "username": username, "email": f"{username}@{org}.example"}
        print(json.dumps(request), file=self._founder.stdin, flush=True)
        made = json.loads(self._founder.stdout.readline())
        return Organisation(self.url, org, username, made["token"], made["login_url"])

    def run(self, *arguments, environment=None):
        """Run another `teamlore` command on this data folder."""
        return subprocess.run(
            [*self.command, *map(str, arguments), "--data-dir", self.data_dir],
            capture_output=True,
            text=True,
            cwd=self.cwd,
            env=environment or self.environment,
            check=False,
        )

    def manage(self, *arguments):
        """Run `manage.py` on this data folder."""
        return subprocess.run(
            [sys.executable, CHECKOUT / "manage.py", *arguments],
            capture_output=True,
            text=True,
            env=self.environment | {"TEAMLORE_DATA_DIR": str(self.data_dir)},
            check=False,
        )

    def child(self, name):
        """One of web, worker, postgres, valkey and watchdog."""
        return psutil.Process(self.folder.read_state()["processes"][name])

    def web_processes(self):
        names = self.folder.read_state()["processes"]
        return {name: self.child(name) for name in names if name.startswith("web")}

    def family(self):
        launcher = psutil.Process(self.process.pid)
        return [launcher, *launcher.children(recursive=True)]

    def sql(self, query, parameters=None):
        with psycopg.connect(self.database_url, autocommit=True) as connection:
            cursor = connection.execute(query, parameters)
            return cursor.fetchall() if cursor.description else None

    @property
    def database_url(self):
        return self.environment.get("DATABASE_URL") or postgres.url(self.folder)

    @property
    def redis_url(self):
        return self.environment.get("REDIS_URL") or valkey.url(self.folder)

    @property
    def output(self):
        return (self.scratch / "output").read_text()

    @property
    def logs(self):
        return "".join(log.read_text() for log in sorted(self.folder.logs.glob("*.log")))
