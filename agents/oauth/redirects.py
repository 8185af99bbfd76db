"""Which addresses a browser may be sent to with an authorization code."""

import re
from urllib.parse import urlsplit

LONGEST_URL = 500
# Stricter than a URL parser, so that Python and a browser cannot read two different hosts in one.
_PORT = r"(?::[0-9]{1,5})?"
_PATH = r"(?:[/?][\w.~%!$&()*+,;=:@/?-]*)?"
HTTPS = re.compile(rf"https://[A-Za-z0-9.-]+{_PORT}{_PATH}", re.ASCII)
LOOPBACK = re.compile(rf"http://(localhost|127\.0\.0\.1|\[::1\]){_PORT}({_PATH})", re.ASCII)


def is_https(url: str) -> bool:
    return len(url) <= LONGEST_URL and HTTPS.fullmatch(url) is not None


def is_loopback(url: str) -> bool:
    return len(url) <= LONGEST_URL and LOOPBACK.fullmatch(url) is not None


def matches(requested: str, registered: str) -> bool:
    """Exactly, except that a program on the person's machine takes any free port (RFC 8252)."""
    if is_loopback(requested) and is_loopback(registered):
        return LOOPBACK.sub(r"\1 \2", requested) == LOOPBACK.sub(r"\1 \2", registered)
    return requested == registered


def host_of(url: str) -> str:
    """Empty for what is no URL, such as a registered client's id."""
    return urlsplit(url).hostname or ""
