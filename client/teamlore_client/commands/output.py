"""What every subcommand prints, and its exit codes."""

import functools
import json
from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import Any, NoReturn

import typer
from rich.console import Console
from rich.progress import Progress
from rich.text import Text

from teamlore_client import NotConfigured, TeamloreError, Unauthorized, Unavailable
from teamlore_client.text import clean, one_line
from teamlore_client.zones import local_day


class Exit(IntEnum):
    FAILED = 1
    USAGE = 2
    BLOCKED = 3
    SIGNED_OUT = 4
    UNREACHABLE = 5
    UNCHECKED = 6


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
    if memory.get("paths"):
        say(f"  Only for: {one_line(', '.join(memory['paths']))}")
    if memory.get("gone"):
        say(f"  Stale. Gone from the code: {one_line(', '.join(memory['gone']))}", "yellow")
    details = (
        memory.get("kind") or memory.get("source"),
        one_line(memory.get("title") or "", 100),
        one_line(memory.get("section") or ""),
        memory.get("scope"),
        memory.get("acting_for") or memory.get("author"),
        local_day(memory.get("occurred_at") or memory.get("at")),
        memory.get("url"),
    )
    say("  " + " · ".join(detail for detail in details if detail), "dim")


def show_notices(reply: Mapping[str, Any]) -> None:
    """On standard error, since a script may read the output."""
    for notice in reply["notices"]:
        warn(notice["text"])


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
