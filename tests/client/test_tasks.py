"""Sharing out tasks with the SDK, `lore` and a synced folder."""

import json
from pathlib import Path

import pytest

from teamlore_client import Conflict
from teamlore_client.sync import pages
from teamlore_client.sync.run import sync
from tests.client.samples import SCOPE
from tests.client.test_docs import examples


def test_the_example_finishes_the_free_tasks(signed_in, ada):
    free, held = (ada.remember(text, scope=SCOPE, kind="task") for text in ("Move", "Count"))
    ada.claim(held["id"])
    exec(examples("tasks.md", "python"))
    assert ada.memory(free["id"])["result"] == "All 40 invoices are moved."
    assert [task["id"] for task in ada.tasks()] == [held["id"]]
    with pytest.raises(Conflict, match="person:ada"):
        ada.claim(held["id"])


def test_the_commands_hand_a_task_on_and_finish_it(signed_in, ada):
    task = ada.remember("Move the invoices.", scope=SCOPE, kind="task")["id"]
    claim = json.loads(signed_in.lore("claim", task, "--json").stdout)["id"]
    assert "claimed by person:ada" in signed_in.lore("tasks").stdout
    assert claim in signed_in.lore("claim", task, "--renew", claim).stdout
    signed_in.lore("release", task, "Half are moved.", "--claim", claim)
    assert "Half are moved." in signed_in.lore("claim", task).stdout
    signed_in.lore("finish", task, "All are moved.")
    assert ada.memory(task)["result"] == "All are moved."


@pytest.mark.parametrize("reason", [None, "The audit is near."])
def test_a_claim_shows_in_the_heartbeat_and_is_never_read_back(ada, reason):
    root = Path("memory")
    task = ada.remember("Move the invoices.", scope=SCOPE, kind="task", reason=reason)
    ada.claim(task["id"])
    sync(ada, root, scope=SCOPE)
    heartbeat = root / pages.HEARTBEAT
    shown = heartbeat.read_text()
    assert "\n  - Claimed by person:ada until " in shown
    start = shown.index("  - Claimed by")
    for end in range(start, len(shown) + 1):
        entries = pages.parse(heartbeat, pages.without_cut_end(shown[:end], [task]), scope=SCOPE)
        assert [(entry.id, entry.edits()) for entry in entries] == [(task["id"], {})], end

    ada.release(task["id"])
    without_the_task = shown[: shown.index("- Move")] + shown[start:]
    for text in (shown, without_the_task):
        heartbeat.write_text(text)
        sync(ada, root, scope=SCOPE)
        assert "Claimed" not in heartbeat.read_text()
        assert [memory["version"] for memory in ada.memories(scope=SCOPE)] == [1]
    heartbeat.write_text(shown.replace("the invoices", "the receipts"))
    sync(ada, root, scope=SCOPE)
    assert ada.memory(task["id"])["text"] == "Move the receipts."
