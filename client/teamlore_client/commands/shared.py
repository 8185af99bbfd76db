"""What every subcommand has in common: options, output and exit codes."""

import functools
import json
import os
import sys
from collections.abc import Callable, Mapping
from enum import IntEnum
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from rich.console import Console
from rich.progress import Progress
from rich.text import Text

from teamlore_client import NotConfigured, Teamlore, TeamloreError, Unauthorized, Unavailable
from teamlore_client.decoding import decode
from teamlore_client.repository import Repository, scopes_in_effect
from teamlore_client.text import clean, one_line


class Exit(IntEnum):
    FAILED = 1
    USAGE = 2
    BLOCKED = 3
    SIGNED_OUT = 4
    UNREACHABLE = 5
    UNCHECKED = 6


JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]
ScopeOption = Annotated[
    str | None,
    typer.Option(
        "--scope",
        help="Such as `project:billing`. Default: TEAMLORE_SCOPE, else this repository's project.",
    ),
]
ScopesOption = Annotated[
    list[str] | None,
    typer.Option(
        "--scope",
        help="Only this scope; may be repeated. Default: this project, `org` and your own.",
    ),
]


def current_scope(lore: Teamlore, scope: str | None) -> str | None:
    """The scope to work in. None leaves it to the token's default."""
    if scope := scope or os.environ.get("TEAMLORE_SCOPE"):
        return scope
    settings = Repository(Path.cwd()).settings()
    return settings.get("scope") if settings.get("url") == lore.url else None


def required_scope(lore: Teamlore, scope: str | None) -> str:
    scope = current_scope(lore, scope) or lore.me().get("default_scope")
    if not scope:
        fail("Say which scope to use, such as `--scope project:billing`.", Exit.USAGE)
    return scope


def search_scopes(lore: Teamlore, scopes: list[str] | None) -> list[str] | None:
    if scopes:
        return scopes
    scope = current_scope(lore, None)
    return scopes_in_effect(scope, dict(lore.me())) if scope else None


def text_argument(text: str) -> str:
    """The argument, or standard input when it is `-`."""
    if text != "-":
        return text
    chunks = decode(sys.stdin.buffer, lambda _, detail: warn(f"Standard input: {detail}."))
    try:
        return "".join(chunks).strip()
    except UnicodeError as error:
        fail(f"Standard input: {error}.")


def say(text: str = "", style: str = "", *, stderr: bool = False) -> None:
    """Print text literally, with no Rich markup or terminal codes."""
    Console(stderr=stderr, soft_wrap=True).print(Text(clean(text), style=style))


def warn(text: str) -> None:
    say(text, "yellow", stderr=True)


def print_json(value: object) -> None:
    print(json.dumps(value), flush=True)


def show_memory(memory: Mapping[str, Any]) -> None:
    """Print a memory, message or passage, and where it comes from."""
    say(one_line(memory["text"], 600), "bold")
    if memory.get("reason"):
        say(f"  Why: {one_line(memory['reason'])}")
    details = (
        memory.get("kind") or memory.get("source"),
        memory.get("scope"),
        memory.get("acting_for") or memory.get("author"),
        (memory.get("occurred_at") or memory.get("at") or "")[:10],
        memory.get("url"),
    )
    say("  " + " · ".join(detail for detail in details if detail), "dim")


def progress_bar() -> Progress:
    """A bar on standard error that is drawn only on a terminal, and cleared at the end."""
    console = Console(stderr=True)
    return Progress(console=console, transient=True, disable=not console.is_terminal)


def fail(message: str, code: Exit = Exit.FAILED) -> NoReturn:
    say(message, "red", stderr=True)
    raise typer.Exit(code)


def reporting_errors(command: Callable[..., None]) -> Callable[..., None]:
    """Turn a foreseeable failure into one line and an exit code."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        try:
            command(**arguments)
        except (NotConfigured, Unauthorized) as error:
            fail(error.detail, Exit.SIGNED_OUT)
        except Unavailable as error:
            fail(error.detail, Exit.UNREACHABLE)
        except TeamloreError as error:
            fail(error.detail)
        except BrokenPipeError:
            raise
        except OSError as error:
            fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))

    return run
