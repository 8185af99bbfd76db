"""Read the patch text with which Codex, and other agents on OpenAI's models, edit files."""

import re
from collections.abc import Iterator
from typing import NamedTuple

FILE_HEADER = re.compile(r"^[ \t]*\*\*\* (Add|Update|Delete) File: (.*)$", re.MULTILINE)
MOVE = re.compile(r"^\*\*\* Move to: (.*)$", re.MULTILINE)
# `apply_patch <<END` in a shell command.
IN_COMMAND = re.compile(
    r"""\bapply_patch <<-? ?['"]?(?P<end>\w+)['"]?\n(?P<patch>(?s:.*?))(?:^(?P=end)$|\Z)""",
    re.MULTILINE,
)


class Change(NamedTuple):
    path: str
    removed: str = ""
    added: str = ""
    deletes_file: bool = False
    moves_to: str = ""


def changes(patch: str) -> Iterator[Change]:
    """One change for each hunk, so that lines far apart do not read as replacing each other."""
    parts = FILE_HEADER.split(patch)[1:]
    for verb, name, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        path = name.strip()
        if verb == "Delete":
            yield Change(path, deletes_file=True)
            continue
        if move := MOVE.search(body):
            yield Change(path, moves_to=move[1].strip())
            path = move[1].strip()
        for hunk in body.split("\n@@"):
            removed, added = (_lines(hunk, mark) for mark in "-+")
            if removed or added or verb == "Add":
                yield Change(path, removed, added)


def _lines(hunk: str, mark: str) -> str:
    return "\n".join(line[1:] for line in hunk.split("\n") if line.startswith(mark))
