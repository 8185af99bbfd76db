"""Only the gate and the write path reach the gated tables directly."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = ("agents", "dashboard", "federation", "lorecore", "memory", "permissions", "teamlore")
PACKAGES += ("webhooks",)
EXEMPT = ("memory/access/", "memory/models/", "memory/write/")
GATED = {"Memory", "Revision", "Edge", "Citation", "Conversation", "Message", "Document"}
GATED |= {"Trace", "Case", "Event"}
MANAGERS = {"objects", "_default_manager", "_base_manager"}
REVERSE_RELATION = re.compile(r"(^|__)(citations|edges_in|edges_out)(__|$)")
ALLOWED = {
    # The event log's own module.
    "permissions/events.py": {"Event"},
    # Work queues. They find unread messages in every organisation, before there is an actor.
    "memory/capture/quick/task.py": {"Conversation", "Message"},
    "memory/capture/careful/endpoint.py": {"Document", "Message"},
}


def direct_reads(source):
    nodes = list(ast.walk(ast.parse(source)))
    # `access.citations(actor)` is a call, and `memory.citations` is a manager.
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    found = set()
    for node in nodes:
        if isinstance(node, ast.Attribute) and node.attr in MANAGERS:
            found |= GATED & {ast.unparse(node.value).rpartition(".")[2]}
        elif isinstance(node, ast.Attribute) and node not in called:
            found |= {node.attr} if REVERSE_RELATION.search(node.attr) else set()
        elif isinstance(node, ast.keyword) and REVERSE_RELATION.search(node.arg or ""):
            found.add(node.arg)
    return found


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Edge.objects.all()", {"Edge"}),
        ("models.Memory._default_manager.all()", {"Memory"}),
        ("memory.citations.all()", {"citations"}),
        ("rows.filter(edges_out__target=one)", {"edges_out__target"}),
        ("access.citations(actor).filter(memory=one), Scope.objects.all()", set()),
    ],
)
def test_a_direct_read_is_recognised(source, expected):
    assert direct_reads(source) == expected


def test_nothing_outside_the_gate_and_the_write_path_reads_a_gated_table():
    found = {}
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        name = path.relative_to(ROOT).as_posix()
        if not name.startswith(EXEMPT) and "/migrations/" not in name:
            found[name] = direct_reads(path.read_text())
    assert {name: reads for name, reads in found.items() if reads} == ALLOWED
