"""Makes a POST safe to send again, when it carries an `Idempotency-Key`.

The receipt commits with the write, so a reply that is lost after the commit is still replayed.
"""

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone
from rest_framework.response import Response

from lorecore import limits
from lorecore.batches import delete_in_batches
from lorecore.errors import Conflict, NotFound, Problem
from memory.api.problems import present_problem
from memory.models import Receipt
from memory.write import locks

KEPT_FOR = timedelta(days=1)
PATIENCE_SECONDS = 30
# The only strings that a receipt holds.
PLAIN_FIELDS = frozenset({"outcome", "code", "conversation", "receipt"})

Reload = Callable[[str], Any]


def once(
    *, name: tuple[Any, ...], key: str, body: bytes, run: Callable[[], Response], reload: Reload
) -> Response:
    limits.check_size("Idempotency-Key", len(key), limits.CONVERSATION_KEY)
    hashed = hashlib.sha256(repr((*name, key)).encode())
    body_hash = hashlib.sha256(body).hexdigest()
    with transaction.atomic():
        locks.lock(hashed.digest())
        live = Receipt.objects.filter(created_at__gt=timezone.now() - KEPT_FOR)
        if receipt := live.filter(key_hash=hashed.hexdigest()).first():
            if receipt.body_hash != body_hash:
                raise Conflict(
                    "This Idempotency-Key was used with another body.", code="idempotency_mismatch"
                )
            return Response(
                _fill(receipt.outline, reload),
                status=receipt.status,
                headers={"Idempotent-Replayed": "true"},
            )
        response = run()
        Receipt(
            key_hash=hashed.hexdigest(),
            body_hash=body_hash,
            status=response.status_code,
            outline=_outline(response.data),
        ).save()
        return response


def one_at_a_time(name: str) -> AbstractContextManager[bool]:
    """For a request that commits in steps. It yields False if its twin is still at work."""
    return locks.alone_with(name, patience=PATIENCE_SECONDS)


def forget_old_receipts() -> None:
    delete_in_batches(Receipt.objects.filter(created_at__lt=timezone.now() - KEPT_FOR))


def _outline(reply: Any) -> Any:
    if isinstance(reply, list):
        return [_outline(item) for item in reply if isinstance(item, dict)]
    if not isinstance(reply, dict):
        return None
    if "id" in reply:
        return {name: reply[name] for name in ("id", "outcome") if name in reply}
    return {
        name: _outline(value) if isinstance(value, dict | list) else value
        for name, value in reply.items()
        if name in PLAIN_FIELDS or not isinstance(value, str)
    }


def _fill(outline: Any, reload: Reload) -> Any:
    """Rebuild the reply. Each object is read again through the gate, as it is now."""
    if isinstance(outline, list):
        return [_fill_item(item, reload) for item in outline]
    if not isinstance(outline, dict):
        return outline
    if "id" in outline:
        return {**reload(outline["id"]), **outline}
    return {name: _fill(value, reload) for name, value in outline.items()}


def _fill_item(item: dict[str, Any], reload: Reload) -> Any:
    if "error" in item:
        problem = Problem("This item was refused the first time.", code=item["error"]["code"])
        problem.status = item["error"]["status"]
        return {"error": present_problem(problem)}
    try:
        return _fill(item, reload)
    except NotFound as problem:
        return {"error": present_problem(problem)}
