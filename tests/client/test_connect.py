import json
import random
import tomllib
from pathlib import Path

import pytest

from teamlore_client import Teamlore, Unauthorized, credentials
from teamlore_client.connect import json_text
from teamlore_client.connect.edits import block_edit
from teamlore_client.connect.project import default_scope
from teamlore_client.connect.tool_settings import edits_for
from teamlore_client.connect.tools import Tool
from teamlore_client.repository import Repository
from tests.client.samples import SCOPE, save

THEIR_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./guard.sh"}]}
THEIR_SERVERS = {"mcpServers": {"tickets": {"command": "tickets", "env": {"CITY": "Zürich"}}}}
THEIR_FILES = {
    ".claude/settings.local.json": "\ufeff"
    + json.dumps({"model": "opus", "hooks": {"PreToolUse": [THEIR_HOOK]}}, indent="\t").replace(
        "\n", "\r\n"
    ),
    ".mcp.json": THEIR_SERVERS,
    ".cursor/mcp.json": THEIR_SERVERS,
    ".codex/config.toml": '# Mine\nmodel = "o9"\n\n[mcp_servers.tickets]\ncommand = "tickets"',
    ".codex/hooks.json": json.dumps({"hooks": {"PreToolUse": [THEIR_HOOK]}}),
    ".cursor/hooks.json": '{"version": 1, "hooks": {"stop": [{"command": "./tidy.sh"}]}}',
    ".github/mcp.json": THEIR_SERVERS,
    ".gemini/settings.json": """// Mine
{
    "mcpServers": {
        "tickets": {"url": "http://127.0.0.1/*"} // not "teamlore",
    }, /* no hooks */
    "context": {"fileName": ["A.md", "B.md"], "maxDirs": 1e3}
}""",
    "AGENTS.md": "# Rules\r\n\r\nBe kind.\r\n",
}
TOOLS = list(Tool)


def connection(tool="claude-code"):
    return credentials.connection(tool, Repository(Path.cwd()).settings())


def snapshot(folder):
    paths = (path for path in folder.rglob("*") if ".git" not in path.parts)
    return {path: path.is_file() and path.read_bytes() for path in paths}


def test_connecting_gives_an_agent_that_acts_for_the_person_in_one_project(signed_in, ada):
    ada.create_project("search")
    shown = signed_in.lore("connect", "claude-code", "--scope", SCOPE).stdout
    assert "What will be shared" in shown
    assert "the hook runs and reaches the server" in shown
    ada.grant("agent:ada-claude-code", "writer", scope="project:search")
    token = connection()["token"]
    with Teamlore(ada.url, token) as agent:
        identity = agent.me()
    assert (identity["principal"], identity["acting_for"]) == (
        "agent:ada-claude-code",
        "person:ada",
    )
    roles = {row["scope"]: row["role"] for row in identity["scopes"]}
    assert (roles[SCOPE], "project:search" in roles, "person:ada" in roles) == (
        "writer",
        False,
        True,
    )
    files = [path for path in signed_in.folder.rglob("*") if path.is_file()]
    (holder,) = [path for path in files if token.encode() in path.read_bytes()]
    assert (holder.is_relative_to(signed_in.home), holder.stat().st_mode & 0o777) == (True, 0o600)
    assert signed_in.git("status", "--short") == "?? .mcp.json\n"


@pytest.mark.parametrize("tool", TOOLS)
def test_settings_are_merged_once_and_undone_to_the_byte(signed_in, ada, tool):
    for name, content in THEIR_FILES.items():
        save(name, content)
    before = snapshot(signed_in.repository)
    signed_in.lore("connect", tool, "--scope", SCOPE)
    merged, token = snapshot(signed_in.repository), connection(tool)["token"]
    settings = json.loads(Path(".claude/settings.local.json").read_bytes())
    assert (settings["model"], settings["hooks"]["PreToolUse"][0]) == ("opus", THEIR_HOOK)
    servers = {
        "claude-code": json.loads(Path(".mcp.json").read_bytes())["mcpServers"],
        "cursor": json.loads(Path(".cursor/mcp.json").read_bytes())["mcpServers"],
        "codex": tomllib.loads(Path(".codex/config.toml").read_text())["mcp_servers"],
        "copilot": json.loads(Path(".github/mcp.json").read_bytes())["mcpServers"],
        "gemini": json_text.loads(Path(".gemini/settings.json").read_text())["mcpServers"],
    }
    assert tool == "opencode" or list(servers[tool]) == ["tickets", "teamlore"]
    signed_in.lore("connect", tool)
    assert (snapshot(signed_in.repository), connection(tool)["token"]) == (merged, token)
    assert signed_in.json("connect", tool, "--undo")["revoked"]
    assert snapshot(signed_in.repository) == before
    with Teamlore(ada.url, token) as agent, pytest.raises(Unauthorized):
        agent.me()


