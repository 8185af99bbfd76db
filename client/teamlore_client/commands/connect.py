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
from teamlore_client.connect.tools import Tool, edits_for
from teamlore_client.connect.verify import careful_reader, verify
from teamlore_client.hooks.capture import unsent_batches
from teamlore_client.hooks.hook import state_of
from teamlore_client.repository import Repository
from teamlore_client.scribe.quota import daily_calls
from teamlore_client.text import count

_CAPTURED = """\
What will be shared, from Claude Code sessions in this repository:
- Your prompts and Claude's replies are stored on {url}, private to you.
- The decisions, rejections and facts found in them are published to everyone in {scope}.
  You are shown each one, with a link to undo it. Your personal tastes go to your own scope.
- Commands and edits are sent to be checked against the team's rules.
- Tool output, thinking, subagents' conversations and text in <private> tags are not sent."""
_SCRIBE_ON = """\
What it will use of your Claude plan:
- After a pause, before compaction and at the end, `claude -p` reads the conversation in the
  background, with your login and no tools, and takes careful notes.
- That is about one call for ten of your prompts, and at most {calls} a day. Each holds up to
  about 100,000 characters, and the team's memories nearest to them. --no-scribe declines this."""
_SCRIBE_OFF = "The careful reader is off. `lore connect claude-code --scribe` turns it on."
_CALLED = """\
What will be shared, from {tool} in this repository:
- What its model passes to Teamlore's tools goes to {url}. No transcript is sent.
- What it remembers is published to everyone in {scope}, in your agent's name."""
_NEXT = {
    Tool.CLAUDE_CODE: "Start a new Claude Code session here to use it.",
    Tool.CURSOR: "Open this folder in Cursor, and switch on teamlore in its MCP settings.",
    Tool.CODEX: "Start Codex here. It reads a project's settings once you trust the project.",
}


def command(
    tool: Annotated[Tool, typer.Argument(help="The tool to connect.")],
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
            help="Let the hooks run `claude` to extract memories, on your plan. Default: yes.",
            show_default=False,
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Give a coding tool this repository's shared memory."""
    repository = Repository(Path.cwd())
    connection = credentials.connection(tool, repository.settings())
    if check and undo:
        fail("Choose one of --check and --undo.", Exit.USAGE)
    if scribe is not None and (check or undo):
        fail("--scribe and --no-scribe do not go with --check or --undo.", Exit.USAGE)
    if undo:
        _undo(tool, repository, connection, as_json=as_json)
    elif not check:
        connection = _connect(
            tool, repository, connection, scope, scribe=scribe, yes=yes, as_json=as_json
        )
        _check(tool, repository, connection, as_json=as_json)
        say(f"{_NEXT[tool]} `lore connect {tool} --undo` disconnects.", stderr=as_json)
    elif connection:
        _check(tool, repository, connection, as_json=as_json, tries_reader=True)
    else:
        fail(f"{tool} is not connected here. Run `lore connect {tool}`.")


def _connect(
    tool: Tool,
    repository: Repository,
    earlier: dict,
    scope: str | None,
    *,
    scribe: bool | None,
    yes: bool,
    as_json: bool,
) -> dict:
    if repository.root == Path.home().resolve():
        fail("Run this in a project's folder, not in your home folder.", Exit.USAGE)
    # Fail on a settings file that cannot be merged before creating anything.
    for edit in edits_for(tool, repository.root):
        edit.preview()
    with Teamlore() as lore:
        person = lore.me()
        if not person["principal"].startswith("person:"):
            fail("This is an agent's token. Connect with your own: `lore login`.", Exit.SIGNED_OUT)
        scope = current_scope(lore, scope) or default_scope(repository)
        if not scope.startswith("project:"):
            fail(f"Name a project, as in --scope project:{scope.split(':')[-1]}.", Exit.USAGE)
        notice = _CAPTURED if tool is Tool.CLAUDE_CODE else _CALLED
        say(notice.format(url=lore.url, scope=scope, tool=tool.title()), stderr=as_json)
        if tool is Tool.CLAUDE_CODE:
            scribe = _offer_scribe(earlier.get("scribe") if scribe is None else scribe, as_json)
        if not access.role_in(person, scope):
            say(f"{scope} will be created, with you as its admin.", stderr=as_json)
        if not yes and sys.stdin.isatty():
            typer.confirm("Connect?", default=True, abort=True, err=True)
        connection = access.open_access(lore, person, tool, scope, earlier)
    connection = connection | {"scribe": scribe}
    setup.install(tool, repository, connection)
    if earlier and earlier["token"] != connection["token"]:
        _revoke(earlier)
    if tool is Tool.CLAUDE_CODE and os.environ.get("TEAMLORE_SCOPE", scope) != scope:
        warn("TEAMLORE_SCOPE names another scope. Hooks follow it until you unset it.")
    return connection


def _offer_scribe(chosen: bool | None, as_json: bool) -> bool | None:
    """Whether the hooks may start the careful reader. None means to ask again next time."""
    if chosen is False:
        return False
    if not shutil.which("claude"):
        warn("`claude` is not on PATH, so the careful reader cannot run.")
        return None
    say(_SCRIBE_ON.format(calls=daily_calls()), stderr=as_json)
    return True


def _check(
    tool: Tool,
    repository: Repository,
    connection: dict,
    *,
    as_json: bool,
    tries_reader: bool = False,
) -> None:
    findings = list(verify(tool, repository.root, connection))
    has_scribe = tool is Tool.CLAUDE_CODE and bool(connection.get("scribe"))
    if has_scribe and tries_reader:
        findings.append(careful_reader())
    unsent = len(unsent_batches(state_of(connection)))
    if as_json:
        facts = {name: connection[name] for name in ("url", "scope", "agent")}
        facts["scribe"] = has_scribe
        checks = [{"ok": works, "detail": detail} for works, detail in findings]
        print_json({"tool": tool, **facts, "checks": checks, "unsent_batches": unsent})
    else:
        for works, detail in findings:
            say(f"{'ok    ' if works else 'FAILED'} {detail}", "green" if works else "red")
        if tool is Tool.CLAUDE_CODE and not has_scribe:
            say(_SCRIBE_OFF)
        if unsent:
            say(f"The next hook will send {count(unsent, 'batch', 'batches')} of messages.")
    if not all(works for works, _ in findings):
        fail(f"The connection does not work yet. `lore connect {tool}` repairs what it can.")


def _undo(tool: Tool, repository: Repository, connection: dict, *, as_json: bool) -> None:
    unsent = len(unsent_batches(state_of(connection))) if connection else 0
    changed = setup.uninstall(tool, repository, connection)
    revoked = bool(connection) and _revoke(connection)
    if unsent and not unsent_batches(state_of(connection)):
        warn(f"Dropped {count(unsent, 'batch', 'batches')} of messages that had not been sent.")
    if as_json:
        print_json({"tool": tool, "changed": [str(path) for path in changed], "revoked": revoked})
        return
    for path in changed:
        say(f"Took Teamlore out of {path}.")
    if revoked:
        say("Revoked the token. Your agent and what it recorded stay on the server.")
    if not changed and not connection:
        say(f"{tool} was not connected here.")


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
