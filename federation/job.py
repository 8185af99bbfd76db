"""The `federate` job: conflicts and duplicates across links, and what recurs across projects.

Each memory is compared once with its nearest on the other side, and again only when it is edited.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Left

from federation import findings, judging, links, neighbours
from federation.models import MARK_LENGTH, Pair, Scan, Verdict, mark_of
from federation.promotions import promotable
from memory import access
from memory.models import Memory
from memory.models.memories import in_force
from memory.search import embedding
from memory.upkeep.run import Run
from memory.write import locks
from memory.write.link_edges import Finding
from permissions.actor import Actor
from permissions.models import Link, Scope, ScopeKind

# Neighbours are found for a batch at once. Its pairs are judged and stored a few at a time.
BATCH = 1_000
PAIRS_AT_ONCE = 25
# The least cosine similarity at which a pair is judged, for the default embedder.
NEAR_ACROSS_A_LINK = 0.5
NEAR_TO_RECUR = 0.7
MOST_ACROSS_A_LINK = 2
EMBEDDING_SECONDS = 15
HEADINGS: dict[str, str] = {Verdict.CONFLICT: "conflicts", Verdict.DUPLICATE: "duplicates"}

MemoryPair = tuple[Memory, Memory]


@dataclass(frozen=True)
class Stage:
    """One set of memories, each to be compared with another set."""

    name: str
    memories: QuerySet[Memory]
    neighbours_of: Callable[[Sequence[Memory]], dict[UUID, list[Memory]]]
    # None where the comparison is with all other projects.
    link: Link | None = None


def work(run: Run) -> Iterator[None]:
    for heading in ("recurring", *HEADINGS.values()):
        run.mention_pairs(heading, [])
    if run.scope.kind not in (ScopeKind.PROJECT, ScopeKind.ORG):
        return
    touching = Q(source=run.scope) | Q(target=run.scope)
    accepted = Link.objects.filter(touching, links.is_open(), accepted_at__isnull=False)
    live = list(accepted.select_related("source", "target__organisation").order_by("id"))
    stages = [*(stage for link in live for stage in _across(link)), _recurrence(run)]
    if "prepared" not in run.cursor:
        yield from _wait_for_vectors(run, stages)
        if not run.dry_run:
            ends = {end for link in live for end in (link.source, link.target)}
            findings.delete_stale({run.scope, *ends})
        run.cursor["prepared"] = True
    for stage in stages:
        yield from _scan(run, stage)
    if _without_vectors(stages[-1].memories).exists():
        run.notice("Some memories have no vector yet. A later run will compare them.")


def _across(link: Link) -> list[Stage]:
    """Both sides as the target sees them, so only what the link shares is compared."""
    seen = access.memories(Actor.for_job("federate", link.target))
    current = seen.filter(in_force(), verbatim=False, labels={})
    local, linked = current.filter(scope=link.target_id), current.filter(scope=link.source_id)
    return [
        Stage(f"{link.id} local", local, partial(_near_across, linked), link),
        Stage(f"{link.id} linked", linked, partial(_near_across, local), link),
    ]


def _near_across(others: QuerySet[Memory], batch: Sequence[Memory]) -> dict[UUID, list[Memory]]:
    found = neighbours.nearest(batch, others, least=NEAR_ACROSS_A_LINK, most=MOST_ACROSS_A_LINK)
    for key, rivals in neighbours.in_same_slot(batch, others).items():
        found[key] += [rival for rival in rivals if rival not in found[key]]
    return found


def _recurrence(run: Run) -> Stage:
    """Projects need no link for this: a pair is only ever shown to someone who sees both."""

    def open_memories(scope: Scope) -> QuerySet[Memory]:
        return access.memories(Actor.for_job("federate", scope)).filter(promotable(), scope=scope)

    def near_elsewhere(batch: Sequence[Memory]) -> dict[UUID, list[Memory]]:
        shared = run.scope.organisation.scopes.filter(kind__in=[ScopeKind.PROJECT, ScopeKind.ORG])
        found: dict[UUID, list[Memory]] = {memory.id: [] for memory in batch}
        # Scope by scope, so that matches in hidden projects never displace visible ones.
        for scope in shared.filter(archived_at=None).exclude(id=run.scope.id):
            near = neighbours.nearest(
                batch, open_memories(scope), least=NEAR_TO_RECUR, most=1, same_kind=True
            )
            for memory in batch:
                alike = partial(judging.could_be_duplicates, memory)
                found[memory.id] += filter(alike, near[memory.id])
        return found

    return Stage("recurrence", open_memories(run.scope), near_elsewhere)


def _wait_for_vectors(run: Run, stages: Sequence[Stage]) -> Iterator[None]:
    """So that a run just after a write covers that write. Other jobs take turns meanwhile."""
    began = time.monotonic() - run.cursor.get("waited", 0)
    for stage in stages:
        while _without_vectors(stage.memories).exists():
            if time.monotonic() - began >= EMBEDDING_SECONDS:
                return
            if not embedding.embed_slice():
                time.sleep(0.1)
            run.cursor["waited"] = time.monotonic() - began
            yield


def _without_vectors(memories: QuerySet[Memory]) -> QuerySet[Memory]:
    return memories.exclude(Exists(neighbours.embedded().filter(record_id=OuterRef("id"))))


def _scan(run: Run, stage: Stage) -> Iterator[None]:
    scans = Scan.objects.filter(link=stage.link, memory=OuterRef("id"))
    due = stage.memories.filter(
        ~Exists(scans.filter(mark=Left(OuterRef("content_hash"), MARK_LENGTH))),
        Exists(neighbours.embedded().filter(record_id=OuterRef("id"))),
    )
    for batch in run.batches(stage.name, due, BATCH):
        after_batch = run.cursor[stage.name]
        near = stage.neighbours_of(batch)
        memories: list[Memory] = []
        candidates: list[MemoryPair] = []
        for memory in batch:
            memories.append(memory)
            candidates += [(memory, other) for other in near.get(memory.id, ())]
            if len(candidates) >= PAIRS_AT_ONCE or memory is batch[-1]:
                _compare(run, stage.link, memories, candidates)
                run.cursor[stage.name] = after_batch if memory is batch[-1] else str(memory.id)
                memories, candidates = [], []
                yield


def _compare(
    run: Run, link: Link | None, memories: list[Memory], candidates: list[MemoryPair]
) -> None:
    pairs = judging.judge(candidates)
    with transaction.atomic():
        if not run.dry_run:
            # The jobs of two scopes can meet the same pairs, in another order.
            locks.lock(run.scope.organisation_id.bytes)
            _store(link, memories, pairs)
        judged = list(zip(candidates, pairs, strict=True))
        if link is None:
            alike = [candidate for candidate, pair in judged if pair.verdict == Verdict.DUPLICATE]
            run.mention_pairs("recurring", alike)
            return
        new = [
            Finding(
                *(candidate if candidate[0].scope_id == link.target_id else candidate[::-1]),
                pair.verdict,
            )
            for candidate, pair in judged
            if pair.verdict != Verdict.NEITHER and not pair.drawn
        ]
        for finding in findings.record(link, new) if new and not run.dry_run else new:
            run.mention_pairs(HEADINGS[finding.verdict], [(finding.local, finding.linked)])


def _store(link: Link | None, memories: list[Memory], pairs: list[Pair]) -> None:
    if new := [pair for pair in pairs if pair.pk is None]:
        # After an edit during the run, the old verdict would block the new one's insert.
        findings.delete_outdated_pairs(Q(first__in=[pair.first_id for pair in new]))
        Pair.objects.bulk_create(new, ignore_conflicts=True)
    Scan.objects.filter(link=link, memory__in=memories).delete()
    scans = [Scan(link=link, memory=memory, mark=mark_of(memory)) for memory in memories]
    Scan.objects.bulk_create(scans, ignore_conflicts=True)
