"""Runs database work from async code: sockets and MCP."""

from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from channels.db import DatabaseSyncToAsync

Result = TypeVar("Result")

# Together no more than the pool has connections beyond the web threads'. Separate, so that
# hundreds of sockets waking at once do not hold up a tool call.
SOCKETS = ThreadPoolExecutor(3, thread_name_prefix="sockets")
TOOLS = ThreadPoolExecutor(5, thread_name_prefix="tools")


def in_thread(
    pool: ThreadPoolExecutor, work: Callable[..., Result], *arguments: Any
) -> Awaitable[Result]:
    """The connection goes back to the pool afterwards."""
    return DatabaseSyncToAsync(work, thread_sensitive=False, executor=pool)(*arguments)
