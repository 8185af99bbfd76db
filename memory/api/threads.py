"""Runs database work from async code: sockets and MCP."""

from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from channels.db import DatabaseSyncToAsync
from django.conf import settings

Result = TypeVar("Result")

# Separate pools, so that hundreds of sockets waking at once delay no request. Tool calls take
# turns with other requests, so the two together use no more connections than the web threads.
SOCKETS = ThreadPoolExecutor(3, thread_name_prefix="sockets")
TOOLS = ThreadPoolExecutor(settings.TEAMLORE_WEB_THREADS, thread_name_prefix="tools")
TENANTS = ThreadPoolExecutor(1, thread_name_prefix="tenants")


def in_thread(
    pool: ThreadPoolExecutor, work: Callable[..., Result], *arguments: Any
) -> Awaitable[Result]:
    """The connection goes back to the pool afterwards."""
    return DatabaseSyncToAsync(work, thread_sensitive=False, executor=pool)(*arguments)
