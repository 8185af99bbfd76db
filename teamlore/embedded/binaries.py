"""Installs conda-forge's Postgres, pgvector and Valkey, once for all data folders."""

import asyncio
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from teamlore.embedded import account, locks
from teamlore.embedded.errors import OperatorError

POSTGRES_MAJOR = 18
PACKAGES = (f"postgresql {POSTGRES_MAJOR}.*", "pgvector >=0.8,<1", "valkey-server >=8,<10")
# A change to PACKAGES that existing installations need takes a new name here.
INSTALLATION = f"postgres{POSTGRES_MAJOR}-valkey"
ROOT_CACHE = Path("/var/cache/teamlore")


def cache_path() -> Path:
    if chosen := os.environ.get("TEAMLORE_CACHE_DIR"):
        return Path(chosen).expanduser().resolve()
    if os.geteuid() == 0:
        # Root's home is closed to the user that runs these programs.
        return ROOT_CACHE
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "teamlore"


def installation_path() -> Path:
    cache = cache_path()
    return (cache if account.can_reach(cache / INSTALLATION) else ROOT_CACHE) / INSTALLATION


def program(name: str) -> str:
    """The path of an installed program. The first call on a machine downloads them all."""
    prefix = installation_path()
    try:
        install(prefix, PACKAGES, "Postgres, pgvector and Valkey")
    except Exception as error:  # py-rattler's errors share no base class.
        cause = " ".join(str(error).split())
        raise OperatorError(
            f"Could not install Postgres and Valkey into {prefix} ({cause}). "
            "Try again, or set DATABASE_URL and REDIS_URL to use your own."
        ) from error
    return str(prefix / "bin" / name)


def install(prefix: Path, packages: Sequence[str], description: str) -> None:
    """Put conda packages under `prefix`, unless that is done. Safe across processes."""
    if (prefix / "complete").exists():
        return
    # The service user has to read what root installs, however strict root's umask is.
    umask = os.umask(0o022)
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        lock = locks.acquire(prefix.parent / "install.lock", wait=float("inf"))
        assert lock is not None
        with lock:
            if not (prefix / "complete").exists():
                shutil.rmtree(prefix, ignore_errors=True)
                print(f"Downloading {description} (first start only)", file=sys.stderr)
                asyncio.run(_download(prefix, packages))
                (prefix / "complete").touch()
    finally:
        os.umask(umask)


async def _download(prefix: Path, packages: Sequence[str]) -> None:
    import rattler

    downloads = prefix.parent / "downloads"
    records = await rattler.solve(
        [os.environ.get("TEAMLORE_CONDA_CHANNEL") or "conda-forge"],
        packages,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    progress: Any = _Progress(total=sum(record.size or 0 for record in records))
    await rattler.install(
        records, prefix, cache_dir=downloads / "packages", show_progress=False, reporter=progress
    )
    progress.finish()
    shutil.rmtree(downloads, ignore_errors=True)


class _Progress:
    """One line for all the downloads: redrawn on a terminal, repeated by quarters in a log."""

    def __init__(self, *, total: int) -> None:
        self.total = max(total, 1)
        self.received: list[int] = []
        self.live = sys.stderr.isatty()
        self.shown = 0

    def on_download_start(self, cache_entry: int) -> int:
        self.received.append(0)
        return len(self.received) - 1

    def on_download_progress(self, download: int, received: int, total: int | None) -> None:
        self.received[download] = received
        self._show(sum(self.received))

    def finish(self) -> None:
        self._show(self.total)
        if self.live:
            print(file=sys.stderr)

    def _show(self, received: int) -> None:
        step = received * (100 if self.live else 4) // self.total
        if step > self.shown:
            self.shown = step
            line = f"  {received / 1e6:.0f} of {self.total / 1e6:.0f} MB"
            print(line, end="\r" if self.live else "\n", file=sys.stderr, flush=True)
