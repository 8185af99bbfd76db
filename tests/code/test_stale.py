"""A memory is stale when what it cites has left the default branch, and at no other time."""

import random

import pytest

from memory.models import Memory
from memory.text import code_references, globs
from teamlore_client import staleness
from teamlore_client.globs import may_match
from tests.cast import BILLING
from tests.client.workstation import Workstation
from tests.dashboard.visitors import Visitor

FACT = "Totals are rounded by `round_total` in billing/money.py."
BOTH = ["round_total", "billing/money.py"]
MONEY = {"src/billing/money.py": "def round_total(): pass\n"}


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("fact", FACT, BOTH),
        (
            "fact",
            "PaymentClient calls fetchRates, then settle().",
            ["PaymentClient", "fetchRates", "settle"],
        ),
        ("fact", "GitHub, TypeScript, Node.js, macOS and https://a.example/b.html.", []),
        ("constraint", "Never use `legacy_fetch` or src/old.js.", []),
        ("constraint", "Don't call old_send; use `new_send`.", ["new_send"]),
        ("constraint", "Use `new_send` instead of `old_send`.", ["new_send"]),
        ("constraint", "`old_send` must not be called.", []),
        ("constraint", "`old_send` is banned.", []),
        ("rejection", "A shared `global_cache`.", []),
        ("decision", "We removed src/old.js. Pages use src/new.js.", ["src/new.js"]),
    ],
)
def test_what_a_memory_cites(kind, text, expected):
    cited = code_references.of_memory(Memory(kind=kind, text=text))
    assert [each.text for each in cited] == expected


def test_the_clients_quick_test_never_misses_a_match():
    chance, matched = random.Random(1), 0
    parts = ["a", "b", "ab", "*", "**", "a*", "*.b", "?", "[ab]", "a.b", "[a]b"]
    for _ in range(600):
        glob = "/".join(chance.choices(parts, k=chance.randint(1, 4)))
        glob = chance.choice(["", "", "/"]) + glob + chance.choice(["", "", "/"])
        for _ in range(20):
            path = "/".join(chance.choices(["a", "b", "ab", "a.b", "[a]b"], k=chance.randint(1, 4)))
            if globs.matches([glob], path):
                matched += 1
                assert may_match(glob, path), (glob, path)
    assert matched > 1000
    assert not may_match("src/**", "vendor/src/a.py")
    assert not may_match("*.js", "package.json")


class Clone:
    def __init__(self, machine, caller, name, origin, *options):
        self.machine, self.caller, self.folder = machine, caller, machine.folder / name
        machine.git("clone", "-q", *options, origin.as_uri(), self.folder)

    def git(self, *arguments):
        return self.machine.git(*arguments, cwd=self.folder)

    def commit(self, files, *, push=True):
        """None deletes a file."""
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if content is None else path.write_text(content)
        self.git("add", "-A")
        self.git("commit", "-qm", "Change")
        if push:
            self.git("push", "-q", "origin", "HEAD")

    def scan(self):
        return staleness.scan(self.caller.call, self.folder, BILLING)


@pytest.fixture
def clone(tmp_path, monkeypatch, cast):
    machine = Workstation(tmp_path, monkeypatch)

    def make(name, *options, of="app"):
        origin = tmp_path / f"{of}.git"
        if not origin.exists():
            # Every origin has the same first commit, as if made from one template.
            machine.git("clone", "-q", "--bare", machine.repository, origin)
        return Clone(machine, cast.triage, name, origin, *options)

    return make


@pytest.fixture
def app(clone):
    app = clone("app")
    app.commit(MONEY | {"README.md": "See round_total."})
    return app


def test_a_memory_goes_stale_on_every_door_and_clears_when_its_code_is_back(cast, app):
    rule = cast.ada.remember(
        "Always round with `round_total`.", kind="constraint", paths=["src/**"]
    )
    unseen = cast.ada.remember("Rates come from `never_here` in lib/rates.py.")
    assert app.scan()["stale"] == []
    app.commit(dict.fromkeys(MONEY))
    assert [each["id"] for each in app.scan()["stale"]] == [rule["id"]]
    gone = ["src/**", "round_total"]
    now = cast.dan.read(rule)
    assert (now["stale"], now["gone"], now["version"]) == (True, gone, 1)
    assert cast.dan.read(unseen)["gone"] == []
    assert cast.dan.post("/recall", {"query": "round_total"})["results"][0]["gone"] == gone
    checked = cast.dan.post("/check", {"action": "Round without round_total in src/a.py"})
    assert checked["matches"][0]["gone"] == gone
    text = cast.dan.post("/context", {"scope": BILLING})["text"]
    assert "(stale) Only for" in text
    assert "Gone from the code: src/**, round_total" in text
    assert cast.bob.texts("recheck=true") == [rule["text"]]
    assert "Gone from the code" in Visitor(cast.bob).read("/review")
    app.commit(MONEY)
    assert app.scan()["cleared"] == 1
    assert cast.bob.texts("recheck=true") == []


