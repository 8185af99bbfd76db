"""Reading the folder once, and writing back only what changed and was not touched meanwhile."""

import io
from pathlib import Path

from teamlore_client.errors import TeamloreError
from teamlore_client.importers.decoding import decode
from teamlore_client.importers.records import FileReport, Unreadable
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
        # A link that came with a commit could publish, or overwrite, any file on this machine.
        for path in (*paths, *map(Path, (MEMORIES, *pages.FOLDERS))):
            if (root / path).is_symlink():
                raise TeamloreError(f"{root / path} is a link. Replace it with what it points to.")
        self._content = {path: (root / path).read_bytes() for path in paths}
        self.memory_files = [path for path in paths if path.parent.name == MEMORIES]
        self.pages = [path for path in paths if path.parent.name != MEMORIES]

    def text(self, path: Path) -> str:
        """Raises ValueError for a file that is not text."""
        try:
            return "".join(decode(io.BytesIO(self._content.get(path, b"")), FileReport(str(path))))
        except (Unreadable, UnicodeError):
            raise ValueError("this is not UTF-8 or UTF-16 text") from None

    def write(self, path: Path, text: str) -> bool:
        """Whether the file changed. One that says the same with other line ends is left alone."""
        if (path in self._content and self.text(path) == text) or self._was_touched(path):
            return False
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        mode = target.stat().st_mode & 0o777 if target.exists() else 0o666
        replace(target, text.encode(), mode=mode)
        return True

    def remove(self, path: Path) -> bool:
        if self._was_touched(path):
            return False
        (self.root / path).unlink()
        return True

    def keep_copy(self, path: Path, suffix: str) -> Path:
        """Save a file's content under a name that no sync reads."""
        copy = self.root / f"{path}.{suffix}"
        while copy.exists() and copy.read_bytes() != self._content[path]:
            copy = copy.with_name(f"{copy.name}~")
        replace(copy, self._content[path], mode=0o666)
        return copy

    def _was_touched(self, path: Path) -> bool:
        """Someone saved while the server was being asked. The next sync takes that up."""
        target = self.root / path
        return (target.read_bytes() if target.is_file() else None) != self._content.get(path)
