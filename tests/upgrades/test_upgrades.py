"""What release ba8329b stored opens whole. `make_fixtures.py` says how its files were made."""

import json
import re
import shutil
from pathlib import Path

import pytest

from teamlore_client import Teamlore
from teamlore_client.sync.run import sync
from tests.portability.test_round_trip import UUID
from tests.server import Organisation, Server
from tests.upgrades.questions import BILLING, ORG, SETTINGS, SUPPORT, answers

RELEASE = Path(__file__).with_name("ba8329b")
# These follow the clock, or the tokens that the test issues.
UNSTABLE = {"freshness", "temperature", "strength", "last_used_at", "last_login", "tokens"}


def as_released():
    """The release's answers, and apart from them those about end users, who are now subjects."""
    before = json.loads((RELEASE / "answers.json").read_text())

    def take(question, is_theirs):
        rows = before[question]["results"]
        before[question]["results"] = [row for row in rows if not is_theirs(row)]
        return [row for row in rows if is_theirs(row)]

    memories = take("ada memories?status=active", lambda row: "user_id" in row["labels"])
    # A call that names no user no longer gets any user's memories.
    chef = "helpdesk Mem0 {'agent_id': 'chef'}"
    before[chef]["count"] -= len(take(chef, lambda row: row["user_id"]))
    [talk] = take("ada conversations", lambda row: row["scope"] == SUPPORT)
    return before, (memories, talk, before.pop(f"ada conversations/{talk['id']}/messages"))


def differences(old, new, where):
    """Where `new` does not say what `old` said. It may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        # That release found no entities for a memory that was given none.
        for name in old.keys() - UNSTABLE - ({"entities"} if old.get("entities") == [] else set()):
            yield from differences(old[name], new.get(name, "absent"), f"{where} {name}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for place, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{where} {place}")
    elif old != new:
        yield f"{where}: {old!r:.300} became {new!r:.300}"


def assert_same(old, new):
    found = list(differences(old, new, ""))
    assert not found, "\n".join(found)


@pytest.fixture(scope="module")
def upgraded():
    """`restore` leaves the folder as that release had it, and `serve` upgrades it."""
    server = Server(environment=SETTINGS)
    try:
        restored = server.run("restore", RELEASE / "backup.tar")
        assert restored.returncode == 0, restored.stderr
        yield server.start()
    finally:
        server.close()


@pytest.fixture(scope="module")
def callers(upgraded):
    def caller(token):
        return Organisation(upgraded.url, ORG, "", token, "")

    def issued(*options):
        done = upgraded.run("token", f"--org={ORG}", "--json", *options)
        return json.loads(done.stdout)["token"]

    callers = {name: caller(issued(f"--username={name}")) for name in ("ada", "bob", "cleo")}
    for slug, options in (("coder", {"for_me": True}), ("helpdesk", {"default_scope": SUPPORT})):
        made = callers["ada"].http.post("/api/v1/tokens", json={"agent": slug, **options})
        callers[slug] = caller(made.json()["token"])
    callers["ada"].settle()
    return {name: each.http for name, each in callers.items()}


def found(caller, query, **more):
    reply = caller.post("/api/v1/recall", json={"query": query, **more}).raise_for_status()
    return reply.text


@pytest.mark.slow
def test_everybody_is_told_what_the_release_told_them(upgraded, callers):
    assert len(list(upgraded.folder.backups.iterdir())) == 1
    before, _ = as_released()
    now = answers(callers)
    assert now.keys() == before.keys()
    assert_same(before, now)


@pytest.mark.slow
def test_old_records_are_found_and_old_rules_hold(callers):
    ada, bob, cleo = (callers[name] for name in ("ada", "bob", "cleo"))
    assert "The launch is in July." in found(bob, "When is the launch?")
    assert "Drain the invoice queue" in found(bob, "How do I restart the worker?")
    assert "dentist moved" in found(bob, "dentist appointment")
    assert "dentist moved" not in found(ada, "dentist appointment")
    assert "four per cent" in found(ada, "salaries")
    assert "four per cent" not in found(bob, "salaries")
    # Through the link.
    checked = cleo.post("/api/v1/check", json={"action": "Use MongoDB."})
    assert "We need transactions." in checked.raise_for_status().text


def mem0_search(caller, user, query):
    body = {"query": query, "filters": {"user_id": user}}
    return caller.post("/compat/mem0/v3/memories/search/", json=body).raise_for_status().text


@pytest.mark.slow
def test_what_mem0_stored_for_a_user_is_now_theirs_alone(callers):
    ada, helpdesk = callers["ada"], callers["helpdesk"]
    _, (memories, talk, messages) = as_released()
    for user in ("u17", "u18"):
        theirs = [
            each | {"subject": user} for each in memories if each["labels"]["user_id"] == user
        ]
        now = ada.get("/api/v1/memories", params={"scope": SUPPORT, "subject": user}).json()
        assert_same(theirs, [each for each in now["results"] if each["subject"]])
    now = ada.get(f"/api/v1/conversations/{talk['id']}/messages", params={"subject": "u17"}).json()
    assert_same(messages, now)
    assert not re.search("peanuts|Lisbon", found(helpdesk, "allergic, and where they live"))
    assert "allergic to peanuts" in mem0_search(helpdesk, "u17", "peanuts allergy")
    assert "peanuts" not in mem0_search(helpdesk, "u18", "peanuts allergy")


@pytest.mark.slow
def test_a_synced_folder_is_kept_and_its_edits_flow_back(upgraded, callers, tmp_path):
    folder = shutil.copytree(RELEASE / "synced", tmp_path / "synced")
    token = callers["ada"].headers["Authorization"].removeprefix("Bearer ")
    main = folder / "MEMORY.md"
    main.write_text(main.read_text().replace("Renew the certificate.", "Renew both certificates."))
    with Teamlore(upgraded.url, token) as lore:
        report = sync(lore, folder, scope=BILLING)
        assert (report.created, report.updated, report.removed) == (0, 1, 0)
        assert report.conflicts + report.problems == []
        assert "Renew both certificates." in {each["text"] for each in lore.memories(scope=BILLING)}


def rows_of(file):
    """With each id replaced by what it names, since an import gives new ones."""
    rows = [json.loads(line) for line in file.splitlines()[1:]]
    names = {r["id"]: r.get("content") or r.get("text") or r["key"] for r in rows if "id" in r}
    spelt = (
        UUID.sub(lambda id: json.dumps(names.get(id[0], id[0]))[1:-1], json.dumps(r)) for r in rows
    )
    named = map(json.loads, spelt)
    return {(r["type"], *map(r.get, ("id", "source", "target"))): r for r in named}


@pytest.mark.parametrize("project", ["billing", "support"])
def test_an_export_is_imported_whole(cast, project):
    file = (RELEASE / f"{project}.jsonl").read_bytes()
    assert cast.zed.post(f"/import?scope={BILLING}", file)["skipped"] == 0
    again = cast.zed.send("GET", f"/export?scope={BILLING}").getvalue()
    assert_same(rows_of(file), rows_of(again))
    assert len(again.splitlines()) == len(file.splitlines())
    if project == "support":
        assert "peanuts" not in str(cast.zed.get("/memories"))
        assert "peanuts" in str(cast.zed.get("/memories?subject=u17"))
