"""Workers and the scheduler show in Valkey that their loops are turning."""

import os
import socket
from contextlib import suppress
from functools import cache

import redis

INTERVAL_SECONDS = 2
DEAD_AFTER_SECONDS = 10
ROLES = ("worker", "beat")


@cache
def valkey() -> redis.Redis:
    return redis.Redis.from_url(os.environ["REDIS_URL"], socket_timeout=2, socket_connect_timeout=2)


def _key(role: str) -> str:
    return f"teamlore:heartbeats:{role}"


def _now() -> float:
    """Valkey's clock, since those of several machines differ."""
    seconds, microseconds = valkey().time()
    return seconds + microseconds / 1e6


def send(role: str) -> None:
    with suppress(redis.RedisError):
        now = _now()
        valkey().zadd(_key(role), {f"{socket.gethostname()}:{os.getpid()}": now})
        valkey().zremrangebyscore(_key(role), 0, now - DEAD_AFTER_SECONDS)


def count_alive(role: str) -> int:
    return valkey().zcount(_key(role), _now() - DEAD_AFTER_SECONDS, "+inf")
