"""`paths` on a memory: what is accepted, what it matches, and where it travels."""

import json

import pytest

from lorecore import limits
from memory.models import Edge, Memory
from memory.text import globs
from memory.write.reconcile import policy
from teamlore_client.sync import memory_file, pages
from tests.cast import BILLING
from tests.dashboard.visitors import Visitor

RULE = "Never call the network."


@pytest.mark.parametrize(
    ("paths", "file", "expected"),
    [
        (["tests/unit/**"], "tests/unit/deep/test_a.py", True),
        (["tests/unit/**"], "vendor/tests/unit/a.py", False),
        (["*.sql"], "db/schema.sql", True),
        (["migrations/"], "app/migrations/0001.py", True),
        (["src/**/*.{ts,tsx}"], "src/ui/App.tsx", True),
        (["./src"], "src/a.py", True),
        (["./src"], "lib/src/a.py", False),
        (["src\\api\\**"], "src/api/a.py", True),
        (["src/**", "!src/gen/**"], "src/gen/a.py", False),
        (["app/[id]/page.tsx"], "app/[id]/page.tsx", True),
        (["docs/é*.md"], "docs/été.md", True),
        # With a backtracking matcher these two would never end.
        (["*a" * 40 + "b"], "a" * 4000, False),
        (["**/a/" * 40 + "b"], "a/" * 2000, False),
    ],
)
def test_globs_match_as_in_git(paths, file, expected):
    assert globs.matches(globs.normalised(paths), file) is expected


@pytest.mark.parametrize(
    ("paths", "status"),
    [
        (["../other/**"], 400),
        (["C:\\repo\\src"], 400),
        (["[z-a].py"], 400),
        (["#comment"], 400),
        (["two\nlines"], 400),
        (["!docs/**"], 400),
        (["a" * (limits.PATH + 1)], 413),
        (["{a,b}" * 50], 413),
    ],
)
def test_a_glob_that_cannot_work_is_refused(cast, paths, status):
    assert "paths" in cast.ada.remember(RULE, paths=paths, status=status)["detail"]


def test_the_same_words_for_other_files_are_another_memory(cast):
    def written(*paths):
        return cast.ada.remember(RULE, kind="constraint", paths=paths)

    unit = written("tests/unit/**", "*.spec.ts")
    assert written("*.spec.ts", "tests/unit/**")["id"] == unit["id"]
    ids = [unit["id"], written("tests/e2e/**")["id"], written()["id"]]
    first, second, everywhere = (Memory.objects.get(id=each) for each in ids)
    assert len(set(ids)) == 3
    assert not policy.may_compare(first, second)
    assert not policy.may_compare(first, everywhere)


def test_paths_are_revised_exported_and_erased(cast):
    rule = cast.ada.remember(RULE, kind="constraint", paths=["zanzibar/**"])
    cast.ada.patch(f"/memories/{rule['id']}", {"version": 1, "paths": ["tests/**"]})
    history = cast.ada.get(f"/memories/{rule['id']}/history")["results"]
    assert [each["paths"] for each in history] == [["zanzibar/**"], ["tests/**"]]
    export = cast.ada.send("GET", f"/export?scope={BILLING}").getvalue()
    cast.zed.post(f"/import?scope={BILLING}", export)
    assert [each["paths"] for each in cast.zed.get("/memories")["results"]] == [["tests/**"]]
    assert cast.ada.post(f"/memories/{rule['id']}/erase")["paths"] == []
    assert "zanzibar" not in json.dumps(cast.ada.get(f"/memories/{rule['id']}/history"))


def test_the_dashboard_takes_and_shows_paths(cast):
    ada = Visitor(cast.ada)
    page = ada.do("/scopes/project:billing", "add", text=RULE, kind="fact", paths="*.sql\r\n<b>/**")
    assert "Only for *.sql, <b>/**" in page
    assert cast.ada.get("/memories")["results"][0]["paths"] == ["*.sql", "<b>/**"]


def test_a_synced_file_carries_paths_and_an_older_one_is_not_edited(cast, tmp_path):
    rule = cast.ada.remember(RULE, paths=["tests/**"])
    text = memory_file.render(rule, project=BILLING, causes=[])
    assert memory_file.parse(tmp_path, text).edits() == {}
    edited = memory_file.parse(tmp_path, text.replace("tests/**", "src/**"))
    assert edited.edits() == {"paths": ["src/**"]}

    older = rule | {"paths": [], "metadata": {"paths": "my own"}}
    text = memory_file.render(older, project=BILLING, causes=[])
    stamp = memory_file.parse(tmp_path, text).stamp
    text = text.replace("metadata:\n  paths:", "paths:").replace(stamp, f"'{stamp[:-6]}'")
    assert memory_file.parse(tmp_path, text).edits() == {}


def test_a_synced_page_says_where_a_rule_applies(cast):
    rule = cast.ada.remember(RULE, reason="It is slow.", paths=["tests/**"]) | {
        "gone": ["tests/**"]
    }
    text = pages.bullet(rule)
    assert "Only for the files: tests/**" in text
    assert [entry.edits() for entry in pages.parse(pages.MAIN, text, scope=BILLING)] == [{}]


def test_lifting_a_narrowed_rule_leaves_the_one_that_it_once_restated(cast):
    wide, narrow = (
        cast.ada.remember(f"{no} use floats", kind="constraint") for no in ("Never", "Don't")
    )
    Edge.objects.get_or_create(source_id=narrow["id"], type="restates", target_id=wide["id"])
    cast.ada.patch(f"/memories/{narrow['id']}", {"version": 1, "paths": ["tests/"]})
    cast.ada.post(f"/memories/{narrow['id']}/resolve")
    assert cast.ada.read(wide)["status"] == "active"
