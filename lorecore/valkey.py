"""A Valkey client for callers that must carry on without it."""

import logging
import time
from collections.abc import Callable
from functools import cache
from typing import TypeVar

import redis
from django.conf import settings
from redis.backoff import NoBackoff
from redis.retry import Retry

TIMEOUT_SECONDS = 0.25
COOLDOWN_SECONDS = 2.0

logger = logging.getLogger(__name__)
Result = TypeVar("Result")
_retry_at = 0.0


def attempt(command: Callable[[redis.Redis], Result]) -> Result | None:
    """None if Valkey does not answer. A cooldown follows, so that no request waits twice."""
    global _retry_at
    if time.monotonic() < _retry_at:
        return None
    try:
        return command(_client())
    except (redis.RedisError, OSError) as error:
        logger.warning("Valkey does not answer: %s", type(error).__name__)
        _retry_at = time.monotonic() + COOLDOWN_SECONDS
        return None


@cache
def _client() -> redis.Redis:
    return redis.Redis.from_url(
        settings.REDIS_URL,
        socket_timeout=TIMEOUT_SECONDS,
        socket_connect_timeout=TIMEOUT_SECONDS,
        retry=Retry(NoBackoff(), 1),
    )
