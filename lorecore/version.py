"""The installed version of Teamlore."""

from importlib import metadata


def version() -> str:
    try:
        return metadata.version("teamlore")
    except metadata.PackageNotFoundError:
        return "unknown"
