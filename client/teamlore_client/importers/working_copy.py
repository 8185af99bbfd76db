"""The repository that holds an imported file, as its memories and its document name it."""

from pathlib import Path
from typing import NamedTuple

from teamlore_client.connect.project import repository_name
from teamlore_client.importers.checkout import git
from teamlore_client.repository import Repository


class WorkingCopy(NamedTuple):
    # Outside git the name is empty, and the root is that of the file system.
    name: str
    root: Path
    committed_at: int

    def inside(self, path: Path) -> str:
        place = (path.parent.resolve() / path.name).relative_to(self.root).as_posix()
        return place.encode("utf-8", "backslashreplace").decode()

    def has_lost(self, path: Path) -> bool:
        """A file that cannot be seen, or that a sparse checkout leaves out, is not deleted."""
        try:
            path.lstat()
        except (FileNotFoundError, NotADirectoryError):
            listed = git(self.root, "ls-files", "-t", "--", str(path)) if self.name else ""
            in_archive = any(each.suffix == ".zip" and each.is_file() for each in path.parents)
            return not (listed or "").startswith("S") and not in_archive
        except OSError:
            return False
        return False

    def once_had(self, path: Path) -> bool:
        """False for another branch's file, and for one that is newer than this clone."""
        last = git(self.root, "--literal-pathspecs", "rev-list", "-1", "HEAD", "--", str(path))
        return bool(last)


def working_copy(folder: Path) -> WorkingCopy:
    repository = Repository(folder)
    if not repository.git_folder:
        return WorkingCopy("", Path(folder.resolve().anchor), 0)
    seconds = (git(repository.root, "log", "-1", "--format=%ct") or "").strip()
    committed_at = int(seconds) if seconds.isdigit() else 0
    return WorkingCopy(repository_name(repository), repository.root, committed_at)
