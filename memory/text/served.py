"""Recognises the blocks that Teamlore itself served, when they come back in a message."""

import re

# An unclosed block runs to the end: a truncated copy is still served context.
# Gemini CLI turns the angle brackets of a hook's context into entities.
SERVED_CONTEXT = re.compile(
    r"<teamlore-context\b.*?(?:</teamlore-context\s*>|\Z)"
    r"|&lt;teamlore-context\b.*?(?:&lt;/teamlore-context\s*&gt;|\Z)",
    re.DOTALL | re.IGNORECASE,
)
NOTICE_MARK = "[Teamlore notice]"
# A notice is one line, which a program may put in a prompt without a block around it.
SERVED_TEXT = re.compile(
    rf"{SERVED_CONTEXT.pattern}|{re.escape(NOTICE_MARK)}[^\n]*", SERVED_CONTEXT.flags
)


def without_served_context(text: str) -> str:
    """Remove served context, so that it is not captured again or counted as use."""
    return SERVED_TEXT.sub("\n", text)
