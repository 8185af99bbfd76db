"""The server's side of a connection: a project, the person's agent, its grant and its token."""

from contextlib import suppress

from teamlore_client import Conflict, Forbidden, NotFound, Teamlore, TeamloreError, Unauthorized
from teamlore_client.connect.project import slugify
from teamlore_client.connect.tools import TITLES, Tool
from teamlore_client.repository import scopes_in_effect
from teamlore_client.types import Identity, Role

_AGENT_ROLES: dict[str, Role] = {"reader": "reader", "contributor": "contributor"}


def role_in(identity: Identity, scope: str) -> str | None:
    return next((row["role"] for row in identity["scopes"] if row["scope"] == scope), None)


def open_access(lore: Teamlore, person: Identity, tool: Tool, scope: str, earlier: dict) -> dict:
    """Create or update the connection for a tool. An earlier token is reused if it works."""
    role = role_in(person, scope) or _create_project(lore, scope)
    agent = _own_agent(lore, person, tool)
    lore.grant(f"agent:{agent}", _AGENT_ROLES.get(role, "writer"), scope=scope)
    connection = {"url": lore.url, "org": person["org"], "agent": agent, "scope": scope}
    if connection.items() <= earlier.items() and _still_works(earlier):
        return earlier
    # One agent serves all of a person's repositories, but each token opens only one project.
    scopes = [*scopes_in_effect(scope, dict(person)), f"agent:{agent}"]
    token = lore.create_token(agent=agent, for_me=True, default_scope=scope, scopes=scopes)
    return connection | {"token": token["token"], "token_id": token["id"]}


def revoke(connection: dict) -> None:
    """Revoke a connection's token, using the login of the person who created it."""
    with Teamlore(connection["url"], retries=1) as lore, suppress(NotFound):
        lore.remove("tokens", connection["token_id"])
    if _still_works(connection):
        raise Forbidden("the token belongs to someone other than who is signed in")


def _create_project(lore: Teamlore, scope: str) -> str:
    try:
        lore.create_project(scope.removeprefix("project:"))
    except Conflict:
        raise Forbidden(
            f"{scope} exists, but you have no role in it. Ask one of its admins for one, "
            "or name another project with --scope."
        ) from None
    return "admin"


def _own_agent(lore: Teamlore, person: Identity, tool: Tool) -> str:
    username = person["principal"].removeprefix("person:")
    owned = {a["slug"] for a in lore.each("agents") if a.get("owner") == person["principal"]}
    base = f"{slugify(username, 30)}-{tool}"
    # Slugs are never reused, so an agent that was removed leaves its name taken.
    slugs = [base, *(f"{base}-{number}" for number in range(2, 20))]
    if reused := next((slug for slug in slugs if slug in owned), None):
        return reused
    for slug in slugs:
        with suppress(Conflict):
            lore.create_agent(slug, name=f"{TITLES[tool]} for {username}")
            return slug
    raise TeamloreError(f"The agent names {base} to {slugs[-1]} are all taken.")


def _still_works(connection: dict) -> bool:
    try:
        with Teamlore(connection["url"], connection["token"], retries=1) as agent:
            agent.me()
    except Unauthorized:
        return False
    return True
