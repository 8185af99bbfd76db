import os
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from teamlore_client import Teamlore, TeamloreError, credentials
from teamlore_client.commands.options import JsonOption, ScopeOption, current_scope
from teamlore_client.commands.output import Exit, fail, print_json, say, warn
from teamlore_client.connect import access, setup
from teamlore_client.connect.project import default_scope
from teamlore_client.connect.tool_settings import edits_for
from teamlore_client.connect.tools import TITLES, Tool, installed_tools
from teamlore_client.connect.verify import careful_reader, verify
from teamlore_client.hooks.capture import unsent_batches
from teamlore_client.hooks.hook import state_of
from teamlore_client.repository import Repository
from teamlore_client.scribe.quota import daily_calls
from teamlore_client.scribe.readers import AGENTS
from teamlore_client.text import count

_CAPTURED = """\
What will be shared, from your sessions of {tools} in this repository:
- Your prompts and the agent's replies are stored on {url}, private to you.
- The decisions, rejections and facts found in them are published to everyone in {scope}.
  You are shown each one, with a link to undo it. Your personal tastes go to your own scope.
- Commands and edits are sent to be checked against the team's rules.
- When a command fails, it and the few lines of its error are sent, with secrets removed, to look up
  a lesson. They are stored with the conversation, with the commands and file names that then fixed
  it, so that the careful reader can write one.
- The names of files that a memory is tied to are sent when they are read. Their content is not.
- Other tool output, thinking, subagents' conversations and text in <private> tags are not sent."""
_CURSOR_SHOWS_NOTHING = (
    "Cursor cannot show what was recorded. See it, and undo it, in the dashboard."
)
_SCRIBE_ON = """\
What it will use of your plan for {tools}:
- After a pause, before compaction and at the end, the tool reads its own conversation in the
  background, with your login and no tools, and takes careful notes.
- That is about one call for ten of your prompts, and at most {calls} a day. Each holds up to
  about 100,000 characters, and the team's memories nearest to them. --no-scribe declines this."""
_NEXT = {
    Tool.CLAUDE_CODE: "Start a new Claude Code session here to use it.",
    Tool.CODEX: "Start Codex here, trust the project, and then trust its hooks with /hooks.",
    Tool.COPILOT: "Start Copilot here, and trust the folder.",
    Tool.CURSOR: "Open this folder in Cursor, and switch on teamlore in its MCP settings.",
    Tool.GEMINI: "Start Gemini here, and trust the folder.",
    Tool.OPENCODE: "Start OpenCode here to use it.",
}


