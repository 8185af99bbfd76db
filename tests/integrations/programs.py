"""The docs' examples as programs, and a way to talk to one while it runs."""

import os
import queue
import re
import subprocess
import threading
from contextlib import contextmanager

from tests.server import CHECKOUT, clean_environment

PATIENCE_SECONDS = 180


def blocks(page, language):
    text = (CHECKOUT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.S | re.M)


def run(*command, env=None, **options):
    env = env or clean_environment()
    done = subprocess.run(command, capture_output=True, text=True, env=env, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def environment(home, url, token, **variables):
    """None of this machine's keys, proxies or logins."""
    basics = {"PATH": os.environ["PATH"], "HOME": str(home)}
    return basics | {"TEAMLORE_URL": url, "TEAMLORE_TOKEN": token} | variables


class Programs:
    """Running programs, by name. The lines that they print come in one queue."""

    def __init__(self):
        self.processes = {}
        self._lines = queue.Queue()

    def start(self, name, command, env):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = subprocess.Popen(command, env=env, cwd=env["HOME"], text=True, **pipes)
        self.processes[name] = process
        threading.Thread(target=self._read, args=[name, process], daemon=True).start()

    def tell(self, name, line):
        print(line, file=self.processes[name].stdin, flush=True)

    def hear(self):
        """A program's name and its next line, which is None once it has ended."""
        return self._lines.get(timeout=PATIENCE_SECONDS)

    def _read(self, name, process):
        with process.stdout:
            for line in process.stdout:
                self._lines.put((name, line.rstrip("\n")))
        self._lines.put((name, None))


@contextmanager
def running():
    programs = Programs()
    try:
        yield programs
    finally:
        for process in programs.processes.values():
            process.kill()
            process.wait()
