"""Reads the folder once. A file that changes on disk after that is never overwritten."""

import io
from pathlib import Path

from teamlore_client.decoding import decode
from teamlore_client.errors import TeamloreError
from teamlore_client.private_files import replace
from teamlore_client.sync import pages

MEMORIES = "memories"


def files_in(root: Path) -> list[Path]:
    found = [pages.MAIN, pages.HEARTBEAT]
    for name in (MEMORIES, *pages.FOLDERS):
        found += sorted(path.relative_to(root) for path in (root / name).glob("[!.]*.md"))
    return [path for path in found if (root / path).is_file()]


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        paths = files_in(root)
        # A committed symlink could publish or overwrite any file on this machine.
        for path in (*paths, *map(Path, (MEMORIES, *pages.FOLDERS))):
            if (root / path).is_symlink():
                raise TeamloreError(f"{root / path} is a link. Replace it with what it points to.")
        self._content = {path: (root / path).read_bytes() for path in paths}
        self.notices: dict[Path, str] = {}
        self.memory_files = [path for path in paths if path.parent.name == MEMORIES]
        self.pages = [path for path in paths if path.parent.name != MEMORIES]

    def text(self, path: Path) -> str:
        """Raises ValueError for a file that is not text."""

        def notify(line: int, detail: str) -> None:
            self.notices[path] = f"{path}:{line}: {detail}"

        return "".join(decode(io.BytesIO(self._content.get(path, b"")), notify))

    def write(self, path: Path, text: str) -> bool:
        """Return whether the file was written. Other line ends or encoding are not a change."""
        if (path in self._content and self.text(path) == text) or self._changed_on_disk(path):
            return False
        replace(self.root / path, text.encode())
        return True

    def remove(self, path: Path) -> bool:
        if self._changed_on_disk(path):
            return False
        (self.root / path).unlink()
        return True

    def keep_copy(self, path: Path, suffix: str) -> Path:
        """Save a file's content under a name that no sync reads."""
        copy = self.root / f"{path}.{suffix}"
        while copy.exists() and copy.read_bytes() != self._content[path]:
            copy = copy.with_name(f"{copy.name}~")
        replace(copy, self._content[path])
        return copy

    def _changed_on_disk(self, path: Path) -> bool:
        """Whether the file was saved during this sync. The next sync handles that edit."""
        target = self.root / path
        return (target.read_bytes() if target.is_file() else None) != self._content.get(path)
