"""Tells a damaged model folder from a whole one, by what was noted when it was made."""

import json
import zlib
from pathlib import Path

NOTE = "checksums.json"


def seal(folder: Path) -> None:
    files = [file for file in folder.iterdir() if file.is_file() and file.name != NOTE]
    noted = {file.name: [file.stat().st_size, _checksum(file)] for file in files}
    (folder / NOTE).write_text(json.dumps(noted))


def is_sealed(folder: Path) -> bool:
    return (folder / NOTE).exists()


def is_damaged(folder: Path, *, thorough: bool = False) -> bool:
    """By the files' sizes, and by their bytes if `thorough`. With no note, nothing is known."""
    if not is_sealed(folder):
        return False
    try:
        return any(
            (folder / name).stat().st_size != size
            or (thorough and _checksum(folder / name) != checksum)
            for name, (size, checksum) in json.loads((folder / NOTE).read_text()).items()
        )
    except (FileNotFoundError, ValueError):
        return True


def may_be_damaged(folder: Path) -> bool:
    """For a folder that failed to load. If it is as it was made, making it again is no help."""
    return not is_sealed(folder) or is_damaged(folder, thorough=True)


def _checksum(file: Path) -> int:
    checksum = 0
    with file.open("rb") as content:
        while block := content.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
