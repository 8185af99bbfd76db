"""The MCP tool that gives a project's overview."""

from agents.mcp.tool import Tool
from memory import access
from memory.api import text_replies
from memory.api.briefing_inputs import OverviewInput
from memory.api.endpoints import Data
from memory.briefings.overview import overview
from memory.briefings.text import within_budget
from memory.notices.inbox import Delivery
from memory.notices.service import collect
from permissions.actor import Actor


def _overview(actor: Actor, given: Data) -> str:
    budget = given.pop("budget")
    text, tokens, entries = within_budget(
        overview(actor=actor, **given), budget, of_a_topic="topic" in given
    )
    served = access.memories_by_id(actor, None, [entry.id for entry in entries])
    # A notice that does not fit waits for the next call.
    notices = collect(actor=actor, delivery=Delivery(), served=served, room=budget - tokens)
    return text_replies.with_notices(notices, text)


OVERVIEW = Tool(
    "Learn a project that is new to you: what it is, and its main rules, decisions, lessons and "
    "open work, by topic.",
    OverviewInput,
    _overview,
    reads_only=True,
)
