"""What is asked of the earlier release when its fixtures are made, and of this one afterwards."""

from typing import Any

import httpx

ORG = "acme"
BILLING, WEB, SUPPORT = "project:billing", "project:web", "project:support"
SETTINGS = {
    "TEAMLORE_PUBLIC_URL": "http://lore.example",
    "TEAMLORE_SECRET_KEY": "not-a-secret-and-only-for-these-fixtures",
}
STATUSES = ("active", "proposed", "superseded", "archived", "erased")
LISTS = ("conversations", "documents", "links", "promotions", "cases", "projects", "teams")
MEM0_FILTERS = ({"user_id": "u17"}, {"user_id": "u18"}, {"agent_id": "chef"})


def answers(callers: dict[str, httpx.Client]) -> dict[str, Any]:
    """Replies by caller and question."""
    given = {}

    def ask(name: str, path: str) -> Any:
        reply = callers[name].get(f"/api/v1/{path}")
        given[f"{name} {path}"] = reply.raise_for_status().json()
        return reply.json().get("results")

    for name in ("ada", "bob", "cleo", "coder"):
        ask(name, "me")
        # What end users said is asked for below, as their program asks.
        for memory in (each for s in STATUSES for each in ask(name, f"memories?status={s}")):
            if name in ("ada", "bob") and memory["scope"] != SUPPORT:
                ask(name, f"memories/{memory['id']}/history")
                ask(name, f"memories/{memory['id']}/access")
        listed = {path: ask(name, path) for path in LISTS}
        for conversation in listed["conversations"]:
            ask(name, f"conversations/{conversation['id']}/messages")
        for document in listed["documents"]:
            ask(name, f"documents/{document['id']}")
    for path in ("people", "agents", f"grants?scope={BILLING}"):
        ask("ada", path)
    for filters in MEM0_FILTERS:
        reply = callers["helpdesk"].post("/compat/mem0/v3/memories/", json={"filters": filters})
        given[f"helpdesk Mem0 {filters}"] = reply.raise_for_status().json()
    return given