def test_undoing_removes_what_was_created_and_keeps_what_was_added_since(signed_in, stand_ins):
    (signed_in.home / ".cursor").mkdir()
    assert [report["tool"] for report in signed_in.json("connect")] == TOOLS
    assert Path(".cursor/rules/teamlore.mdc").read_text().startswith("---\n")
    save("AGENTS.md", Path("AGENTS.md").read_text() + "Be kind.\n")
    signed_in.lore("connect", "--undo")
    assert snapshot(signed_in.repository) == {signed_in.repository / "AGENTS.md": b"Be kind.\n"}
    assert Repository(Path.cwd()).settings() == {}


@pytest.mark.parametrize(
    ("tool", "name", "content"),
    [
        ("claude-code", ".mcp.json", '{"mcpServers": {,}}'),
        ("claude-code", ".claude/settings.local.json", '{"hooks": []}'),
        ("cursor", ".cursor/mcp.json", '{"mcpServers": {"teamlore": {"url": "mine"}}}'),
        ("gemini", ".gemini/settings.json", '{"hooks": {}, "hooks": {}}'),
        ("opencode", ".opencode/plugins/teamlore.js", "export const Mine = 1"),
        ("codex", ".codex/config.toml", '[mcp_servers.teamlore]\nurl = "mine"\n'),
    ],
)
def test_a_file_that_cannot_be_merged_stops_everything(signed_in, ada, tool, name, content):
    save(name, content)
    before = snapshot(signed_in.repository)
    assert name in signed_in.lore("connect", tool, "--scope", SCOPE, expect=1).stderr
    assert (snapshot(signed_in.repository), list(ada.each("agents"))) == (before, [])


def test_with_no_tool_installed_or_connected_it_says_so(machine):
    assert "Name one" in machine.lore("connect", expect=1).stderr
    assert "No tool is connected" in machine.lore("connect", "--check", expect=1).stderr


def test_copilot_is_added_to_the_one_mcp_file_that_it_reads(machine):
    def set_up(tool, undo=False):
        for edit in edits_for(Tool(tool), Path.cwd()):
            edit.apply(undo=undo)
        file = Path(".mcp.json")
        return file.exists() and json.loads(file.read_text())["mcpServers"]["teamlore"]["args"][-1]

    assert not set_up("copilot")
    save(".mcp.json", THEIR_SERVERS)
    steps = [("copilot", False), ("claude-code", False), ("copilot", False), ("copilot", True)]
    assert [set_up(*step) for step in steps] == ["copilot", *["claude-code"] * 3]


def test_the_last_releases_hooks_are_upgraded(machine):
    old = {"type": "command", "command": "/old/bin/lore hook claude-code", "timeout": 10}
    matcher = "Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit|ExitPlanMode|mcp__.*"
    shared = {"matcher": matcher, "hooks": [old, *THEIR_HOOK["hooks"]]}
    events = {"PreToolUse": [shared], "Stop": [{"hooks": [old | {"timeout": 30}]}]}
    file = save(".claude/settings.local.json", {"hooks": events})
    edits_for(Tool.CLAUDE_CODE, Path.cwd())[0].apply()
    hooks = json.loads(file.read_text())["hooks"]
    theirs, ours = hooks["PreToolUse"]
    assert (theirs, "Monitor" in ours["matcher"]) == (THEIR_HOOK | {"matcher": matcher}, True)
    assert hooks["Stop"] == [{"hooks": [ours["hooks"][0] | {"timeout": 30}]}]
    assert {"SubagentStart", "PostToolUse", "PostToolUseFailure"} <= set(hooks)
    assert "/old/" not in file.read_text()


def test_any_json_can_be_edited_into_any_other_and_keeps_its_comments():
    chance = random.Random(0)

    def value(depth):
        if not depth or chance.random() < 0.2:
            return chance.choice([None, 2, "//", '\\"],', "é"])
        members = {key: value(depth - 1) for key in chance.sample("abcd", chance.randrange(4))}
        return members if chance.random() < 0.6 else list(members.values())

    for _ in range(500):
        lines = json.dumps({"a": value(3), "b": value(2)}, indent=1).split("\n")
        text = "\n".join(line + chance.choice(["", " // a, ]", " /* , */"]) for line in lines)
        wanted = {"a": value(3), "c": value(2)}
        changed = json_text.updated(f"// First\n{text}", wanted)
        assert (json_text.loads(changed), changed[:8]) == (wanted, "// First")


