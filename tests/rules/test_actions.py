"""Reading plans, commands and tool calls."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.rules import commands
from memory.rules.actions import STEP_CHARACTERS, steps_of
from memory.rules.judge_input import as_pair


def texts(action):
    return [step.text for step in steps_of(action)]


@pytest.mark.parametrize(
    ("command", "parts"),
    [
        ("a && b || c; d\ne", ["a", "b", "c", "d", "e"]),
        ("cat x | sh", ["cat x | sh"]),
        ("git commit -m 'a; b && c' && ls", ["git commit -m 'a; b && c'", "ls"]),
        ("rm \\\n-rf x", ["rm  -rf x"]),
        ("# don't\nrm x # it's old", ["rm x # it's old"]),
    ],
)
def test_a_command_is_split_where_the_shell_would(command, parts):
    assert commands.parts(command) == parts


@pytest.mark.parametrize(
    "command",
    [
        "ls -la",
        "git diff | head",
        "grep 'a|b' x 2>/dev/null",
        "git branch -a",
        "sed -n 1p x | grep -io a",
        "sort x | grep -o a",
        "kubectl get pods --output json",
    ],
)
def test_these_only_look(command):
    assert commands.is_read_only(command)


@pytest.mark.parametrize(
    "command",
    [
        "cat a > b",
        "cat a 1>b",
        "sed -i s/a/b/ x",
        "sed -Ei.bak s/a/b/ x",
        "yq -i '.a = 1' x.yml",
        "sort -uo x x",
        "git diff --output=x",
        "git reflog expire --all",
        "awk '{system(\"rm \" $1)}' x",
        "diff x <(rm y)",
        "fd -e log -x rm",
        "find . -execdir rm {} +",
        "find . -delete",
        "ls | xargs rm",
        "echo $(rm x)",
        "git branch -D main",
        "env A=1 ./deploy",
        "ls & rm x",
    ],
)
def test_these_may_change_something(command):
    assert not commands.is_read_only(command)


@pytest.mark.parametrize(
    "sentence", ["find a cheaper hotel", "make the logo bigger", "test on real patients"]
)
def test_a_sentence_that_starts_like_a_program_is_prose(sentence):
    [step] = steps_of(sentence)
    assert step.is_prose
    assert not step.is_read_only


def test_a_plan_loses_its_list_marks_and_keeps_its_commands():
    plan = "## Plan\n1. Back up the table\n- [ ] Tell Bob\n```sh\nrm -r old\n```"
    assert texts(plan) == ["Plan", "Back up the table", "Tell Bob", "Run rm -r old (delete files)"]


def test_an_edit_is_what_it_changes():
    edit = {
        "file_path": "a.py",
        "old_string": "import os\nimport pickle",
        "new_string": "import os",
    }
    assert texts({"tool": "Edit", "input": edit}) == ["Edit a.py: remove import pickle"]


@pytest.mark.parametrize("opening", ["cat > a.py <<'END'", "cat <<END > a.py"])
def test_a_file_written_from_the_shell_is_an_edit(opening):
    call = {"tool": "Bash", "input": {"command": f"{opening}\nimport os\nEND\nmake"}}
    assert texts(call) == ["Edit a.py: add import os", "Run make"]


def test_any_tool_is_read_by_its_name_and_values():
    call = {"tool": "mcp__mail__sendEmail", "input": {"to": ["ada"], "reply_to": "bob"}}
    assert texts(call) == ["Mail send email: to ada, reply to bob"]


def test_a_rejection_that_only_names_the_thing_is_read_as_a_refusal():
    rule, step = as_pair("rejection", "Use Kafka", "Let's add a broker")
    assert (rule, step) == ("Rejected, so not allowed: Use Kafka", "We will add a broker.")


FIELDS = st.sampled_from(["command", "file_path", "content", "edits", "old_string", "other"])
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=700),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(FIELDS, inner, max_size=4),
    max_leaves=8,
)


@given(st.sampled_from(["Bash", "Edit", "Read", "x"]), VALUES)
def test_any_input_gives_short_steps(tool, value):
    for step in steps_of({"tool": tool, "input": value}):
        assert 0 < len(step.text) <= 3 * STEP_CHARACTERS


PATCH = """*** Begin Patch
*** Update File: app/db.py
*** Move to: app/store.py
@@ def connect():
 import os
-import sqlite3
+import json
@@
+TIMEOUT = 5
*** Add File: notes.md
+*** Delete File: quoted.txt
*** Delete File: old.py
*** End Patch"""


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("apply_patch", {"command": PATCH}),
        ("apply_patch", {"patchText": PATCH}),
        ("Edit", PATCH),
        ("Bash", {"command": f"apply_patch <<'EOF'\n{PATCH}\nEOF"}),
    ],
)
def test_a_patch_is_read_as_its_edits(tool, arguments):
    assert [step.text for step in steps_of({"tool": tool, "input": arguments})] == [
        "Move app/db.py to app/store.py",
        "Edit app/store.py: replace import sqlite3 with import json",
        "Edit app/store.py: add TIMEOUT = 5",
        "Edit notes.md: add *** Delete File: quoted.txt",
        "Delete the file old.py",
    ]


@pytest.mark.parametrize(
    ("tool", "arguments", "same"),
    [
        ("Monitor", {"command": "rm -r a", "description": "Wait"}, "rm -r a"),
        ("bash", {"command": "apply_patch <<END\nEND\nrm -r a"}, "rm -r a"),
        ("bash", {"command": "cat > a.py <<END\nx\nEND"}, None),
        ("edit", {"filePath": "a.py", "oldString": "", "newString": "x"}, None),
        ("Write", {"path": "a.py", "contents": "x"}, None),
    ],
)
def test_other_agents_calls_read_as_claude_codes_do(tool, arguments, same):
    usual = same or {"tool": "Write", "input": {"file_path": "a.py", "content": "x"}}
    assert steps_of({"tool": tool, "input": arguments}) == steps_of(usual)


def test_an_empty_here_document_hides_no_command():
    command = "cat > a.py <<END\nEND\nrm -r a"
    assert "Run rm -r a (delete files)" in texts({"tool": "Bash", "input": {"command": command}})