def command(
    tool: Annotated[
        Tool | None, typer.Argument(help="The tool to connect. Default: all that are installed.")
    ] = None,
    scope: ScopeOption = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Only test the connection.")] = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Remove the settings and revoke the token.")
    ] = False,
    scribe: Annotated[
        bool | None,
        typer.Option(
            "--scribe/--no-scribe",
            help="Let the hooks run the tool to extract memories, on your plan. Default: yes.",
            show_default=False,
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Give a coding tool this repository's shared memory."""
    repository = Repository(Path.cwd())
    if check and undo:
        fail("Choose one of --check and --undo.", Exit.USAGE)
    if scribe is not None and (check or undo):
        fail("--scribe and --no-scribe do not go with --check or --undo.", Exit.USAGE)
    tools = [tool] if tool else _find_tools(repository, connected=check or undo)
    if undo:
        reports = [_undo(each, repository, quiet=as_json) for each in tools]
    else:
        if not check:
            _connect(tools, repository, scope, scribe=scribe, yes=yes, as_json=as_json)
        reports = [_check(each, repository, quiet=as_json, tries_reader=check) for each in tools]
    if as_json:
        print_json(reports[0] if tool else reports)
    for report in reports:
        if not all(finding["ok"] for finding in report.get("checks", [])):
            repair = f"`lore connect {report['tool']}` repairs what it can."
            fail(f"The connection does not work yet. {repair}")
    for each in [] if check or undo else tools:
        say(f"{_NEXT[each]} `lore connect {each} --undo` disconnects.", stderr=as_json)


def _find_tools(repository: Repository, *, connected: bool) -> list[Tool]:
    if connected:
        tools = [tool for tool in Tool if credentials.connection(tool, repository.settings())]
        problem = "No tool is connected here."
    else:
        tools = installed_tools()
        problem = f"No coding tool was found on this machine. Name one: {', '.join(Tool)}."
    if not tools:
        fail(problem)
    return tools


def _connect(
    tools: list[Tool],
    repository: Repository,
    scope: str | None,
    *,
    scribe: bool | None,
    yes: bool,
    as_json: bool,
) -> None:
    if repository.root == Path.home().resolve():
        fail("Run this in a project's folder, not in your home folder.", Exit.USAGE)
    # Fail on a settings file that cannot be merged before creating anything.
    for edit in (edit for tool in tools for edit in edits_for(tool, repository.root)):
        edit.preview()
    earlier = {tool: credentials.connection(tool, repository.settings()) for tool in tools}
    with Teamlore() as lore:
        person = lore.me()
        if not person["principal"].startswith("person:"):
            fail("This is an agent's token. Connect with your own: `lore login`.", Exit.SIGNED_OUT)
        scope = current_scope(lore, scope) or default_scope(repository)
        if not scope.startswith("project:"):
            fail(f"Name a project, as in --scope project:{scope.split(':')[-1]}.", Exit.USAGE)
        say(_CAPTURED.format(url=lore.url, scope=scope, tools=_titles(tools)), stderr=as_json)
        if Tool.CURSOR in tools:
            say(_CURSOR_SHOWS_NOTHING, stderr=as_json)
        scribes = {
            tool: _may_scribe(tool, earlier[tool].get("scribe") if scribe is None else scribe)
            for tool in tools
        }
        if readers := [tool for tool in tools if scribes[tool]]:
            say(_SCRIBE_ON.format(tools=_titles(readers), calls=daily_calls()), stderr=as_json)
        if not access.role_in(person, scope):
            say(f"{scope} will be created, with you as its admin.", stderr=as_json)
        if not yes and sys.stdin.isatty():
            typer.confirm("Connect?", default=True, abort=True, err=True)
        for tool in tools:
            # Asked again, since the first tool may have created the project.
            connection = access.open_access(lore, lore.me(), tool, scope, earlier[tool])
            setup.install(tool, repository, connection | {"hooks": True, "scribe": scribes[tool]})
            if earlier[tool] and earlier[tool]["token"] != connection["token"]:
                _revoke(earlier[tool])
    if os.environ.get("TEAMLORE_SCOPE", scope) != scope:
        warn("TEAMLORE_SCOPE names another scope. Hooks follow it until you unset it.")


def _titles(tools: list[Tool]) -> str:
    *others, last = (TITLES[tool] for tool in tools)
    return f"{', '.join(others)} and {last}" if others else last


def _may_scribe(tool: Tool, chosen: bool | None) -> bool | None:
    """Whether the hooks may start the careful reader. None means to ask again next time."""
    if chosen is False:
        return False
    if tool not in AGENTS:
        return None
    if not shutil.which(AGENTS[tool]):
        warn(f"`{AGENTS[tool]}` is not on PATH, so the careful reader cannot run.")
        return None
    return True


def _check(tool: Tool, repository: Repository, *, quiet: bool, tries_reader: bool) -> dict:
    if not (connection := credentials.connection(tool, repository.settings())):
        fail(f"{tool} is not connected here. Run `lore connect {tool}`.")
    findings = list(verify(tool, repository.root, connection))
    has_scribe = tool in AGENTS and bool(connection.get("scribe"))
    if has_scribe and tries_reader:
        findings.append(careful_reader(AGENTS[tool]))
    unsent = len(unsent_batches(state_of(connection)))
    if not quiet:
        say(TITLES[tool], "bold")
        for works, detail in findings:
            say(f"{'ok    ' if works else 'FAILED'} {detail}", "green" if works else "red")
        if tool not in AGENTS:
            say("`lore scribe --with TOOL` has another tool read its conversations carefully.")
        elif not has_scribe:
            say(f"The careful reader is off. `lore connect {tool} --scribe` turns it on.")
        if unsent:
            say(f"The next hook will send {count(unsent, 'batch', 'batches')} of messages.")
    facts = {name: connection[name] for name in ("url", "scope", "agent")}
    checks = [{"ok": works, "detail": detail} for works, detail in findings]
    return {"tool": tool, **facts, "scribe": has_scribe, "checks": checks, "unsent_batches": unsent}


def _undo(tool: Tool, repository: Repository, *, quiet: bool) -> dict:
    connection = credentials.connection(tool, repository.settings())
    unsent = len(unsent_batches(state_of(connection))) if connection else 0
    changed = setup.uninstall(tool, repository, connection)
    revoked = bool(connection) and _revoke(connection)
    if unsent and not unsent_batches(state_of(connection)):
        warn(f"Dropped {count(unsent, 'batch', 'batches')} of messages that had not been sent.")
    if not quiet:
        for path in changed:
            say(f"Took Teamlore out of {path}.")
        if revoked:
            say("Revoked the token. Your agent and what it recorded stay on the server.")
        if not changed and not connection:
            say(f"{tool} was not connected here.")
    return {"tool": tool, "changed": [str(path) for path in changed], "revoked": revoked}


def _revoke(connection: dict) -> bool:
    try:
        access.revoke(connection)
    except TeamloreError as error:
        warn(
            f"The token {connection['token_id']} is gone from this machine, but could not be "
            f"revoked ({error.detail}). Revoke it in the dashboard."
        )
        return False
    return True
