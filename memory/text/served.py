"""Recognises the blocks that Teamlore itself served, when they come back in a message."""

import re

# An unclosed block runs to the end: a truncated copy is still served context.
SERVED_CONTEXT = re.compile(
    r"<teamlore-context\b.*?(?:</teamlore-context\s*>|\Z)", re.DOTALL | re.IGNORECASE
)


def without_served_context(text: str) -> str:
    """What was served is neither learnt again nor counted as use."""
    return SERVED_CONTEXT.sub("\n", text)
