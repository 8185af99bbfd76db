"""`lore sync` against a server that was really restored from an older backup."""

import re
import shutil
from pathlib import Path

import pytest

from teamlore_client import Teamlore, TeamloreError
from teamlore_client.sync.restores import AfterRestore
from teamlore_client.sync.run import sync
from tests.client.samples import SCOPE
from tests.server import Server

pytestmark = pytest.mark.slow


def contents(folder):
    return {path: path.read_text() for path in folder.rglob("*") if path.is_file()}


def texts(lore):
    return {memory["text"] for memory in lore.memories(scope=SCOPE)}


def test_nothing_in_the_folder_is_lost_to_an_older_backup(server, organisation, ada, tmp_path):
    folder, behind, spare = Path("memory"), Path("behind"), Path("spare")
    launch = ada.remember("Launch in May.", scope=SCOPE)
    paper = ada.remember("Paper is A5.", scope=SCOPE, due_at="2030-01-01T00:00:00.123456Z")
    sync(ada, behind, scope=SCOPE)
    ada.revise(paper["id"], version=1, text="Paper is A4.", due_at="2031-01-01T00:00:00Z")
    assert server.run("backup", tmp_path / "older.tar").returncode == 0
    ada.revise(launch["id"], version=1, text="Launch in June.")
    ada.remember("The printer is on floor 2.", scope=SCOPE, kind="decision", reason="Noise.")
    sync(ada, folder, scope=SCOPE)
    shutil.copytree(folder, spare)
    before = contents(folder)

    restored = Server(environment=server.environment)
    assert restored.run("restore", tmp_path / "older.tar").returncode == 0
    with restored, Teamlore(restored.url, organisation.token) as lore:
        with pytest.raises(TeamloreError, match=f"(?s)restored.*{launch['id']}.md: differs"):
            sync(lore, folder, scope=SCOPE)
        assert contents(folder) == before

        # A folder that is only behind is brought up to date with no question.
        sync(lore, behind, scope=SCOPE)
        assert "Paper is A4." in (behind / "MEMORY.md").read_text()
        sync(lore, spare, scope=SCOPE, after_restore=AfterRestore.DISCARD)
        assert texts(lore) == {"Launch in May.", "Paper is A4."}
        assert not re.search("June|printer", str(contents(spare)))

        report = sync(lore, folder, scope=SCOPE, after_restore=AfterRestore.KEEP)
        assert (report.created, report.updated, report.conflicts) == (1, 1, [])
        assert texts(lore) == {"Launch in June.", "Paper is A4.", "The printer is on floor 2."}
        assert lore.memory(launch["id"])["text"] == "Launch in June."
        assert "Why: Noise." in (folder / "MEMORY.md").read_text()
        assert sync(lore, folder, scope=SCOPE).written == 0
