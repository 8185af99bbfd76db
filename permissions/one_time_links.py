"""Links that work once: first run, sign-in, invitation and password reset."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from lorecore import secrets
from lorecore.errors import NotFound
from lorecore.public_url import absolute_url
from permissions.models import OneTimeLink, Organisation, Principal

Purpose = OneTimeLink.Purpose
LIFETIMES: dict[str, timedelta] = {
    Purpose.FIRST_RUN: timedelta(days=1),
    Purpose.SIGN_IN: timedelta(hours=1),
    Purpose.INVITE: timedelta(days=7),
    Purpose.RESET: timedelta(days=1),
}


def issue(purpose: Purpose, principal: Principal | None = None) -> str:
    secret = secrets.generate()
    OneTimeLink.objects.create(
        secret_hash=secrets.hash_of(secret),
        purpose=purpose,
        principal=principal,
        expires_at=timezone.now() + LIFETIMES[purpose],
    )
    return absolute_url(f"/link/{secret}")


def peek(secret: str) -> OneTimeLink:
    """The link, if it still works. This does not use it up."""
    link = _live().filter(secret_hash=secrets.hash_of(secret)).select_related("principal").first()
    if link is None or not _still_applies(link):
        raise _gone()
    return link


def redeem(secret: str) -> OneTimeLink:
    """Use the link up. If two requests race, only one succeeds."""
    link = peek(secret)
    # All first-run links go together, so that only one first organisation is made.
    same = (
        {"purpose": link.purpose} if link.principal is None else {"secret_hash": link.secret_hash}
    )
    deleted, _ = _live().filter(**same).delete()
    if not deleted:
        raise _gone()
    return link


def withdraw(principal: Principal) -> None:
    OneTimeLink.objects.filter(principal=principal).delete()


def is_first_run() -> bool:
    """The demo organisation does not count."""
    return not Organisation.objects.exclude(**Organisation.DEMO).exists()


def _live() -> QuerySet[OneTimeLink]:
    return OneTimeLink.objects.filter(expires_at__gt=timezone.now())


def _still_applies(link: OneTimeLink) -> bool:
    if link.principal is None:
        return is_first_run()
    if link.purpose == Purpose.INVITE and is_used(link.principal):
        return False
    return link.principal.is_active


def is_used(person: Principal) -> bool:
    """An invitation only activates an account that has never been used, even by a token."""
    return person.last_login is not None or person.has_usable_password()


def _gone() -> NotFound:
    return NotFound("This link has expired or has already been used.", code="link_gone")
