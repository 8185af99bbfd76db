"""Versions of records that keep no history, so that a change based on a stale read is refused.

A version is a hash of the fields that a reader of the record is shown.
"""

import hashlib
import json

from lorecore.errors import Conflict
from permissions.models import Link, Principal, Scope, Team


def of(record: Link | Principal | Scope | Team) -> str:
    return hashlib.sha256(json.dumps(_state(record), default=str).encode()).hexdigest()[:16]


def require(seen: str | None, current: str, noun: str) -> None:
    """`seen` is the version that the caller last read, if they said."""
    if seen and seen != current:
        raise stale(f"This {noun}")


def require_unless_unchanged(seen: str | None, before: str, after: str, noun: str) -> None:
    """Call inside the change's transaction. Sending the same change twice is no error."""
    if before != after:
        require(seen, before, noun)


def stale(what: str) -> Conflict:
    detail = f"{what} was changed while you were reading it, so nothing was done. Read it again."
    return Conflict(detail, code="stale_version")


def _state(record: Link | Principal | Scope | Team) -> list:
    if isinstance(record, Team):
        return [record.title, sorted(member.label for member in record.user_set.all())]
    if isinstance(record, Link):
        return [record.kinds, record.expires_at and record.expires_at.timestamp()]
    if isinstance(record, Scope):
        return [record.name, record.policy, record.outside_models, record.retention_days]
    return [record.name, record.email]
