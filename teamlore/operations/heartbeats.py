"""Workers and the scheduler record a heartbeat in Valkey while their event loops run."""

import os
import socket

import redis

from lorecore import valkey

INTERVAL_SECONDS = 2
DEAD_AFTER_SECONDS = 10
ECHO_TASK = "teamlore.echo"
ROLES = ("worker", "beat")


def send(role: str) -> None:
    def record(client: redis.Redis) -> None:
        now = _now(client)
        client.zadd(_key(role), {f"{socket.gethostname()}:{os.getpid()}": now})
        client.zremrangebyscore(_key(role), 0, now - DEAD_AFTER_SECONDS)

    valkey.attempt(record)


def count_alive(client: redis.Redis, role: str) -> int:
    return client.zcount(_key(role), _now(client) - DEAD_AFTER_SECONDS, "+inf")


def _key(role: str) -> str:
    return f"teamlore:heartbeats:{role}"


def _now(client: redis.Redis) -> float:
    """Valkey's clock, since those of several machines differ."""
    seconds, microseconds = client.time()
    return seconds + microseconds / 1e6
