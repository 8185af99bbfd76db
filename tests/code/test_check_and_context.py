"""A rule with paths applies only there."""

import pytest

from memory.rules.actions import steps_of
from memory.rules.gaps import Gap
from memory.rules.placement import Placement
from memory.text import files
from memory.text.files import Base, Place
from memory.write.drafts import Draft, Origin
from memory.write.remember import remember
from tests.cast import BILLING, settle

UNIT = ["tests/unit/**"]
INSIDE, UNKNOWN, OUTSIDE = Place.INSIDE, Place.UNKNOWN, Place.OUTSIDE
PATCH = """*** Begin Patch
*** Add File: tests/unit/test_pay.py
+def test_nothing(): pass
*** Add File: src/pay.py
+call_the_network()
*** End Patch"""


def edit(path):
    return {"tool": "Write", "input": {"file_path": path, "content": "see tests/unit/a.py"}}


def shell(command):
    return {"tool": "Bash", "input": {"command": command}}


def places(action, paths=UNIT, given=None, root="", cwd=""):
    steps, base = steps_of(action), Base.of(root, cwd)
    touched = None if given is None else files.given(given, base)
    placement = Placement(steps, touched, base, {"rule": paths})
    return [placement.of("rule", step) for step in steps]


@pytest.mark.parametrize(
    ("action", "options", "expected"),
    [
        ("Call the network in `tests/unit/test_pay.py:12`.", {}, [INSIDE]),
        ("Call the network under tests/unit", {}, [INSIDE]),
        ("Call the network from src/pay.ts.", {}, [OUTSIDE]),
        ("Call the network from test_pay.py", {}, [UNKNOWN]),
        ("Call the network from main.go", {"paths": ["*.py"]}, [OUTSIDE]),
        ("Use Node.js and/or https://example.com/a.html", {"paths": ["*.js"]}, [UNKNOWN]),
        ("1. Open tests/unit/a.py\n2. Call the network", {}, [INSIDE, INSIDE]),
        ("1. Change src/pay.ts\n2. Call the network in its test", {}, [OUTSIDE, UNKNOWN]),
        ("Call the network", {"given": ["tests\\unit\\a.py"]}, [INSIDE]),
        ("Call the network", {"given": []}, [OUTSIDE]),
        (edit("src/pay.py"), {}, [OUTSIDE]),
        (edit("src/../tests/unit/a.py"), {}, [INSIDE]),
        (edit("/home/ada/app/tests/unit/a.py"), {}, [UNKNOWN]),
        (edit("/home/ada/app/src/a.py"), {}, [OUTSIDE]),
        (edit("/home/ada/app/tests/unit/a.py"), {"given": ["tests/unit/a.py"]}, [INSIDE]),
        (edit("c:\\app\\tests\\unit\\a.py"), {"root": "C:\\app"}, [INSIDE]),
        (edit("/link/tests/unit/a.py"), {"root": "/app"}, [UNKNOWN]),
        (edit("/tmp/a.py"), {"root": "/app"}, [OUTSIDE]),
        ({"tool": "apply_patch", "input": PATCH}, {}, [INSIDE, OUTSIDE]),
        (
            {"tool": "apply_patch", "input": PATCH},
            {"given": ["tests/unit/test_pay.py", "src/pay.py"]},
            [INSIDE, OUTSIDE],
        ),
        (shell("cat src/a.py && npm install axios"), {}, [OUTSIDE, UNKNOWN]),
        (
            shell("cd tests/unit && rm a.py && cd ../../src && make"),
            {},
            [INSIDE, INSIDE, OUTSIDE, OUTSIDE],
        ),
        (shell("npm install axios"), {"root": "/app", "cwd": "/app/tests/unit"}, [INSIDE]),
        (shell("npm install axios"), {"root": "/app", "cwd": "/app"}, [UNKNOWN]),
        (shell("rm -r tests/"), {}, [UNKNOWN]),
    ],
)
def test_each_step_is_placed(action, options, expected):
    assert places(action, **options) == expected


