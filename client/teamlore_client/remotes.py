"""Reads a git remote's URL, whether it is for HTTP, for SSH or in the style of scp."""

import re
from typing import NamedTuple

_URL = re.compile(r"(\w+)://(?:[^/]*@)?([^/:]+)(:\d+)?/(.*)")
_SCP = re.compile(r"(?:[^/@]*@)?([^/:]{2,}):/?(?!/)(.*)")


class Remote(NamedTuple):
    """It has no user and no password."""

    host: str
    path: str
    # Where the host serves web pages, if it does.
    site: str


def parse(url: str) -> Remote | None:
    """None for a folder on this machine."""
    if found := _URL.fullmatch(url):
        scheme, host, port, path = found.groups("")
        is_web = scheme in ("http", "https")
        return Remote(host, path, f"{scheme}://{host}{port}" if is_web else f"https://{host}")
    if found := _SCP.fullmatch(url):
        return Remote(found[1], found[2], f"https://{found[1]}")
    return None
