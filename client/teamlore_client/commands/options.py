"""The options and arguments that several subcommands take."""

import os
import sys
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from teamlore_client import Teamlore
from teamlore_client.commands.output import Exit, fail, warn
from teamlore_client.connect.project import default_scope
from teamlore_client.decoding import decode
from teamlore_client.repository import Repository, scopes_in_effect

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]
TaskArgument = Annotated[str, typer.Argument(help="The task's id.")]
ClaimOption = Annotated[
    str | None, typer.Option("--claim", help="Your claim's id. It fails if that claim was lost.")
]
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


def working_scope(lore: Teamlore, scope: str | None) -> str | None:
    """For a call that needs one scope. The last resort is the project that `lore import .` made."""
    if scope := current_scope(lore, scope):
        return scope
    person = lore.me()
    if scope := person.get("default_scope"):
        return scope
    scope = default_scope(Repository(Path.cwd()))
    return scope if any(row["scope"] == scope for row in person["scopes"]) else None


def required_scope(lore: Teamlore, scope: str | None) -> str:
    return working_scope(lore, scope) or fail_for_scope()


def fail_for_scope() -> NoReturn:
    fail("Say which scope to use, such as `--scope project:billing`.", Exit.USAGE)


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
