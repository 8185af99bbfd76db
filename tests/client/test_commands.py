import ast
import json
import subprocess
import sys
import tomllib

from teamlore_client import Teamlore, credentials
from teamlore_client.commands.watch import _describe
from tests.client.samples import SCOPE, save
from tests.client.workstation import CLIENT, LORE


def test_login_keeps_the_token_private_and_outside_the_repository(signed_in, organisation):
    file = credentials.login_file()
    assert file.is_relative_to(signed_in.home)
    assert organisation.token in file.read_text()
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_a_wrong_token_is_not_saved(machine, server):
    machine.lore("login", server.url, input="wrong", expect=4)
    assert not credentials.login_file().exists()


def test_exit_codes_tell_failures_apart(machine, ada, organisation, relay, monkeypatch):
    assert "lore login" in machine.lore("recall", "launch", expect=4).stderr
    machine.export(TEAMLORE_URL=relay.url, TEAMLORE_TOKEN=organisation.token)
    refused = machine.lore("remember", "Launch.", "--scope", "project:absent", "--json", expect=1)
    assert (refused.stdout, "project:absent" in refused.stderr) == ("", True)
    machine.lore("export", expect=2)
    relay.stop()
    monkeypatch.setattr("teamlore_client.transport.backoff", lambda attempt: 0)
    assert relay.url in machine.lore("recall", "launch", expect=5).stderr


def test_stored_text_is_shown_as_text(signed_in):
    text = "Launch [red]in[/bold] May :smile:\x1b[2J"
    memory = signed_in.json("remember", text, "--scope", SCOPE, "--reason", "The fair is in June.")
    shown = signed_in.lore("recall", "launch in May").stdout
    assert "Launch [red]in[/bold] May :smile:" in shown
    assert "\x1b" not in shown
    assert "The fair is in June." in shown
    assert memory["url"] in shown


def test_ask_prints_the_answer_and_its_links(signed_in):
    memory = signed_in.json("remember", "Abacus works out [red]tax.", "--scope", SCOPE)
    shown = signed_in.lore("ask", "What is Abacus?").stdout
    assert "Abacus works out [red]tax." in shown
    assert f"[1] {memory['url']}" in shown
    assert signed_in.json("ask", "What is Zork?")["answered"] is False


def test_standard_input_is_decoded_like_a_file(signed_in):
    command = ("remember", "-", "--scope", SCOPE)
    assert "The café" in signed_in.lore(*command, input="The café.".encode("utf-16")).stdout
    refused = signed_in.lore(*command, input="The café.".encode("cp1252"), expect=1)
    assert "not UTF-8" in refused.stderr


def test_text_that_the_terminal_cannot_show_is_escaped(signed_in):
    signed_in.export(PYTHONIOENCODING="cp1252")
    shown = subprocess.check_output([*LORE, "remember", "Café in 東京.", "--scope", SCOPE])
    assert r"Café in \u6771\u4eac." in shown.decode("cp1252")


def test_check_exits_with_3_on_a_broken_rule_of_the_organisation(signed_in):
    rule = ("Do not use MongoDB.", "--kind", "rejection", "--reason", "We need joins.")
    signed_in.lore("remember", *rule, "--scope", "org")
    signed_in.export(TEAMLORE_SCOPE=SCOPE)
    blocked = signed_in.lore("check", "-", input="docker run -d --name db mongo:7", expect=3)
    assert "We need joins." in blocked.stdout
    assert signed_in.json("check", "Water the office plants.")["verdict"] == "clear"


def test_context_prints_only_the_block(signed_in):
    signed_in.lore("remember", "Never deploy on Fridays.", "--kind", "constraint", "--scope", SCOPE)
    text = signed_in.lore("context", "--scope", SCOPE).stdout.strip()
    assert text.startswith("<teamlore-context")
    assert text.endswith("</teamlore-context>")
    assert "Never deploy on Fridays." in text


