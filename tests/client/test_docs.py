import os
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from teamlore_client import Teamlore
from tests.client.samples import chatgpt, json_lines, save, typed
from tests.client.workstation import CLIENT, LORE

DOCS = CLIENT.parent / "docs"


def examples(page, language):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.S | re.M)
    assert blocks
    return "\n".join(blocks)


def run(*command, input=""):
    result = subprocess.run(command, input=input, capture_output=True, text=True, timeout=180)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("lore.md", "Exit code 3"),
        ("importing.md", "Added 1 to person:ada"),
        ("sync.md", "1 new"),
        ("agents.md", "Revoked the token"),
        ("scribe.md", "no conversation to reread"),
    ],
)
def test_shell_examples(signed_in, organisation, page, expected):
    lore = save(signed_in.folder / "bin/lore", f'#!/bin/sh\nexec {shlex.join(LORE)} "$@"\n')
    lore.chmod(0o755)
    signed_in.export(PATH=f"{lore.parent}{os.pathsep}{os.environ['PATH']}")
    save(Path.home() / ".claude/projects/-home-ada-billing/1.jsonl", json_lines(typed("Hello.")))
    chats = save(Path.home() / "Downloads/conversations.json", [chatgpt("c", ("user", ["Hi."]))])
    with zipfile.ZipFile(chats.with_name("chatgpt-export.zip"), "w") as archive:
        archive.write(chats, chats.name)
    save("CLAUDE.md", "- Invoices go out on Mondays.\n")
    script = examples(page, "sh").replace("https://lore.example.com", organisation.url)
    assert expected in run("sh", "-ec", script, input=organisation.token)


def test_python_examples(signed_in):
    output = run(sys.executable, "-c", examples("sdk.md", "python"))
    for expected in ("We need joins.", "Refunds take five days.", "memory.created", "409"):
        assert expected in output


def test_langgraph_example(signed_in):
    assert "Ada prefers tea." in run(sys.executable, "-c", examples("langgraph.md", "python"))


def test_the_sdk_page_lists_every_method():
    table = (DOCS / "sdk.md").read_text().partition("## All methods")[2]
    methods = {name for name in dir(Teamlore) if name[0] != "_"} - {"close", "is_async"}
    assert set(re.findall(r"`(\w+)[`(]", table)) == methods
