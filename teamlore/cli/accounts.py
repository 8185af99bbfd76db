"""Commands that create an organisation and issue credentials."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from teamlore.cli.shared import DataDir, database, require_data
from teamlore.embedded.folder import DataFolder

Org = Annotated[str, typer.Option(help="The organisation's slug, such as acme.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]


def setup(
    org: Org,
    username: Annotated[str, typer.Option(help="The admin's username.")],
    email: Annotated[str, typer.Option(help="The admin's email address.")],
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Create an organisation and its admin."""
    with _current_database(data_dir) as served:
        from teamlore import onboarding

        result = onboarding.setup(org=org, username=username, email=email)
    _print(result, f"Created {org}, with {username} as its admin.", as_json=as_json, served=served)


def token(
    org: Annotated[
        str | None, typer.Option(help="The organisation's slug, if there is more than one.")
    ] = None,
    username: Annotated[
        str | None, typer.Option(help="A member's username. Without it, the only admin.")
    ] = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Issue a personal token and a sign-in link for a member, who can then set a password."""
    require_data(DataFolder.locate(data_dir))
    with _current_database(data_dir) as served:
        from teamlore import onboarding

        result = onboarding.issue_token(org=org, username=username)
    _print(result, f"Issued a token for {result['username']}.", as_json=as_json, served=served)


@contextmanager
def _current_database(data_dir: Path | None) -> Iterator[bool]:
    with redirect_stdout(sys.stderr), database(data_dir) as (folder, served):
        from teamlore.operations import schema

        if served:
            schema.require_current()
        else:
            schema.upgrade(folder)
        yield served


def _print(result: dict[str, Any], headline: str, *, as_json: bool, served: bool) -> None:
    if as_json:
        print(json.dumps(result))
        return
    print(headline)
    print(f"  Token (shown once):   {result['token']}")
    print(f"  Sign in (works once): {result['login_url']}")
    if not served:
        print("The link opens once the server is running.")
