"""Walks a folder, and says of each file whether it may be imported, or why not."""

import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

from teamlore_client.importers import agent_files
from teamlore_client.importers.checkout import git
from teamlore_client.importers.histories import is_history
from teamlore_client.repository import Repository

JSON = (".json", ".jsonl", ".ndjson")
MARKDOWN = (".md", ".markdown", ".mdc")
_PAPERS = (".mdx", ".rst", ".adoc", ".pdf", ".docx", ".doc")
# In a repository these are mostly templates and data.
_PAPERS_AMONG_DOCS = (".txt", ".text", ".html", ".htm")
_DOCS = frozenset({"doc", "docs", "documentation", "wiki", "notes", "design", "specs", "rfcs"})
_VENDORED = frozenset(
    """
    node_modules bower_components vendor vendored _vendor third_party third-party thirdparty
    site-packages venv .venv .tox .yarn .terraform Pods dist _build __pycache__ .pytest_cache
    __MACOSX tool-results .obsidian .trash
    """.split()  # noqa: SIM905
)
_TEST_DATA = frozenset({"fixtures", "__fixtures__", "testdata", "test-data", "__snapshots__"})
_SECRET_FOLDERS = frozenset({"secrets", ".secrets", ".ssh", ".aws", ".gnupg"})
_SECRET = re.compile(
    r"\.env(?:\..*)?|id_(?:rsa|dsa|ecdsa|ed25519).*|.*\.(?:pem|key|p12|pfx)"
    r"|(?:.*[._-])?(?:secrets?|credentials?|passwords?|tokens?|keys?|recovery[-_]codes)"
    r"\.(?:txt|json)|\.?(?:secrets?|credentials?|passwords?)\.\w+"
)
_EXPORTED_CHATS = re.compile(r"conversations(?:-\d+)?\.json")
_BOILERPLATE = re.compile(
    r"(?:licen[cs]e|copying|notice|(?:pull_request|issue)_template)(?:[.-].*)?"
    r"|(?:requirements|constraints|cmakelists|robots)[\w.-]*\.txt"
)


class Entry(NamedTuple):
    path: Path
    # Why it is left out. None if it is to be read.
    skipped: str | None = None
    error: OSError | None = None


def walk(top: Path) -> Iterator[Entry]:
    """A folder that is left out is one entry. No link is followed."""
    repository = Repository(top)
    in_git = bool(repository.git_folder)
    is_root = in_git and repository.root == top.resolve()
    ignored = _ignored(top, in_git=in_git)
    if ignored is None:
        cause = "git is needed to tell what .gitignore leaves out, and it is missing or failed"
        yield Entry(top, error=OSError(cause))
        return
    unlistable: list[OSError] = []
    why: str | None
    for folder, folders, names in os.walk(top, onerror=unlistable.append):
        is_an_export = not is_root and any(map(_EXPORTED_CHATS.fullmatch, names))
        for name in sorted([*folders, *names]):
            path = Path(folder, name)
            inside, is_folder = path.relative_to(top), path.is_dir()
            if path.is_symlink():
                why = "a symbolic link"
            elif inside.as_posix() in ignored:
                why = "ignored by git"
            elif is_an_export and path.suffix not in JSON:
                why = "part of a chat export, and as private as its chats"
            elif is_folder:
                why = _why_not_folder(path, in_git=in_git)
            elif path.is_file():
                why = _why_not_file(path.absolute(), inside if is_root else None)
            else:
                why = "not a regular file"
            is_repository = is_folder and not why and (path / ".git").exists()
            if name in folders and (why or is_repository):
                folders.remove(name)
            if is_repository:
                yield from walk(path)
            elif name != ".git" and (why or not is_folder):
                yield Entry(path, why)
    yield from (Entry(Path(error.filename), error=error) for error in unlistable)


def is_vendored(path: PurePath) -> bool:
    return not _VENDORED.isdisjoint(path.parts) or ".git" in path.parts


def _why_not_file(path: PurePath, in_repository: PurePath | None) -> str | None:
    """`in_repository` is its path if a whole repository is being imported."""
    name = path.name.lower()
    suffix = PurePath(name.removesuffix(".zst").removesuffix(".gz")).suffix
    if name.startswith(("._", "~$")):
        return "a system file"
    if is_history(path) or agent_files.is_rule_file(path):
        return None
    if _SECRET.fullmatch(name):
        return "may hold secrets"
    if name == "claude.local.md":
        return "personal instructions"
    if _BOILERPLATE.fullmatch(name) or "ISSUE_TEMPLATE" in path.parts:
        return "a licence, a template or a list of packages"
    if suffix in (*MARKDOWN, *_PAPERS):
        return None
    if not in_repository:
        is_wanted = suffix in (*JSON, ".zip", *_PAPERS_AMONG_DOCS)
    else:
        is_among_docs = not _DOCS.isdisjoint(part.lower() for part in in_repository.parts)
        is_at_root = len(in_repository.parts) == 1 and suffix == ".txt"
        is_wanted = suffix in _PAPERS_AMONG_DOCS and (is_among_docs or is_at_root)
    return None if is_wanted else "source code, data or media"


def _why_not_folder(path: Path, *, in_git: bool) -> str | None:
    if path.name in _VENDORED or path.name == ".git" or (path / "pyvenv.cfg").exists():
        return "vendored or generated"
    if path.name in _SECRET_FOLDERS:
        return "may hold secrets"
    if in_git and (path / ".git").exists():
        return "another repository"
    return "test data" if in_git and path.name in _TEST_DATA else None


def _ignored(top: Path, *, in_git: bool) -> set[str] | None:
    """What git ignores in a folder, even outside a repository. None if it cannot tell."""
    command = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    if in_git and git(top, "check-ignore", "-q", ".") is not None:
        # Whoever names an ignored folder wants it.
        return set()
    listed = git(top, *command) if in_git else None
    if listed is None:
        with tempfile.TemporaryDirectory() as empty:
            git(Path(empty), "init", "-q", "--bare")
            listed = git(top, f"--git-dir={empty}", "--work-tree=.", *command)
    if listed is None:
        return None if (top / ".gitignore").exists() else set()
    return {name.rstrip("/") for name in listed.split("\0")}
