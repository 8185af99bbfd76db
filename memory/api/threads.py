"""Runs database work from async code: sockets and MCP."""

from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from channels.db import DatabaseSyncToAsync

Result = TypeVar("Result")

# Together they fit in the database connections that the web threads leave free. They are two
# pools so that hundreds of sockets waking at once do not delay a tool call.
SOCKETS = ThreadPoolExecutor(3, thread_name_prefix="sockets")
TOOLS = ThreadPoolExecutor(5, thread_name_prefix="tools")


def in_thread(
    pool: ThreadPoolExecutor, work: Callable[..., Result], *arguments: Any
) -> Awaitable[Result]:
    """The connection goes back to the pool afterwards."""
    return DatabaseSyncToAsync(work, thread_sensitive=False, executor=pool)(*arguments)
