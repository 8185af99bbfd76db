"""Deletes the working records that nothing reads any more. docs/operations.md lists them."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from lorecore.batches import delete_in_batches
from memory import access
from memory.kinds import Kind
from memory.models import (
    Claim,
    Edge,
    EdgeType,
    Expectation,
    Feedback,
    LanguageModelUsage,
    Memory,
    Status,
    tidyings,
)
from memory.search import index
from memory.write import locks, retention
from memory.write.feedback import OUTCOMES
from memory.write.sessions import COUNTS_KEPT_FOR
from permissions.actor import Actor
from permissions.models import Scope

# Each may have a hundred passages.
CHECKPOINT_BATCH = 20
# Saved, and then superseded. Any other change was somebody's choice.
UNTOUCHED_VERSION = 2


def forget_old_bookkeeping() -> None:
    now = timezone.now()
    delete_in_batches(tidyings.Tidying.objects.filter(created_at__lte=now - tidyings.KEPT_FOR))
    delete_in_batches(LanguageModelUsage.objects.filter(day__lt=(now - COUNTS_KEPT_FOR).date()))
    if before := retention.oldest_kept():
        delete_in_batches(Claim.objects.filter(expires_at__lt=before).exclude(outcome=""))
        # A memory keeps its own counts of the signals. A skill's record is read from its outcomes.
        delete_in_batches(Feedback.objects.filter(at__lt=before).exclude(signal__in=OUTCOMES))


def forget_superseded_checkpoints() -> None:
    if settings.TEAMLORE_CHECKPOINT_DAYS <= 0:
        return
    links = Edge.objects.exclude(type=EdgeType.SUPERSEDES)
    expired = Q(
        ~Exists(links.filter(source=OuterRef("id"))),
        ~Exists(links.filter(target=OuterRef("id"))),
        ~Exists(Expectation.objects.filter(record_id=OuterRef("id"))),
        subject="",
        kind=Kind.EPISODE,
        status=Status.SUPERSEDED,
        provenance__form="checkpoint",
        version=UNTOUCHED_VERSION,
        use_count=0,
        updated_at__lt=timezone.now() - timedelta(days=settings.TEAMLORE_CHECKPOINT_DAYS),
    )
    homes = Scope.objects.filter(Exists(Memory.objects.filter(expired, scope=OuterRef("id"))))
    for scope in homes.select_related("organisation"):
        while _delete_some(scope, expired):
            pass


@transaction.atomic
def _delete_some(scope: Scope, expired: Q) -> bool:
    locks.lock_scopes([scope.id])
    held = access.memories(Actor.for_job("retention", scope, system=True)).filter(scope=scope)
    oldest = held.filter(expired).order_by("created_at")[:CHECKPOINT_BATCH]
    ids = list(oldest.values_list("id", flat=True))
    index.remove(memories=ids)
    Memory.objects.filter(id__in=ids).only("id").delete()
    return bool(ids)