def test_a_rule_blocks_inside_its_paths_warns_where_none_is_known_and_is_silent_outside(cast):
    rule = cast.ada.remember("Never call the network", kind="constraint", paths=UNIT)
    settle()

    def check(action, **more):
        return cast.bob.post("/check", {"action": action, "scopes": [BILLING], **more})

    outside = check("Call the network from the payment client in src/pay.ts")
    assert (outside["verdict"], outside["matches"]) == ("clear", [])
    inside = check("Call the network from the payment client in tests/unit/pay.ts")
    assert (inside["verdict"], inside["gaps"]) == ("blocked", [])
    assert check("Call the network", files=["tests/unit/test_pay.py"])["verdict"] == "blocked"
    assert check("Call the network", files=["src/pay.ts"])["verdict"] == "clear"
    unknown = check("Call the network")
    assert (unknown["verdict"], unknown["gaps"]) == ("caution", [Gap.NO_FILE])
    assert [(each["id"], each["paths"]) for each in unknown["matches"]] == [(rule["id"], UNIT)]


def context(caller, **request):
    return caller.post("/context", {"scope": BILLING, **request})


def test_a_context_says_where_a_rule_applies_and_leaves_out_those_for_other_files(cast):
    rule = cast.ada.remember("Never call the network.", kind="constraint", paths=UNIT)
    line = "Only for tests/unit/**: Never call the network."
    for request in ({}, {"files": ["tests/unit/a.py"]}, {"task": "Tidy tests/unit/a.py"}):
        assert line in context(cast.bob, **request)["text"]
    for request in (
        {"files": []},
        {"files": ["src/a.py"]},
        {"task": "Call the network in src/a.py"},
    ):
        reply = context(cast.bob, **request)
        assert "Never call" not in reply["text"]
        assert "left out" not in reply["text"]
        assert {"id": rule["id"], "lane": "rules", "reason": "other_files"} in reply["skipped"]


def test_rules_for_files_that_may_not_be_touched_get_only_the_room_that_is_left(cast):
    many = [
        {"scope": BILLING, "text": f"Keep rule {n}.", "kind": "constraint", "paths": [f"p{n}/**"]}
        for n in range(40)
    ]
    cast.ada.post("/memories", many)
    tasks = [cast.ada.remember(f"Finish part {n}.", kind="task")["id"] for n in range(5)]
    reply = context(cast.bob, budget=400)
    admitted = [each["id"] for each in reply["admitted"]]
    assert set(tasks) < set(admitted)
    assert reply["tokens"] <= 400


def for_files(caller, *paths, **more):
    return caller.post("/context/files", {"scope": BILLING, "files": paths, **more})


def test_a_files_memories_come_through_the_gate_rules_first_and_are_traced(cast):
    fact = cast.ada.remember("Fixtures are rebuilt nightly.", paths=["tests/"], importance=1)
    rule = cast.ada.remember("Never call the network.", kind="constraint", paths=UNIT)
    cast.ada.remember("A restricted one.", paths=UNIT, restricted=True)
    cast.cleo.remember("A proposed one.", paths=UNIT)
    cast.ada.remember("For other files.", paths=["src/**"])
    cast.ada.remember("For no file.")
    reply = for_files(cast.bob, "tests/unit/a.py")
    assert [each["id"] for each in reply["memories"]] == [rule["id"], fact["id"]]
    trace = cast.bob.get(f"/traces/{reply['trace']}")
    assert (trace["call"], len(trace["served"])) == ("files", 2)
    assert len(cast.bob.get(f"/paths?scope={BILLING}")["memories"]) == 3
    assert for_files(cast.bob, "docs/a.md")["trace"] is None

    first = for_files(cast.bob, "tests/unit/a.py", budget=50)
    assert (len(first["memories"]), first["left_out"]) == (1, 1)
    rest = for_files(cast.bob, "tests/unit/a.py", known=[rule["id"]])
    assert [each["id"] for each in rest["memories"]] == [fact["id"]]

    cast.ada.patch(f"/memories/{fact['id']}", {"version": 1, "text": "They are rebuilt weekly."})
    assert [each["memory"] for each in cast.bob.post("/notices", {})["notices"]] == [fact["id"]]


def test_what_a_tool_loads_by_itself_is_not_handed_to_it(cast):
    draft = Draft(
        scope=BILLING,
        text="Use fakes.",
        paths=UNIT,
        origin=Origin(provenance={"loaded_by": ["cursor"]}),
    )
    remember(actor=cast.ada.actor, draft=draft)
    assert for_files(cast.bob, "tests/unit/a.py", tool="cursor")["memories"] == []
    assert cast.bob.get(f"/paths?scope={BILLING}&tool=cursor")["memories"] == []
    assert len(for_files(cast.bob, "tests/unit/a.py", tool="codex")["memories"]) == 1
