"""The user that Postgres and Valkey run as. Postgres refuses root, and neither needs it."""

import os
import pwd
import stat
from contextlib import suppress
from pathlib import Path

from teamlore.embedded.errors import OperatorError

CANDIDATES = ("teamlore", "nobody")
WORKING_DIRECTORY = Path("/proc/self/cwd")


def service_user() -> pwd.struct_passwd | None:
    """None means the current user."""
    if os.geteuid() != 0:
        return None
    for name in CANDIDATES:
        with suppress(KeyError):
            return pwd.getpwnam(name)
    raise OperatorError("Postgres cannot run as root: create a user named teamlore for it.")


def make_private(directory: Path) -> None:
    """Create `directory`, owned by the service user and closed to everybody else."""
    directory.mkdir(mode=0o700, exist_ok=True)
    directory.chmod(0o700)
    user = service_user()
    if user and directory.stat().st_uid != user.pw_uid:
        # The directory itself goes last, so that an interrupted change is retried.
        for path in [*directory.rglob("*"), directory]:
            os.chown(path, user.pw_uid, user.pw_gid, follow_symlinks=False)


def can_reach(path: Path) -> bool:
    """Whether the service user may pass through every existing directory above `path`."""
    return service_user() is None or all(
        parent.stat().st_mode & stat.S_IXOTH for parent in path.parents if parent.exists()
    )


def path_for_service(directory: Path) -> Path:
    """How a service that was started in `directory` should refer to it.

    A process enters its directory before it gives up root. Linux then lets it name that
    directory without passing through the closed ones above, so no permission has to be widened.
    """
    if can_reach(directory):
        return directory
    if WORKING_DIRECTORY.exists():
        return WORKING_DIRECTORY
    raise OperatorError(f"Postgres cannot run as root, nor enter {directory}: run without sudo.")