def test_watch_resumes_and_filters(signed_in, ada):
    watch = ("watch", "--after", ada.latest_cursor(), "--scope", SCOPE, "--count", 1)
    ada.remember("Elsewhere.", scope="org")
    memory = ada.remember("Launch in May.", scope=SCOPE)
    assert signed_in.json(*watch)["object"] == memory["id"]
    assert "Launch in May." in signed_in.lore(*watch).stdout


def test_watch_shows_the_id_when_the_server_goes_away_after_an_event(ada, organisation, relay):
    cursor = ada.latest_cursor()
    memory = ada.remember("Launch in May.", scope=SCOPE)
    event = next(event for event in ada.events(cursor) if event["type"] == "memory.created")
    relay.stop()
    with Teamlore(relay.url, organisation.token, retries=0) as lore:
        assert _describe(lore, event).endswith(memory["id"])


def test_an_export_loads_into_another_project_once(signed_in, ada):
    ada.remember("Launch in the café.", scope=SCOPE, kind="decision", reason="It is near.")
    ada.create_project("copy")
    signed_in.lore("export", "billing.jsonl", "--scope", SCOPE)
    file = signed_in.repository / "billing.jsonl"
    assert all(json.loads(line) for line in file.read_text().splitlines())
    file.write_text(file.read_text(), encoding="utf-16", newline="\r\n")
    assert signed_in.json("import", file, "--dry-run")["memories"] == 1
    assert signed_in.json("import", file, "--scope", "project:copy")["added"] == 1
    assert signed_in.json("import", file, "--scope", "project:copy")["added"] == 0
    copies = [(m["text"], m["reason"]) for m in ada.memories(scope="project:copy")]
    assert copies == [("Launch in the café.", "It is near.")]


def test_an_export_with_a_damaged_line_stores_nothing(signed_in, ada):
    ada.remember_many({"scope": SCOPE, "text": text} for text in ("Launch in May.", "Use A4."))
    ada.create_project("copy")
    export = b"".join(ada.export_lines(SCOPE))
    file = save("billing.jsonl", export.replace(b'"Use A4."', b'"Use A4." ~', 1))
    errors = signed_in.lore("import", file, "--scope", "project:copy", expect=1).stderr
    assert "not valid JSON" in errors
    assert list(ada.memories(scope="project:copy")) == []


def test_a_failed_export_leaves_the_earlier_file(signed_in):
    file = signed_in.repository / "billing.jsonl"
    file.write_text("earlier")
    signed_in.lore("export", file, "--scope", "project:absent", expect=1)
    assert file.read_text() == "earlier"


def test_eval_reruns_saved_misses(signed_in, ada):
    assert "no saved misses" in signed_in.lore("eval", "--scope", SCOPE).stdout
    launch = ada.remember("The launch is in May.", scope=SCOPE)
    gone = ada.remember("Invoices are rounded down.", scope=SCOPE)
    for query, memory in (("When is the launch?", launch), ("How are invoices rounded?", gone)):
        ada.request("POST", "/cases", {"scope": SCOPE, "query": query, "expected": [memory["id"]]})
    ada.forget(gone["id"])
    report = signed_in.json("eval", "--scope", SCOPE)
    assert (report["recall"], report["in_context"]) == (0.5, 0.5)
    assert 0 < report["tokens"] <= 2000
    assert "50%" in signed_in.lore("eval", "--scope", SCOPE, "--fail-under", 0.9, expect=1).stdout


def test_the_client_imports_only_what_it_declares():
    project = tomllib.loads((CLIENT / "pyproject.toml").read_text())["project"]
    declared = " ".join(
        [*project["dependencies"], *map(str, project.get("optional-dependencies", {}).values())]
    )
    imported = set()
    for file in CLIENT.glob("teamlore_client/**/*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.split(".")[0])
    outside = imported - sys.stdlib_module_names - {"teamlore_client"}
    assert {name for name in outside if name.replace("_", "-") not in declared} == set()
    assert "django" not in declared.lower()
