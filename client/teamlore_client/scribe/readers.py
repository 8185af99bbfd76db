"""The programs that answer a reading. Coding agents run headless, with no tools and no hooks."""

import json
import os
import re
import shutil
import sys
import tempfile
import tomllib
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path

from teamlore_client.private_files import make_folder, state_folder, write_json
from teamlore_client.scribe.process import BadAnswer, ReaderFailed, failure, find, run
from teamlore_client.text import one_line
from teamlore_client.transcripts import as_object
from teamlore_client.types import NewReading, Record

# A reading is leased for ten minutes.
DEFAULT_SECONDS = 480.0
_CODEX_FEATURES = [
    "hooks",
    "shell_tool",
    "unified_exec",
    "multi_agent",
    "apps",
    "plugins",
    "view_image",
    "image_generation",
    "goals",
    "sleep_tool",
    "browser_use",
    "computer_use",
    "tool_suggest",
    "memories",
    "shell_snapshot",
]
_CODEX_SETTINGS = (
    "notify=[]",
    "web_search=disabled",
    "agents.enabled=false",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
)
_CODEX_MODEL_WITHOUT_TOOLS: Record = {
    "tool_mode": None,
    "multi_agent_version": None,
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "shell_type": "disabled",
}
_GEMINI_SETTINGS = {
    # Gemini's API rejects an empty tool list, so offer one harmless tool.
    "tools": {"core": ["list_background_processes"], "discoveryCommand": "", "sandbox": False},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "experimental": {"enableAgents": False, "autoMemory": False},
}


class Agent(StrEnum):
    CLAUDE = "claude"
    CODEX = "codex"
    COPILOT = "copilot"
    GEMINI = "gemini"
    OPENCODE = "opencode"


# The reader for each tool's conversations, whose keys start with the tool's name.
AGENTS = {"claude-code" if agent is Agent.CLAUDE else agent.value: agent for agent in Agent}


@dataclass(frozen=True)
class Reader:
    name: str
    answer: Callable[[NewReading], Record]


def agent_for_conversation(key: str) -> Agent | None:
    """Return the agent that a conversation came from, by the prefix of its key."""
    found = re.fullmatch(r"(.+)-[0-9a-f]{32}", key)
    return AGENTS.get(found[1]) if found else None


def agent_reader(agent: Agent, seconds: float = DEFAULT_SECONDS) -> Reader:
    find(agent)
    ask = {
        Agent.CLAUDE: _claude,
        Agent.CODEX: _codex,
        Agent.COPILOT: _copilot,
        Agent.GEMINI: _gemini,
        Agent.OPENCODE: _opencode,
    }[agent]
    return Reader(agent.value, lambda reading: ask(reading, seconds))


def command_reader(command: str, seconds: float = DEFAULT_SECONDS) -> Reader:
    """The person's own command line, run by the shell in the current folder."""
    shell = ["cmd", "/c"] if sys.platform == "win32" else ["/bin/sh", "-c"]

    def ask(reading: NewReading) -> Record:
        text = json.dumps(reading)
        result = run([*shell, command], input=text, folder=None, seconds=seconds, name="--command")
        if result.returncode:
            raise failure(result)
        return _answer_in(result.stdout)

    return Reader("command", ask)


