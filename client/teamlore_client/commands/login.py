import os
import sys
from typing import Annotated

import typer

from teamlore_client import Teamlore, credentials
from teamlore_client.commands.options import JsonOption
from teamlore_client.commands.output import Exit, fail, print_json, say, warn


def command(
    url: Annotated[str, typer.Argument(envvar="TEAMLORE_URL", help="The server's address.")],
    as_json: JsonOption = False,
) -> None:
    """Check a token and save it, readable by you alone.

    The token is asked for, or read from standard input or TEAMLORE_TOKEN. It is never an argument,
    which other users and your shell's history would see.
    """
    url = credentials.clean_url(url)
    token = _read_token()
    with Teamlore(url, token, retries=1) as lore:
        identity = lore.me()
    credentials.save_login(url=url, token=token)
    if os.environ.get("TEAMLORE_TOKEN", token) != token:
        warn("TEAMLORE_TOKEN is set, and is used instead of this login until you unset it.")
    if as_json:
        print_json({"url": url, **identity})
        return
    say(f"Signed in to {url} as {identity['principal']} of {identity['org']}.")
    say(f"The token is in {credentials.login_file()}.", "dim")


def _read_token() -> str:
    if sys.stdin.isatty():
        token = os.environ.get("TEAMLORE_TOKEN") or typer.prompt("Token", hide_input=True, err=True)
    else:
        token = sys.stdin.readline().strip() or os.environ.get("TEAMLORE_TOKEN", "")
    if not token.strip():
        fail("No token came on standard input, and TEAMLORE_TOKEN is not set.", Exit.USAGE)
    return token.strip()
