"""The tool messages in which a hook reports a failed command, and what then worked.

They are the only tool messages that a careful reader is shown, and they support only lessons.
"""

FAILED, WORKED = "failed command", "what worked"


def is_attempt(role: str, name: str) -> bool:
    return role == "tool" and name in (FAILED, WORKED)