def _claude(reading: NewReading, seconds: float) -> Record:
    with _folders(reading["instructions"]) as (empty, instructions):
        command = [
            *("claude", "-p", "--output-format", "json"),
            *("--json-schema", json.dumps(reading["schema"])),
            *("--system-prompt-file", str(instructions)),
            *("--tools", "", "--settings", '{"disableAllHooks":true}'),
            *("--strict-mcp-config", "--no-session-persistence", "--disable-slash-commands"),
        ]
        # Without attachments, an @path in the conversation does not bring in that file.
        variables = {"CLAUDE_CODE_SAFE_MODE": "1", "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}
        text = _input(reading)
        result = run(command, input=text, folder=empty, seconds=seconds, variables=variables)
    reply = _json(result.stdout)
    # With `verbose` in the person's settings, the result is the last of a list.
    reply = as_object(reply[-1] if isinstance(reply, list) and reply else reply)
    if reply.get("subtype") == "error_max_structured_output_retries":
        raise BadAnswer("Claude gave up on fitting its answer to the schema.")
    if result.returncode or reply.get("is_error") or not reply:
        raise failure(result, reply.get("result") or reply.get("errors") or reply.get("subtype"))
    answer = reply.get("structured_output")
    return answer if isinstance(answer, dict) else _answer_in(str(reply.get("result") or ""))


def _codex(reading: NewReading, seconds: float) -> Record:
    with _folders(reading["instructions"]) as (empty, instructions):
        schema, answer = instructions.with_name("schema.json"), instructions.with_name("answer")
        write_json(schema, reading["schema"])
        command = [
            *("codex", "exec", "--json", "--output-schema", str(schema), "-o", str(answer)),
            *("--ephemeral", "--skip-git-repo-check", "-s", "read-only"),
            *("-c", f"model_instructions_file={json.dumps(str(instructions), ensure_ascii=False)}"),
            *_codex_without_tools(empty, instructions.with_name("models.json")),
            "-",
        ]
        result = run(command, input=_input(reading), folder=empty, seconds=seconds)
        if result.returncode or not answer.exists():
            last_event = as_object(_json(result.stdout.strip().rpartition("\n")[2]))
            raise failure(result, _error_in(last_event))
        return _answer_in(answer.read_text("utf-8", "replace"))


def _codex_without_tools(folder: Path, catalogue_file: Path) -> list[str]:
    """Disable tools one by one. The person's config must load, since it names the provider."""
    settings = [*_CODEX_SETTINGS, *(f"mcp_servers.{name}.enabled=false" for name in _codex_mcp())]
    # Some tools come with a model's entry in the catalogue, and have no switch.
    catalogue = _json(run(["codex", "debug", "models"], folder=folder, seconds=60).stdout)
    if models := as_object(catalogue).get("models"):
        write_json(catalogue_file, {"models": [m | _CODEX_MODEL_WITHOUT_TOOLS for m in models]})
        settings.append(f"model_catalog_json={json.dumps(str(catalogue_file), ensure_ascii=False)}")
    # Codex refuses to switch off a feature that it does not know.
    listed = run(["codex", "features", "list"], folder=folder, seconds=60).stdout.split()
    known = listed if "shell_tool" in listed else _CODEX_FEATURES
    return [
        *(part for setting in settings for part in ("-c", setting)),
        *(part for name in _CODEX_FEATURES if name in known for part in ("--disable", name)),
    ]


def _codex_mcp() -> set[str]:
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    names: set[str] = set()
    for file in (home / "config.toml", Path("/etc/codex/config.toml")):
        try:
            names.update(tomllib.loads(file.read_text("utf-8-sig")).get("mcp_servers", {}))
        except FileNotFoundError:
            continue
        except ValueError as error:
            raise ReaderFailed(f"{file} cannot be read: {error}") from None
    return names


def _gemini(reading: NewReading, seconds: float) -> Record:
    # Gemini records every folder that it has run in, so always use the same one.
    folder = state_folder() / "gemini"
    make_folder(folder)
    write_json(folder / ".gemini/settings.json", _GEMINI_SETTINGS)
    session = str(uuid.uuid4())
    command = [
        *("gemini", "--output-format", "json", "--session-id", session),
        *("--extensions", "none", "--allowed-mcp-server-names", "none", "--prompt", ""),
    ]
    with _folders(_with_schema(reading)) as (temporary, instructions):
        # The folder's settings count only when it is trusted, and --skip-trust comes too late.
        variables = {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_SYSTEM_MD": str(instructions)}
        # After a failure, Gemini writes the whole request to a temporary file.
        variables |= dict.fromkeys(("TMPDIR", "TEMP"), str(temporary))
        # Gemini takes whatever follows an @ for a file to bring in.
        text = _input(reading).replace("@", "\\u0040")
        try:
            result = run(command, input=text, folder=folder, seconds=seconds, variables=variables)
        finally:
            home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())
            for copy in home.glob(f".gemini/tmp/*/chats/session-*-{session[:8]}.json*"):
                copy.unlink(missing_ok=True)
    reply = as_object(_json(result.stdout) or _json("{" + result.stderr.rpartition("\n{")[2]))
    if result.returncode or "response" not in reply:
        raise failure(result, _error_in(reply))
    return _answer_in(str(reply["response"]))


def _copilot(reading: NewReading, seconds: float) -> Record:
    session = str(uuid.uuid4())
    command = [
        *("copilot", "--output-format", "json", "--session-id", session),
        # An empty list would mean every tool, so this names one that does not exist.
        *("--available-tools=none", "--disable-builtin-mcps", "--no-custom-instructions"),
        *("--no-ask-user", "--no-remote-export", "--no-auto-update"),
    ]
    # It has no option for a system prompt.
    text = f"{_with_schema(reading)}\n\nThe input:\n{_input(reading)}"
    with _folders("") as (empty, _):
        try:
            result = run(command, input=text, folder=empty, seconds=seconds)
        finally:
            home = Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot")
            shutil.rmtree(home / "session-state" / session, ignore_errors=True)
    last = {event.get("type"): as_object(event.get("data")) for event in _events(result.stdout)}
    if result.returncode or "assistant.message" not in last:
        raise failure(result, last.get("session.error", {}).get("message"))
    return _answer_in(str(last["assistant.message"].get("content")))


def _opencode(reading: NewReading, seconds: float) -> Record:
    with _folders(_with_schema(reading)) as (empty, instructions):
        no_tools = {"permission": {"*": "deny"}}
        agent = {"mode": "primary", "prompt": f"{{file:{instructions.as_posix()}}}", **no_tools}
        settings = as_object(_json(os.environ.get("OPENCODE_CONFIG_CONTENT", "")))
        settings |= {
            "agent": {"teamlore": agent},
            "share": "disabled",
            "snapshot": False,
            **no_tools,
        }
        # OpenCode takes its folder from PWD.
        variables = {"OPENCODE_CONFIG_CONTENT": json.dumps(settings), "PWD": str(empty)}
        opencode = partial(run, folder=empty, variables=variables)
        # With a title, no second call is spent on making one.
        options = ("--pure", "--agent", "teamlore", "--format", "json", "--title", "Teamlore")
        result = opencode(["opencode", "run", *options], input=_input(reading), seconds=seconds)
        last = {event.get("type"): event for event in _events(result.stdout)}
        for session in {event["sessionID"] for event in last.values() if "sessionID" in event}:
            with suppress(ReaderFailed):
                opencode(["opencode", "session", "delete", "--pure", session], seconds=60)
    if result.returncode or "text" not in last:
        error = as_object(last.get("error", {}).get("error"))
        raise failure(result, as_object(error.get("data")).get("message") or error.get("name"))
    return _answer_in(str(as_object(last["text"].get("part")).get("text")))


def _with_schema(reading: NewReading) -> str:
    """The instructions for a tool that cannot be given a schema."""
    schema = json.dumps(reading["schema"])
    return f"{reading['instructions']}\n\nAnswer with JSON alone, which fits this schema:\n{schema}"


def _events(output: str) -> list[dict]:
    return [as_object(_json(line)) for line in output.split("\n")]


@contextmanager
def _folders(instructions: str) -> Iterator[tuple[Path, Path]]:
    """An empty folder to work in, and beside it a file with the instructions."""
    with tempfile.TemporaryDirectory(prefix="lore-scribe-", ignore_cleanup_errors=True) as name:
        empty, file = Path(name, "empty"), Path(name, "instructions.md")
        empty.mkdir()
        file.write_text(instructions, "utf-8")
        yield empty, file


def _input(reading: NewReading) -> str:
    return json.dumps(reading["input"], ensure_ascii=False)


def _answer_in(text: str) -> Record:
    """A model may put a fence or a sentence around its JSON."""
    answer = _json(text) or _json(text[text.find("{") : text.rfind("}") + 1])
    if not isinstance(answer, dict):
        raise BadAnswer(f"The answer is not a JSON object: {one_line(text, 120) or 'it is empty'}")
    return answer


def _json(text: str) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None


def _error_in(reply: Record) -> str | None:
    """An error's message, which may itself be the provider's error as JSON."""
    message = as_object(reply.get("error")).get("message")
    return message and (_error_in(as_object(_json(str(message)))) or str(message))
