"""Detects a damaged model folder, by the sizes and checksums recorded when it was built."""

import json
import zlib
from pathlib import Path

CHECKSUMS_FILE = "checksums.json"


def write_checksums(folder: Path) -> None:
    files = [file for file in folder.iterdir() if file.is_file() and file.name != CHECKSUMS_FILE]
    recorded = {file.name: [file.stat().st_size, _checksum(file)] for file in files}
    (folder / CHECKSUMS_FILE).write_text(json.dumps(recorded))


def has_checksums(folder: Path) -> bool:
    return (folder / CHECKSUMS_FILE).exists()


def is_damaged(folder: Path, *, thorough: bool = False) -> bool:
    """Compares sizes, and checksums too if `thorough`. False if none were recorded."""
    if not has_checksums(folder):
        return False
    try:
        return any(
            (folder / name).stat().st_size != size
            or (thorough and _checksum(folder / name) != checksum)
            for name, (size, checksum) in json.loads((folder / CHECKSUMS_FILE).read_text()).items()
        )
    except (FileNotFoundError, ValueError):
        return True


def may_be_damaged(folder: Path) -> bool:
    """Whether rebuilding a folder that failed to load could help: not if its checksums match."""
    return not has_checksums(folder) or is_damaged(folder, thorough=True)


def _checksum(file: Path) -> int:
    checksum = 0
    with file.open("rb") as content:
        while block := content.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
