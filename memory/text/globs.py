"""A memory's `paths`: gitignore-style globs, matched by RE2 so that none takes over linear time."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import re2
from pathspec import PathSpec

from lorecore import limits
from lorecore.errors import Invalid

_BRACES = re.compile(r"\{([^{},]*+(?:,[^{},]*+)++)\}")
_WINDOWS_SEPARATOR = re.compile(r"\\(?=[\w.]|\*\*|\*\.)")
_UNESCAPED_BRACKET = re.compile(r"(?<!\\)\[")
_SPECIAL = re.compile(r"[*?\[\\]")


def normalised(globs: Iterable[str]) -> list[str]:
    """Validate the globs. Common spellings that git would never match are put in git's."""
    found: list[str] = []
    for given in globs:
        glob = _WINDOWS_SEPARATOR.sub("/", given.strip())
        if re.match(r"!?(?:~/|[A-Za-z]:/)", glob) or ".." in glob.lstrip("!").split("/"):
            raise Invalid(f"paths: give {given!r} relative to the repository's root.")
        found += _expanded(re.sub(r"^(!?)\./", r"\1/", glob))
        limits.check_size("paths", len(found), limits.PATHS, "items")
    # The last match decides, so of two equal globs the last is kept.
    found = [glob for glob in reversed(dict.fromkeys(reversed(found))) if glob]
    for glob in found:
        if not _is_valid(glob):
            raise Invalid(f"paths: {glob!r} is not a gitignore-style glob that can match a file.")
    if found and all(glob.startswith("!") for glob in found):
        raise Invalid("paths: these only exclude files. Put `**` before them to mean all others.")
    return found


def matches(globs: Sequence[str], path: str) -> bool:
    """`path` is relative to the repository's root. A folder's ends with a slash."""
    return _compiled(tuple(globs)).match_file(path)


def may_match_inside(globs: Sequence[str], folder: str) -> bool:
    """False only if no file in this folder can match."""
    for glob in globs:
        fixed = _SPECIAL.split(glob, 1)[0].lstrip("/") if "/" in glob.rstrip("/") else ""
        if not glob.startswith("!") and (fixed.startswith(folder) or folder.startswith(fixed)):
            return True
    return False


def may_match_name(globs: Sequence[str], name: str) -> bool:
    """False only if every glob ends in a file's name, such as `*.sql`, that this one is not."""
    endings = [glob.rpartition("/")[2] for glob in globs if not glob.startswith("!")]
    return any("." not in ending[1:] for ending in endings) or matches(endings, name)


def are_same(first: Sequence[str], second: Sequence[str]) -> bool:
    """Their order matters only if one of them excludes files."""
    if any(glob.startswith("!") for glob in first):
        return list(first) == list(second)
    return set(first) == set(second)


def _expanded(glob: str) -> list[str]:
    """`*.{ts,tsx}` as one glob for each choice."""
    done, waiting = [], [glob]
    while waiting:
        glob = waiting.pop()
        if braces := _BRACES.search(glob):
            head, tail = glob[: braces.start()], glob[braces.end() :]
            waiting += [head + choice.strip() + tail for choice in reversed(braces[1].split(","))]
        else:
            done.append(glob)
        limits.check_size("paths", len(done) + len(waiting), limits.PATHS, "items")
    return done


def _is_valid(glob: str) -> bool:
    return glob.isprintable() and glob[0] != "#" and bool(glob.strip("!/.")) and _compiles(glob)


@lru_cache(maxsize=4096)
def _compiles(glob: str) -> bool:
    try:
        PathSpec.from_lines("gitignore", [glob], backend="re2")
    except (ValueError, re.error, re2.error):
        return False
    return True


@lru_cache(maxsize=4096)
def _compiled(globs: tuple[str, ...]) -> PathSpec:
    # In `app/[id]/page.tsx` the brackets are part of a name, so they also match themselves.
    lines = (line for glob in globs for line in {glob, _UNESCAPED_BRACKET.sub(r"\\[", glob)})
    return PathSpec.from_lines("gitignore", filter(_compiles, lines), backend="re2")
