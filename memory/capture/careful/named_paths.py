"""Keeps those of a reader's `paths` that the text really names. Paths narrow a rule."""

import re
from collections.abc import Sequence

from lorecore import limits
from lorecore.errors import Problem
from memory.text import globs

MOST_PATHS = 10
_WORD = re.compile(r"[^\s\"'`,;|&<>=“”‘’]++")
_CALLED_A_FOLDER = re.compile(r"(?<![\w./-])([\w.-]++)[`\"']? (?:folder|directory|package)\b")
_ANY_FILE = re.compile(r"\*{1,2}|\*(\.\w{1,10})")


def named_paths(paths: Sequence[str], text: str) -> tuple[str, ...]:
    words = (word.replace("\\", "/").strip("(").rstrip(").:!?") for word in _WORD.findall(text))
    marked = [word for word in words if "/" in word or "." in word]
    # Between slashes, so that only whole parts of a path match.
    said = "".join(f"/{word}/\n" for word in [*marked, *_CALLED_A_FOLDER.findall(text)])
    kept: list[str] = []
    for path in paths[:MOST_PATHS]:
        try:
            # With a leading slash it may be an absolute path, which no file would ever match.
            is_usable = len(path) <= limits.PATH and not path.startswith(("/", "!"))
            found = globs.normalised([path]) if is_usable else []
        except Problem:
            continue
        kept += [glob for glob in found if _is_named(glob, said)]
    return tuple(kept[:MOST_PATHS])


def _is_named(glob: str, said: str) -> bool:
    """`src/api/**/*.py` is, if the text has the folder `src/api` and the ending `.py`."""
    parts = glob.strip("/").removeprefix("**/").split("/")
    ending = ""
    while parts and (wildcard := _ANY_FILE.fullmatch(parts[-1])):
        ending = ending or wildcard[1] or ""
        parts.pop()
    has_folder = not parts or f"/{'/'.join(parts)}/" in said
    return bool(parts or ending) and has_folder and (not ending or f"{ending}/" in said)
