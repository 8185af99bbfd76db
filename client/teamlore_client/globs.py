"""A quick test of a memory's `paths`. Only the server says for sure that a file matches."""

import re
from functools import lru_cache

# Wildcards, with the slashes that a `**` may stand in for.
_WILDCARD = r"/?\*\*+/?|[*?]"


def may_match(glob: str, path: str) -> bool:
    """False only if the glob cannot match. It takes linear time, whatever the glob is."""
    is_anchored, pieces = _fixed_parts(glob)
    path = f"/{path}"
    if glob.startswith("!") or (is_anchored and not path.startswith(pieces[0])):
        return False
    position = 0
    for piece in pieces:
        if (position := path.find(piece, position)) < 0:
            return False
        position += len(piece)
    return not pieces[-1] or pieces[-1].endswith("/") or f"{pieces[-1]}/" in f"{path}/"


@lru_cache(maxsize=1024)
def _fixed_parts(glob: str) -> tuple[bool, list[str]]:
    """Whether it starts at the root, and the texts that a matching path must hold, in order."""
    is_anchored = "/" in glob.rstrip("/")
    # All from the first character class or escape on is taken as one wildcard.
    plain = re.sub(r"(?s)[\[\\].*", "*", f"/{glob.removeprefix('/')}")
    return is_anchored, re.split(_WILDCARD, re.sub(r"/(?=/)", "", plain))
