"""The `decay` job: archives what has faded, purges by the retention period, asks for rechecks."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from memory import access, freshness
from memory.kinds import RULES, Kind
from memory.models import Authority, EdgeType, Memory, Signal, Status
from memory.models.memories import in_force, up_for_recheck
from memory.upkeep.protection import expendable
from memory.upkeep.run import Run
from memory.write import ageing
from permissions.actor import Actor
from permissions.models import Scope

# Under the balanced policy.
RECAP_DAYS = 45
RECHECK_AFTER_DAYS = 30
# People ignore a longer inbox. More are added as these are answered.
MOST_OPEN_RECHECKS = 20
BELIEFS = [Kind.FACT, Kind.LESSON, Kind.DECISION, Kind.PREFERENCE, *RULES]


def work(run: Run) -> Iterator[None]:
    now = timezone.now()
    system = run.actor(system=True)
    for heading in ("archived", "purged", "rechecks"):
        run.mention(heading, [])
    for batch in run.batches("faded", expendable(system, run.scope, now)):
        _apply(run, "archived", ageing.fade, [one for one in batch if has_faded(one, now)])
        yield
    lapsed = access.memories(system).filter(
        scope=run.scope, status=Status.ACTIVE, provenance__form="checkpoint", valid_until__lt=now
    )
    for batch in run.batches("checkpoints", lapsed.filter(pinned=False)):
        _apply(run, "archived", ageing.fade, batch)
        yield
    if run.scope.retention_days:
        for batch in run.batches("kept too long", past_retention(system, run.scope, now)):
            _apply(run, "purged", ageing.purge, batch)
            yield
    _apply(run, "rechecks", ageing.ask_recheck, _doubtful(run.actor(), run.scope, now))
    yield


def has_faded(memory: Memory, now: datetime) -> bool:
    if memory.provenance.get("form") == "recap":
        return freshness.idle_days(memory, now) > recap_days(memory.scope)
    return freshness.freshness(memory, now) < freshness.FADED


def recap_days(scope: Scope) -> float:
    """How long a recap lasts. It is only for catching up, and its sources outlive it."""
    return RECAP_DAYS * freshness.PACE[scope.policy]


@transaction.atomic
def _apply(
    run: Run, heading: str, change: Callable[..., list[Memory]], chosen: list[Memory]
) -> None:
    if chosen and not run.dry_run:
        chosen = change(actor=run.actor(system=True), memories=chosen)
    run.mention(heading, chosen)


def past_retention(actor: Actor, scope: Scope, now: datetime) -> QuerySet[Memory]:
    """A summary's sources stay for as long as it is active, since it is rewritten from them."""
    summarised = access.edges(actor).filter(
        target=OuterRef("id"),
        type=EdgeType.DERIVED_FROM,
        source__status=Status.ACTIVE,
        source__provenance__form="summary",
    )
    return access.memories(actor).filter(
        ~Exists(summarised),
        scope=scope,
        status=Status.ARCHIVED,
        updated_at__lt=now - timedelta(days=scope.retention_days or 0),
    )


def _doubtful(actor: Actor, scope: Scope, now: datetime) -> list[Memory]:
    """The unconfirmed memories by agents that need a recheck, most used first.

    Age counts from when a memory occurred, so that use and repetition do not delay its recheck.
    """
    in_scope = access.memories(actor).filter(scope=scope)
    room = MOST_OPEN_RECHECKS - in_scope.filter(up_for_recheck()).count()
    old = Q(occurred_at__lt=now - timedelta(days=RECHECK_AFTER_DAYS * freshness.PACE[scope.policy]))
    disputed = Q(signals__has_any_keys=[Signal.WRONG, Signal.STALE])
    beliefs = in_scope.filter(
        in_force(),
        old | disputed,
        authority__in=[Authority.INFERRED, Authority.EXTERNAL],
        kind__in=BELIEFS,
        job="",
        verbatim=False,
        recheck_at=None,
    ).alias(is_disputed=disputed)
    ranked = beliefs.order_by("-is_disputed", "-use_count", "-importance", "-occurred_at", "id")
    # In a dry run the faded ones are still active, and a real run would not ask about them.
    mortal = expendable(actor, scope, now)
    chosen = ranked.select_related("scope")[: max(room, 0)]
    return [
        one for one in chosen if not (has_faded(one, now) and mortal.filter(id=one.id).exists())
    ]
