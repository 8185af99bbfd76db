"""This machine's time zone. Hooks use it too, so it imports nothing slow."""

import os
import time

HEADER = "Teamlore-Time-Zone"


def machine_zone() -> str:
    """Its name if it has one, and then its present offset for a server that lacks the name."""
    offset = time.strftime("%z")
    setting = os.environ.get("TZ", "/etc/localtime").removeprefix(":")
    if setting.startswith("/"):
        setting = os.path.realpath(setting)
    name = (
        setting.rpartition("/zoneinfo")[2].partition("/")[2] if "/zoneinfo" in setting else setting
    )
    is_a_name = name.isascii() and name[:1].isalpha() and name.isprintable() and "," not in name
    return f"{name}, {offset}" if is_a_name else offset


def local_day(moment: str | None) -> str:
    """The date here of a time that the server sent, or "" for none."""
    from datetime import datetime

    try:
        return datetime.fromisoformat(moment or "").astimezone().date().isoformat()
    except (ValueError, OverflowError, OSError):
        return (moment or "")[:10]
