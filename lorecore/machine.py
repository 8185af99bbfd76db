"""How much of the machine this process may use, given its affinity and its container's limits."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


@cache
def cores() -> int:
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()]
    for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        limits += [math.ceil(quota / period) for quota, period in _limits("cpu", files)]
    return min(filter(None, limits), default=1)


def memory_bytes() -> int:
    limits = [psutil.virtual_memory().total]
    for file in ("memory.max", "memory.limit_in_bytes"):
        limits += [limit for [limit] in _limits("memory", [file])]
    return min(limits)


def _limits(controller: str, files: list[str]) -> Iterator[list[int]]:
    """The numbers in these files, for each cgroup that has them. No limit is "max" or -1."""
    for group in _groups(controller):
        with suppress(OSError, ValueError):
            numbers = [int(word) for file in files for word in (group / file).read_text().split()]
            if min(numbers) > 0:
                yield numbers


def _groups(controller: str) -> Iterator[Path]:
    """This process's cgroup and those above it, in either version of the hierarchy."""
    with suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = Path(path.lstrip("/"))
                yield from (CGROUPS / controllers / each for each in (own, *own.parents))
