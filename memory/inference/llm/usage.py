"""The daily cap and the usage counts. They are in Postgres, so that all processes share them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from uuid import UUID

from django.db import connection, connections, transaction
from django.utils import timezone

from memory.inference.llm.errors import CapReached, NoAnswer
from memory.inference.llm.settings import Endpoint, configured
from memory.models import LanguageModelUsage
from permissions.actor import Actor

REPORTED_DAYS = 30
COUNTS = ("calls", "calls_by_purpose", "failed_calls", "fallbacks", "input_tokens", "output_tokens")


def reserve_call(organisation_id: UUID, endpoint: Endpoint, purpose: str) -> None:
    """Count a call before it is sent, so that concurrent workers cannot exceed the cap."""

    def reserve(usage: LanguageModelUsage) -> NoAnswer | None:
        if usage.calls >= endpoint.daily_calls:
            return CapReached(endpoint.daily_calls, _midnight_after(usage.day))
        if usage.resting_until and usage.resting_until > timezone.now():
            usage.fallbacks += 1
            return NoAnswer(f"The language model failed a moment ago: {usage.last_failure}.")
        usage.calls += 1
        usage.calls_by_purpose[purpose] = usage.calls_by_purpose.get(purpose, 0) + 1
        return None

    if refusal := _change_today(organisation_id, reserve):
        raise refusal


def record_call(organisation_id: UUID, tokens: tuple[int, int], *, failure: str = "") -> None:
    def record(usage: LanguageModelUsage) -> None:
        usage.input_tokens += tokens[0]
        usage.output_tokens += tokens[1]
        if failure:
            usage.failed_calls += 1
            usage.last_failure, usage.last_failure_at = failure, timezone.now()
        else:
            usage.failing, usage.resting_until = False, None

    _change_today(organisation_id, record)


def record_fallback(organisation_id: UUID, *, cooldown_seconds: float) -> None:
    """During a cooldown, callers fall back at once instead of each waiting for the endpoint."""

    def record(usage: LanguageModelUsage) -> None:
        usage.fallbacks += 1
        usage.failing = True
        if cooldown_seconds:
            usage.resting_until = timezone.now() + timedelta(seconds=cooldown_seconds)

    _change_today(organisation_id, record)


def try_again(*, actor: Actor) -> None:
    """End the cooldown that follows a failure, once its cause is fixed."""
    actor.require_org_admin("retry the language model")
    LanguageModelUsage.objects.filter(organisation=actor.organisation).update(resting_until=None)


def status(actor: Actor) -> dict[str, Any]:
    """`state` is off, ready, failing or capped.

    The counts cover work on records that the caller may not see, so only admins get them.
    """
    endpoint = configured()
    if endpoint is None:
        return {"state": "off"}
    today = timezone.now().date()
    found = LanguageModelUsage.objects.filter(organisation=actor.organisation, day=today).first()
    usage = found or LanguageModelUsage(day=today)
    state = "failing" if usage.failing else "ready"
    if usage.calls >= endpoint.daily_calls:
        state = "capped"
    shown: dict[str, Any] = {"state": state, "model": endpoint.model}
    if actor.is_org_admin:
        shown |= {"daily_calls": endpoint.daily_calls, "resets_at": _midnight_after(today)}
        shown |= {name: getattr(usage, name) for name in COUNTS}
        shown |= {"last_failure": usage.last_failure or None}
        shown |= {name: getattr(usage, name) for name in ("last_failure_at", "resting_until")}
    return shown


def report(actor: Actor) -> dict[str, Any]:
    """Today's status, and the counts of each recent day, newest first."""
    actor.require_org_admin("see the language model's usage")
    first_day = timezone.now().date() - timedelta(days=REPORTED_DAYS - 1)
    days = LanguageModelUsage.objects.filter(organisation=actor.organisation, day__gte=first_day)
    return status(actor) | {"days": list(days.order_by("-day").values("day", *COUNTS))}


def _midnight_after(day: date) -> datetime:
    return datetime.combine(day + timedelta(days=1), time(), UTC)


def _change_today(organisation_id: UUID, change: Callable[[LanguageModelUsage], Any]) -> Any:
    def commit() -> Any:
        with transaction.atomic():
            usage, _ = LanguageModelUsage.objects.select_for_update().get_or_create(
                organisation_id=organisation_id, day=timezone.now().date()
            )
            result = change(usage)
            usage.save()
        return result

    if not connection.in_atomic_block:
        return commit()
    # A call is paid for even if the caller rolls back. Another thread has another connection.
    with ThreadPoolExecutor(max_workers=1) as thread:
        done = thread.submit(commit)
        thread.submit(connections.close_all)
    return done.result()
