"""Tells apart the conversations that share one token, so that each gets its own notices.

The protocol has no id for a conversation, so this takes the best sign that the client gives.
"""

import json
from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from agents.authentication import SESSION_HEADER, session_in
from agents.models import Token
from lorecore import valkey
from permissions.actor import session_key

CONNECTION_HEADER = "mcp-session-id"
# What Codex and ChatGPT put in each call's `_meta`.
CONVERSATION_KEYS = ("threadId", "openai/session")
LONGEST_HANDSHAKE = 20_000
REUSED_WITHIN_SECONDS = 3600


def session_of(token: Token, headers: Mapping[str, str], meta: Mapping[str, Any]) -> str:
    if named := session_in(headers.get(SESSION_HEADER.lower(), "")):
        return named
    signs = [*(meta.get(key) for key in CONVERSATION_KEYS), headers.get(CONNECTION_HEADER)]
    if sign := next((one for one in signs if one and isinstance(one, str)), None):
        return session_key(f"mcp {sign}")
    # An OAuth token is replaced every hour, and its agent is this one client's alone.
    return session_key("mcp" if token.resource else f"mcp {token.id}")


def connection_id(token: Token, method: str, headers: Mapping[str, str], body: bytes) -> str | None:
    """The id to give a client that is opening a connection. It changes no rights.

    Some frameworks connect anew for each call, so a closed connection's id goes to the token's
    next. Hosted chat products reconnect without closing, so an OAuth client gets no id.
    """
    key = f"teamlore:mcp:closed:{token.id}"
    if token.resource:
        return None
    if method == "DELETE" and (closed := headers.get(CONNECTION_HEADER, "")).isalnum():
        valkey.attempt(lambda client: client.set(key, closed[:32], ex=REUSED_WITHIN_SECONDS))
    if not _is_handshake(body):
        return None
    reused: Any = valkey.attempt(lambda client: client.getdel(key))
    return reused.decode() if reused else uuid4().hex


def _is_handshake(body: bytes) -> bool:
    if len(body) > LONGEST_HANDSHAKE or b"initialize" not in body:
        return False
    try:
        return json.loads(body)["method"] == "initialize"
    except (ValueError, LookupError, TypeError, RecursionError):
        return False
