"""Offering, accepting, narrowing and ending links. The gate decides what a link shares."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from federation import findings
from lorecore.errors import Conflict, Forbidden, Invalid
from memory import access
from memory.kinds import LINKABLE
from memory.models import Memory, Status
from permissions import directory, events, grants, versions
from permissions.actor import Actor
from permissions.models import Link, Scope, ScopeKind
from permissions.names import as_ids, split_scope
from permissions.roles import Role

EXPIRY_BATCH = 100


class Preview(NamedTuple):
    memories: QuerySet[Memory]
    by_kind: dict[str, int]


def state(link: Link) -> str:
    if link.expires_at and link.expires_at <= (link.ended_at or timezone.now()):
        return "expired"
    if link.ended_at:
        return "ended"
    return "accepted" if link.accepted_at else "offered"


def is_open() -> Q:
    """Links that are offered or accepted, and neither ended nor expired."""
    return Q(ended_at=None) & (Q(expires_at=None) | Q(expires_at__gt=timezone.now()))


def visible(actor: Actor) -> QuerySet[Link]:
    """A project's members know what is linked into it. Its admins also know where its own goes."""
    managed = [key for key, role in actor.roles.items() if role == Role.ADMIN]
    found = Link.objects.filter(Q(source__in=managed) | Q(target__in=list(actor.roles)))
    return found.select_related("source", "target", "offered_by", "accepted_by")


def get(actor: Actor, link_id: UUID | str) -> Link:
    return directory.one(visible(actor).filter(id__in=as_ids(link_id)), "such link")


def offer(
    *,
    actor: Actor,
    source: str,
    target: str,
    kinds: Sequence[str] | None = None,
    expires_at: datetime | None = None,
) -> Link:
    """Nothing crosses until an admin of the target accepts."""
    person = actor.require_person("offer a link")
    terms = {"kinds": _checked_kinds(kinds), "expires_at": _checked_expiry(expires_at)}
    if _slug("source", source) == _slug("target", target):
        raise Invalid("target: a project cannot be linked to itself.")
    with transaction.atomic():
        grants.lock_organisation(actor)
        # An organisation's admin has to join first, which is logged, like any other reader.
        ends = {"source": access.get_scope(actor, source, need=Role.ADMIN)}
        ends["target"] = _project_named(actor, target)
        if existing := Link.objects.filter(is_open(), **ends).first():
            raise Conflict(
                f"{source} has a link to {target} already ({existing.id}). Change or end that one.",
                code="link_exists",
            )
        link = Link.objects.create(offered_by=person, **ends, **terms)
        _record_event(actor, link, "offered", resync=False)
    return link


@transaction.atomic
def accept(*, actor: Actor, link_id: UUID | str, version: str | None = None) -> Link:
    link = _checkout(actor, link_id, "accept")
    if actor.role_on(link.target) < Role.ADMIN:
        raise Forbidden(f"Only an admin of {link.target} may accept this link.")
    _require_open(link, "accepted")
    versions.require(version, versions.of(link), "link")
    if link.accepted_at is None:
        link.accepted_by, link.accepted_at = actor.principal, timezone.now()
        link.save()
        _record_event(actor, link, "accepted", resync=True)
    return link


@transaction.atomic
def change(
    *, actor: Actor, link_id: UUID | str, version: str | None = None, **changes: Any
) -> Link:
    """Either side may narrow `kinds` or `expires_at`. Widening is a new offer by the source."""
    checks: dict[str, Any] = {"kinds": _checked_kinds, "expires_at": _checked_expiry}
    if unknown := changes.keys() - checks.keys():
        raise Invalid(f"These cannot be changed: {', '.join(sorted(unknown))}.")
    link = _checkout(actor, link_id, "change")
    _require_open(link, "changed")
    before, current = (link.kinds, link.expires_at), versions.of(link)
    kinds_before, was_accepted = _shared_kinds(link.kinds), link.accepted_at is not None
    for name, value in changes.items():
        setattr(link, name, checks[name](value))
    if (link.kinds, link.expires_at) == before:
        return link
    versions.require(version, current, "link")
    lasts_longer = before[1] and (link.expires_at is None or link.expires_at > before[1])
    if lasts_longer or not _shared_kinds(link.kinds) <= kinds_before:
        if actor.role_on(link.source) < Role.ADMIN:
            raise Forbidden(f"Only an admin of {link.source} may widen this link.")
        link.offered_by = actor.require_person("widen a link")
        link.accepted_by, link.accepted_at = None, None
    link.save()
    _record_event(actor, link, "updated", resync=was_accepted)
    return link


