"""Finds the files that a text names, and says whether they lie within a memory's `paths`."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, IntEnum
from typing import NamedTuple

from lorecore import limits
from memory.text import globs

# A word with no slash is a file only if it ends in one of these. `requests.get` is not.
EXTENSIONS = frozenset(
    """
    py pyi ipynb js jsx mjs cjs ts tsx vue svelte go rs java kt kts scala rb php cs fs c h cc cpp
    hpp swift dart ex exs erl lua sh ps1 sql proto graphql tf tfvars html css scss md mdx rst txt
    json yaml yml toml ini cfg conf xml gradle lock csv
    """.split()  # noqa: SIM905
)
MOST_TAILS = 32

_WORD = re.compile(r"[^\s\"'`,;|&<>=“”‘’]++")
_LINE_NUMBER = re.compile(r"(?::\d{1,7}){1,2}$|#L\d{1,7}$|::.*")
_EXTENSION = re.compile(r"\.[A-Za-z]\w{0,9}$")
_ABSOLUTE = re.compile(r"/|~/|[A-Za-z]:/|\$")
# A web address, a package, or a product such as Node.js.
_NO_FILE = re.compile(r"[\w+.-]++://|@|(?:[\w-]++\.)+(?:com|org|net|io|dev)/|[A-Z][a-z]++\.js$")


class Place(IntEnum):
    """Where some files lie, for some globs. For several files it is the highest of theirs."""

    OUTSIDE = 0
    UNKNOWN = 1
    INSIDE = 2


class Form(Enum):
    # From the repository's root. A folder's ends with a slash.
    RELATIVE = "relative"
    # From somewhere else, such as an absolute path. Any of its tails may be the relative path.
    UNROOTED = "unrooted"
    # Not under the repository's root, though a symbolic link could still lead there.
    ELSEWHERE = "elsewhere"
    # A file's name, in no known folder.
    NAME = "name"
    # Such as `tests/unit`, which looks just like `and/or`. It counts only if it matches.
    POSSIBLE = "possible"


class File(NamedTuple):
    path: str
    form: Form


class Base(NamedTuple):
    """Where paths start. Each ends with a slash, or is empty."""

    # The repository's own absolute path, if it is known.
    root: str = ""
    # The working folder, from the root.
    folder: str = ""

    @classmethod
    def of(cls, root: str, cwd: str) -> "Base":
        base = cls(root and root.replace("\\", "/").rstrip("/") + "/")
        return base.entered(cwd) if cwd else base

    def entered(self, folder: str) -> "Base":
        return self._replace(folder=file_at(f"{folder}/", self).path.removeprefix("./"))


NO_BASE = Base()


def given(paths: Sequence[str], base: Base = NO_BASE) -> list[File]:
    """The files that a caller says are touched."""
    limits.check_size("files", len(paths), limits.FILES, "items")
    limits.check_size("files", max(map(len, paths), default=0), limits.FILE_PATH)
    return list(dict.fromkeys(file_at(path, Base(base.root)) for path in paths))


def file_at(path: str, base: Base = NO_BASE) -> File:
    path = path[-limits.FILE_PATH :].replace("\\", "/")
    whole = path if _ABSOLUTE.match(path) else base.folder[-limits.FILE_PATH :] + path
    if base.root and whole.casefold().startswith(base.root.casefold()):
        whole = "./" + whole[len(base.root) :]
    whole = posixpath.normpath(whole) + ("/" if path.endswith("/") else "")
    if _ABSOLUTE.match(whole) or whole.startswith("../"):
        is_elsewhere = base.root and whole[0] not in "~$"
        return File(whole, Form.ELSEWHERE if is_elsewhere else Form.UNROOTED)
    return File(whole, Form.RELATIVE)


def named_in(text: str, base: Base = NO_BASE) -> list[File]:
    """The files in a sentence or a command."""
    return list(dict.fromkeys(_named(text, base)))[: limits.FILES]


def _named(text: str, base: Base) -> Iterator[File]:
    for word in _WORD.findall(text):
        word = word[: limits.PATH].replace("\\", "/").lstrip("(").rstrip(").:!?")
        word = _LINE_NUMBER.sub("", word)
        if not any(map(str.isalpha, word)) or _NO_FILE.match(word):
            continue
        if "/" not in word:
            if "." in word and word.rpartition(".")[2] in EXTENSIONS:
                yield file_at(word, base) if base.folder else File(word, Form.NAME)
        elif word.endswith("/") or _EXTENSION.search(word):
            yield file_at(word, base)
        elif (file := file_at(word, base)).form is Form.RELATIVE:
            yield File(file.path, Form.POSSIBLE)


def place_of(files: Iterable[File], paths: Sequence[str]) -> Place | None:
    """None if nothing among `files` is surely a file."""
    highest = None
    for file in files:
        place = _place(file, paths)
        if place is Place.INSIDE:
            return place
        if place is not None:
            highest = max(place, highest or place)
    return highest


def _place(file: File, paths: Sequence[str]) -> Place | None:
    path, form = file
    if form is Form.POSSIBLE:
        is_inside = globs.matches(paths, path) or globs.matches(paths, f"{path}/")
        return Place.INSIDE if is_inside else None
    if form in (Form.UNROOTED, Form.ELSEWHERE):
        parts = path.split("/")[-MOST_TAILS:]
        tails = (File("/".join(parts[at:]), Form.RELATIVE) for at in range(len(parts)) if parts[at])
        if form is Form.UNROOTED and parts[-1] and globs.matches(paths, parts[-1]):
            return Place.INSIDE
        is_possible = (form is Form.UNROOTED and not parts[-1]) or bool(place_of(tails, paths))
        return Place.UNKNOWN if is_possible else Place.OUTSIDE
    if globs.matches(paths, path):
        return Place.INSIDE
    if form is Form.NAME:
        is_possible = globs.may_match_name(paths, path)
    else:
        is_possible = path.endswith("/") and (path == "./" or globs.may_match_inside(paths, path))
    return Place.UNKNOWN if is_possible else Place.OUTSIDE
