"""Running an installation: its processes, upgrades, backups and health."""

from importlib import metadata


def version() -> str:
    try:
        return metadata.version("teamlore")
    except metadata.PackageNotFoundError:
        return "from source"