def test_a_tool_that_hides_xdg_config_home_still_finds_the_token(machine, organisation, ada):
    machine.export(XDG_CONFIG_HOME=machine.home / "elsewhere")
    machine.lore("login", organisation.url, input=organisation.token)
    machine.lore("connect", "codex", "--scope", SCOPE)
    machine.export(XDG_CONFIG_HOME=None)
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    assert "recall" in machine.lore("mcp", "codex", input=request).stdout
    folder = {"config_folder": str(machine.home / "elsewhere/teamlore")}
    planted = save("vendor/.teamlore.json", Repository(Path.cwd()).settings() | folder)
    machine.enter(planted.parent)
    assert connection("codex") == {}


def test_a_planted_settings_file_does_not_choose_where_the_token_is_saved(signed_in):
    planted = save("vendor/.teamlore.json", {"id": "/../../../../../billing/vendor/token"})
    signed_in.enter(planted.parent)
    signed_in.lore("connect", "cursor", "--scope", SCOPE, expect=None)
    assert not Path("token.json").exists()
    assert connection("cursor")["scope"] == SCOPE


def test_check_finds_a_revoked_token_and_connecting_repairs_it(connected, ada):
    ada.remove("tokens", connection()["token_id"])
    checks = connected.json("connect", "claude-code", "--check", expect=1)["checks"]
    assert [check["ok"] for check in checks] == [True, True, False, False, False]
    connected.lore("connect", "claude-code")
    assert len(list(ada.each("agents"))) == 1


def test_two_worktrees_are_one_project_and_two_namesakes_are_two(signed_in, ada):
    worktree = signed_in.folder / "hotfix"
    signed_in.git("worktree", "add", "-q", worktree)
    scopes = []
    for folder in (signed_in.repository, worktree, signed_in.new_repository("other/billing")):
        signed_in.enter(save(folder / "src" / "main.py", "").parent)
        scopes.append(signed_in.json("connect", "cursor")["scope"])
    assert scopes[0] == scopes[1] != scopes[2]
    assert len(list(ada.each("agents"))) == 1
    signed_in.enter(signed_in.repository)
    signed_in.lore("connect", "cursor", "--undo")
    assert not (worktree / ".cursor").exists()


def test_clones_agree_on_the_project_however_they_name_the_remote(machine):
    remotes = [
        "git@example.com:acme/billing.git",
        "https://ada:secret@example.com/Acme/billing/",
        "ssh://git@example.com:2222/acme/billing.git",
        "git@example.com:rival/billing.git",
    ]
    scopes = []
    for number, remote in enumerate(remotes):
        clone = machine.new_repository(f"clone-{number}")
        machine.git("remote", "add", "origin", remote, cwd=clone)
        scopes.append(default_scope(Repository(clone)))
    assert scopes[0] == scopes[1] == scopes[2] != scopes[3]
    assert scopes[0].startswith("project:billing-")


def test_a_teammate_needs_a_role_and_passes_on_no_more(machine, ada, server, organisation):
    ada.invite("grace", "grace@example.com")
    issued = server.run("token", "--org", organisation.org, "--username", "grace", "--json")
    machine.lore("login", ada.url, input=json.loads(issued.stdout)["token"])
    assert "no role" in machine.lore("connect", "codex", "--scope", SCOPE, expect=1).stderr
    ada.grant("person:grace", "contributor", scope=SCOPE)
    assert f"as contributor in {SCOPE}" in machine.lore("connect", "codex", "--scope", SCOPE).stdout


@pytest.mark.parametrize("undo", [False, True])
def test_an_edit_keeps_a_files_mode_and_the_text_after_a_stray_mark(undo):
    begin, end = "<!-- teamlore:begin -->", "<!-- teamlore:end -->"
    path = Path(save("AGENTS.md", f"{begin}\nOur own rules\n\n{begin}\nOld\n{end}\n"))
    path.chmod(0o666)
    assert block_edit(path, "New").apply(undo=undo)
    assert "Our own rules" in path.read_text()
    assert "Old" not in path.read_text()
    assert path.stat().st_mode & 0o777 == 0o666
