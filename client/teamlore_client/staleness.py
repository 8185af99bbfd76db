"""Looks in a repository's default branch for what memories cite, and reports what is there.

Only hashes of what the server asked about are sent, and never a file or a line of one.
"""

import hashlib
import os
import re
import subprocess
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

from teamlore_client.globs import may_match
from teamlore_client.importers.checkout import git
from teamlore_client.remotes import parse as parse_remote
from teamlore_client.repository import USUAL_DEFAULT_BRANCHES

# Prose goes on naming what the code has lost, and so does the file that a rule came from.
_PROSE = ("md", "mdc", "mdx", "markdown", "rst", "adoc")
_NOT_CODE = (*(f"*.{ending}" for ending in _PROSE), "*rules", "*CHANGELOG*", "*CHANGES*")
_WORDS_ONLY = bytes(byte if re.match(rb"\w", bytes([byte])) else 32 for byte in range(256))
_CHUNK_BYTES = 1 << 20

# Takes a method, a path and a body, and returns the reply.
Request = Callable[..., Any]


class Branch(NamedTuple):
    repository: str
    commit: str
    committed_at: str


def scan(request: Request, folder: Path, scope: str) -> dict | None:
    """The server's reply. None if this clone cannot speak for the default branch."""
    if not (branch := default_branch(folder)):
        return None
    query = urlencode({"scope": scope, "repository": branch.repository})
    cited = request("GET", f"/code-references?{query}")
    last, references = cited["last_scan"], cited["references"]
    follows = (
        last and git(folder, "merge-base", "--is-ancestor", last["commit"], branch.commit) == ""
    )
    # After a force-push no commit follows the last one, so the later of the two counts.
    if last and not follows and _time(branch._asdict()) <= _time(last):
        return None
    found = _look(folder, branch.commit, references)
    absent = [one for one in references if found.get(one["hash"]) is False]
    # A memory may be newer than the last scan, and what it cites gone before this one.
    has_moved = follows and last["commit"] != branch.commit
    before = _look(folder, last["commit"], absent) if has_moved else {}
    report = {
        "scope": scope,
        **branch._asdict(),
        "after": last and last["commit"],
        "present": [key for key, is_there in found.items() if is_there],
        "absent": [one["hash"] for one in absent],
        "removed": [key for key, was_there in before.items() if was_there],
    }
    return request("POST", "/code-references", report)


def default_branch(folder: Path) -> Branch | None:
    """With a remote it is the remote's, so that nothing counts until it has been pushed."""
    remotes = _lines(folder, "remote")
    is_whole = _lines(folder, "rev-parse", "--is-shallow-repository") == ["false"]
    if not is_whole or (len(remotes) > 1 and "origin" not in remotes):
        return None
    remote = "origin" if "origin" in remotes else "".join(remotes)
    prefix = f"refs/remotes/{remote}/" if remote else "refs/heads/"
    usual = (prefix + name for name in USUAL_DEFAULT_BRANCHES)
    for ref in (*_lines(folder, "symbolic-ref", "-q", f"{prefix}HEAD"), *usual):
        if tip := _lines(folder, "rev-list", "-1", "--format=%cI", ref, "--"):
            commit = tip[0].split()[-1]
            root = _lines(folder, "rev-list", "--first-parent", "--max-parents=0", commit, "--")
            url = "".join(_lines(folder, "config", "--get", f"remote.{remote}.url"))
            # Repositories that were made from one template share their first commit.
            name = "\n".join([*root, _address(url), ref.removeprefix(prefix)])
            return Branch(hashlib.sha256(name.encode()).hexdigest(), commit, tip[1])
    return None


def _address(url: str) -> str:
    """The path on the host, which is the same by HTTPS, by SSH and under an alias of the host."""
    path = remote.path if (remote := parse_remote(url)) else url
    return path.strip("/").removesuffix(".git").casefold()


def _look(folder: Path, commit: str, references: list[dict]) -> dict[str, bool]:
    """By hash, whether the commit has each. What git could not look for is left out."""
    found = {}
    names = {one["text"] for one in references if one["kind"] == "name"}
    if names and (missing := _missing_names(folder, commit, names)) is not None:
        found = {
            one["hash"]: one["text"] not in missing for one in references if one["kind"] == "name"
        }
    located = [one for one in references if one["kind"] != "name"]
    listing = located and git(folder, "ls-tree", "-r", "-z", "--name-only", "--full-tree", commit)
    if isinstance(listing, str):
        paths = listing.split("\0")[:-1]
        tails = _tails(paths)
        for one in located:
            if one["kind"] == "glob":
                found[one["hash"]] = any(may_match(one["text"], path) for path in paths)
            else:
                found[one["hash"]] = one["text"].rstrip("/") in tails
    return found


def _tails(paths: list[str]) -> set[str]:
    """Each way to name a file or a folder by its last parts: people seldom write a whole path."""
    entries = {path[: slash.start()] for path in paths for slash in re.finditer("/|$", path)}
    return {entry[slash.end() :] for entry in entries for slash in re.finditer("^|/", entry)}


def _missing_names(folder: Path, commit: str, names: set[str]) -> set[str] | None:
    """One pass over the code. Given the names as patterns, git would make a pass for each."""
    if git(folder, "config", "--get-regexp", r"\.promisor$|^extensions\.partialclone$"):
        # In a partial clone, reading every file would download it.
        return None
    missing = {name.encode() for name in names}
    excluded = (f":(top,exclude){pattern}" for pattern in _NOT_CODE)
    options = (
        "-I",
        "-h",
        "--no-color",
        "--no-line-number",
        "--no-column",
        "--no-recurse-submodules",
    )
    command = [
        "git",
        "-C",
        os.fspath(folder),
        "grep",
        *options,
        "-e",
        "",
        commit,
        "--",
        ":/",
        *excluded,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as grep:
        assert grep.stdout is not None
        while missing and (lines := grep.stdout.readlines(_CHUNK_BYTES)):
            missing.difference_update(b"".join(lines).translate(_WORDS_ONLY).split())
    # It exits with 1 if there is no code at all.
    return {name.decode() for name in missing} if not missing or grep.returncode in (0, 1) else None


def _lines(folder: Path, *arguments: str) -> list[str]:
    return (git(folder, *arguments) or "").splitlines()


def _time(commit: dict) -> datetime:
    return datetime.fromisoformat(commit["committed_at"])