@transaction.atomic
def end(*, actor: Actor, link_id: UUID | str) -> Link:
    """Also withdraws or declines an offer. It is in force from the next request."""
    link = _checkout(actor, link_id, "end")
    if state(link) in ("offered", "accepted"):
        link.ended_at = timezone.now()
        link.save()
        _record_event(actor, link, "ended", resync=link.accepted_at is not None)
    return link


@transaction.atomic
def announce_expired() -> int:
    """Record the events for expired links. The gate stops honouring a link without this."""
    due = Link.objects.filter(ended_at=None, expires_at__lte=timezone.now())
    claimed = due.select_for_update(skip_locked=True, no_key=True, of=["self"])
    # In one order, because each organisation's event counter is locked at the commit.
    ordered = claimed.select_related("source", "target").order_by("source__organisation")
    expired = list(ordered[:EXPIRY_BATCH])
    for link in expired:
        link.ended_at = link.expires_at
        link.save(update_fields=["ended_at"])
        job = Actor.for_job("federate", link.source)
        _record_event(job, link, "expired", resync=link.accepted_at is not None)
    return len(expired)


def preview(*, actor: Actor, source: str, kinds: Sequence[str] | None = None) -> Preview:
    """What a link from `source` would share today. The actor must be able to read `source`."""
    _slug("source", source)
    scope = access.get_scope(actor, source)
    crossing = access.memories(actor).filter(
        scope=scope,
        kind__in=_shared_kinds(_checked_kinds(kinds)),
        status=Status.ACTIVE,
        restricted=False,
    )
    return _counted(crossing)


def preview_link(*, actor: Actor, link_id: UUID | str) -> Preview:
    """The target's side sees nothing of the source, not even a count, until it has accepted."""
    link = get(actor, link_id)
    _require_open(link, "previewed")
    if link.source_id in actor.roles:
        return preview(actor=actor, source=link.source.label, kinds=link.kinds)
    if link.accepted_at is None:
        raise Forbidden(f"Until it is accepted, only members of {link.source} see what it shares.")
    through_it = access.ScopeFilter(frozenset(), {link.source_id: _shared_kinds(link.kinds)})
    return _counted(access.memories(actor) & access.memories(actor, through_it))


def _counted(memories: QuerySet[Memory]) -> Preview:
    counts = memories.values_list("kind").annotate(Count("id")).order_by("kind")
    return Preview(memories, dict(counts))


def _shared_kinds(kinds: Sequence[str] | None) -> frozenset[str]:
    return LINKABLE if kinds is None else LINKABLE.intersection(kinds)


def _checked_kinds(kinds: Sequence[str] | None) -> list[str] | None:
    if kinds is None:
        return None
    if not kinds or not LINKABLE.issuperset(kinds):
        raise Invalid(
            f"kinds: choose one or more of {', '.join(sorted(LINKABLE))}. "
            "Episodes and summaries never cross a link."
        )
    return sorted(set(kinds))


def _checked_expiry(expires_at: datetime | None) -> datetime | None:
    if expires_at and expires_at <= timezone.now():
        raise Invalid("expires_at: this is in the past.")
    return expires_at


def _slug(field: str, label: str) -> str:
    kind, slug = split_scope(label)
    if kind != ScopeKind.PROJECT:
        raise Invalid(f"{field}: only projects can be linked.")
    return slug


def _project_named(actor: Actor, label: str) -> Scope:
    """An offer needs no role on its target. Creating a project also reveals if a name is taken."""
    projects = Scope.objects.filter(organisation=actor.organisation, kind=ScopeKind.PROJECT)
    return directory.one(projects.filter(slug=_slug("target", label)), f"scope {label[:80]}")


def _checkout(actor: Actor, link_id: UUID | str, to: str) -> Link:
    grants.lock_organisation(actor)
    found = visible(actor).filter(id__in=as_ids(link_id))
    link = directory.one(found.select_for_update(no_key=True, of=["self"]), "such link")
    actor.require_person(f"{to} a link")
    if max(actor.role_on(link.source), actor.role_on(link.target)) < Role.ADMIN:
        raise Forbidden(f"Only an admin of {link.source} or {link.target} may {to} this link.")
    return link


def _require_open(link: Link, to: str) -> None:
    if state(link) in ("expired", "ended"):
        raise Conflict(f"This link has {state(link)}, so it cannot be {to}.", code="link_over")


def _record_event(actor: Actor, link: Link, action: str, *, resync: bool) -> None:
    detail: dict[str, Any] = {"source": link.source.label, "target": link.target.label}
    detail["kinds"] = link.kinds
    for scope in (link.source, link.target):
        events.audit(actor, f"link.{action}", scope, link.id, **detail)
    if resync:
        events.resync_scope(actor, link.target)
        findings.retract(link)
    actor.refresh()
