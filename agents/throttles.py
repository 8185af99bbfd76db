"""Rate limits, counted in Valkey. While it is down, nothing is limited."""

from typing import Any

import redis
from django.conf import settings
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from agents.models import Token
from lorecore import long_work, valkey
from lorecore.errors import RateLimited

WINDOW_SECONDS = 60


def spend(token: Token, *, writes: bool) -> None:
    """Count one request. A batch counts once, so a bulk import is far from the limit."""
    limit = settings.TEAMLORE_WRITES_PER_MINUTE if writes else settings.TEAMLORE_READS_PER_MINUTE
    if writes and token.writes_per_minute:
        limit = min(limit or token.writes_per_minute, token.writes_per_minute)
    if not limit:
        return
    what = "writes" if writes else "reads"
    refusal = f"This token may make {limit:,} {what} a minute."
    count(f"{what}:{token.id}", limit=limit, seconds=WINDOW_SECONDS, refusal=refusal)


def count(name: str, *, limit: int, seconds: int, refusal: str) -> None:
    """Count one use of `name`, and refuse those past the limit until the window ends."""
    key = f"teamlore:rate:{name}"

    def increment(client: redis.Redis) -> list[int]:
        steps: Any = client.pipeline(transaction=False)
        return steps.incr(key).expire(key, seconds, nx=True).ttl(key).execute()

    used, _, seconds_left = valkey.attempt(increment) or (0, 0, 0)
    if used > limit:
        raise RateLimited(refusal, retry_after=max(seconds_left, 1))


class TokenThrottle(BaseThrottle):
    def allow_request(self, request: Request, view: Any) -> bool:
        # A request that is run again was counted the first time.
        if (token := getattr(request, "token", None)) and not long_work.is_rerun():
            reads = request.method in SAFE_METHODS or getattr(view, "reads_only", False)
            spend(token, writes=not reads)
        return True
