"""A person's machine, made up: a home folder and a repository that are nobody's real ones."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from typer.testing import CliRunner

from teamlore_client.commands import app

CLIENT = Path(__file__).resolve().parents[2] / "client"
LORE = (sys.executable, "-m", "teamlore_client")
SETTINGS = ("TEAMLORE_URL", "TEAMLORE_TOKEN", "TEAMLORE_SCOPE")
AGENTS = ("claude", "codex", "gemini", "opencode", "copilot")
FOLDERS = ("XDG_CONFIG_HOME", "XDG_STATE_HOME")


class Workstation:
    def __init__(self, folder, monkeypatch):
        self.folder = folder
        self.home = folder / "home"
        self.home.mkdir()
        self._monkeypatch = monkeypatch
        prefixes = ("GIT_", "CURSOR_", *(name.upper() for name in AGENTS))
        for name in {*SETTINGS, *FOLDERS, *(n for n in os.environ if n.startswith(prefixes))}:
            monkeypatch.delenv(name, raising=False)
        # A busy test machine must not look like a stalled server.
        self.export(HOME=self.home, PYTHONPATH=CLIENT, TEAMLORE_HOOK_TIMEOUT=120)
        self.bin = folder / "programs"
        self._hide_coding_agents()
        self.repository = self.new_repository("billing")
        self.enter(self.repository)

    def _hide_coding_agents(self):
        """A test must never spend the plan of whoever runs it."""
        self.bin.mkdir()
        for name in ("git", "sh"):
            (self.bin / name).symlink_to(shutil.which(name))
        folders = [
            folder
            for folder in os.get_exec_path()
            if not any(
                shutil.which(name, path=folder) for name in (*AGENTS, "cursor", "cursor-agent")
            )
        ]
        self.export(PATH=os.pathsep.join([str(self.bin), *folders]))

    def export(self, **variables):
        for name, value in variables.items():
            if value is None:
                self._monkeypatch.delenv(name, raising=False)
            else:
                self._monkeypatch.setenv(name, str(value))

    def enter(self, folder):
        self._monkeypatch.chdir(folder)

    def new_repository(self, name):
        folder = self.folder / name
        folder.mkdir(parents=True)
        self.git("init", "-q", cwd=folder)
        self.git("commit", "-q", "--allow-empty", "-m", "Start", cwd=folder)
        return folder

    def git(self, *arguments, cwd=None):
        command = ["git", "-c", "user.name=Ada", "-c", "user.email=ada@example.com", *arguments]
        return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout

    def lore(self, *arguments, input=None, expect=0):
        """With `expect=None`, any exit code will do."""
        result = CliRunner().invoke(app, map(str, arguments), input=input, catch_exceptions=False)
        assert expect in (result.exit_code, None), result.output
        return result

    def json(self, *arguments, expect=0):
        return json.loads(self.lore(*arguments, "--json", expect=expect).stdout)

    def hook(self, event, *, session="first", **fields):
        """Run the hook as Claude Code does, in a process of its own, and return its answer."""
        event = {"hook_event_name": event, "session_id": session, "cwd": Path.cwd(), **fields}
        return json.loads(self.hook_output("claude-code", event) or "{}")

    def hook_output(self, tool, event):
        result = subprocess.run(
            [*LORE, "hook", tool],
            input=json.dumps(event, default=str),
            capture_output=True,
            text=True,
            check=True,
            timeout=150,
        )
        return result.stdout


class StandIns:
    """Puts each coding agent and `own-reader` on a machine's PATH."""

    def __init__(self, machine):
        self.folder = machine.bin
        self.play({})
        program = [sys.executable, "-IS", Path(__file__).with_name("stand_in.py"), self.folder]
        for tool in (*AGENTS, "own-reader"):
            line = shlex.join([*map(str, program), tool])
            (self.folder / tool).write_text(f'#!/bin/sh\nexec {line} "$@"\n')
            (self.folder / tool).chmod(0o755)

    def play(self, *steps):
        """One step for each call from now on. The last is repeated."""
        (self.folder / "calls.jsonl").write_text("")
        (self.folder / "script.json").write_text(json.dumps(steps))

    @property
    def calls(self):
        lines = (self.folder / "calls.jsonl").read_text().split("\n")[:-1]
        return [json.loads(line) for line in lines]