def test_a_person_keeps_edits_or_erases_a_stale_memory(cast, app):
    kept, edited, erased = (cast.ada.remember(f"{FACT} Case {n}.") for n in "abc")
    app.scan()
    app.commit(dict.fromkeys(MONEY))
    assert len(app.scan()["stale"]) == 3
    cast.triage.post(f"/memories/{kept['id']}/confirm", status=403)
    assert cast.bob.post(f"/memories/{kept['id']}/confirm")["gone"] == []
    change = {"version": 1, "text": "Totals are rounded by `round_total`."}
    assert cast.bob.patch(f"/memories/{edited['id']}", change)["gone"] == ["round_total"]
    cast.ada.post(f"/memories/{erased['id']}/erase")
    assert Memory.objects.values_list("gone", "sightings").get(id=erased["id"]) == ([], {})
    app.commit({"other.py": ""})
    assert app.scan()["stale"] == []
    assert cast.ada.read(kept)["gone"] == []


def test_what_goes_between_the_writing_and_the_next_scan_is_noticed(cast, app):
    app.scan()
    fact = cast.ada.remember(FACT)
    app.commit(dict.fromkeys(MONEY))
    app.scan()
    assert cast.ada.read(fact)["gone"] == BOTH


def test_only_an_up_to_date_default_branch_of_the_same_repository_counts(cast, clone):
    behind = clone("behind")
    app = clone("app")
    app.commit(MONEY)
    fact = cast.ada.remember(FACT)
    app.scan()
    assert behind.scan() is None
    assert clone("other", of="other").scan()["stale"] == []
    app.commit(dict.fromkeys(MONEY), push=False)
    assert app.scan()["stale"] == []
    default = app.git("branch", "--show-current").strip()
    app.git("checkout", "-qb", "feature")
    app.git("push", "-q", "origin", "feature")
    assert app.scan()["stale"] == []
    assert clone("single", "--single-branch", "--branch=feature").scan() is None
    assert cast.ada.read(fact)["gone"] == []

    behind.git("pull", "-q")
    app.git("push", "-q", "origin", f"HEAD:{default}")
    assert clone("shallow", "--depth=1").scan() is None
    assert len(app.scan()["stale"]) == 1
    # Nor does a clone that still has the file clear the mark.
    assert behind.scan() is None
    assert cast.ada.read(fact)["gone"] == BOTH


def test_code_that_another_repository_still_has_is_not_gone(cast, app, clone):
    fact = cast.ada.remember(FACT)
    other = clone("other", of="other")
    other.commit({"lib/pay.py": "round_total()"})
    other.scan()
    app.scan()
    app.commit(dict.fromkeys(MONEY))
    app.scan()
    assert cast.ada.read(fact)["gone"] == ["billing/money.py"]


def test_a_reporter_neither_sees_nor_marks_a_memory_that_is_hidden_from_it(cast, app):
    hidden = cast.ada.remember(FACT, restricted=True)
    staleness.scan(cast.ada.call, app.folder, BILLING)
    assert (
        cast.bob.get(f"/code-references?scope={BILLING}&repository={'a' * 64}")["references"] == []
    )
    app.commit(dict.fromkeys(MONEY))
    assert app.scan()["stale"] == []
    assert cast.ada.read(hidden)["gone"] == []


def test_a_report_that_another_has_overtaken_is_refused(cast):
    report = {"scope": BILLING, "repository": "a" * 64, "committed_at": "2026-01-01"}
    cast.bob.post("/code-references", report | {"commit": "1" * 40})
    cast.bob.post("/code-references", report | {"commit": "2" * 40, "after": "1" * 40})
    cast.bob.post("/code-references", report | {"commit": "3" * 40, "after": "1" * 40}, status=409)


def test_a_writer_does_not_mark_a_restricted_memory_that_it_may_only_read(cast, app):
    shared = cast.ada.remember(FACT, restricted=True)
    cast.ada.grant(cast.bob.actor.label, "reader", memory=shared["id"])
    staleness.scan(cast.ada.call, app.folder, BILLING)
    app.commit(dict.fromkeys(MONEY))
    assert staleness.scan(cast.bob.call, app.folder, BILLING)["stale"] == []
    assert cast.bob.read(shared)["gone"] == []
