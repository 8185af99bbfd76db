"""Folds clusters of old, unused details into summaries that link to them."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from memory import access
from memory.kinds import Kind
from memory.models import Authority, EdgeType, Memory, Status
from memory.upkeep.protection import expendable
from memory.upkeep.run import BATCH, FINISHED, Run
from memory.upkeep.summarize import clusters, composing, sentences
from memory.write import summaries
from permissions.models import Policy

OLD_AFTER_DAYS: dict[str, int] = {Policy.FAST: 14, Policy.BALANCED: 30, Policy.STABLE: 90}
MOST_IMPORTANT = 0.6
ALIKE = 0.45
# To a summary's text, which is longer than a detail and so is less like any one.
ALIKE_TO_JOIN = 0.6
FEWEST_SOURCES, MOST_SOURCES = 4, 100
MOST_SENTENCES = 8
OPEN_SUMMARIES = 200


def work(run: Run) -> Iterator[None]:
    now = timezone.now()
    run.count("summaries", 0)
    for batch in _in_time_order(run, _candidates(run, now)):
        if batch:
            _fold_into_new(run, _fold_into_existing(run, batch))
        yield


def _candidates(run: Run, now: datetime) -> QuerySet[Memory]:
    """Old, unused facts. One with a key, a relation, a cause or a conflict is left alone."""
    edges = access.edges(run.actor()).filter(source__scope=run.scope, target__scope=run.scope)
    linked = edges.filter(Q(source=OuterRef("id")) | Q(target=OuterRef("id"))).filter(
        Q(type__in=[EdgeType.CAUSED_BY, EdgeType.CONTRADICTS])
        | Q(type=EdgeType.DERIVED_FROM, source__provenance__form="summary")
    )
    return expendable(run.actor(), run.scope, now).filter(
        ~Exists(linked),
        kind=Kind.FACT,
        key="",
        labels={},
        relation__isnull=True,
        valid_until=None,
        last_used_at=None,
        importance__lte=MOST_IMPORTANT,
        occurred_at__lt=now - timedelta(days=OLD_AFTER_DAYS[run.scope.policy]),
    )


def _in_time_order(run: Run, rows: QuerySet[Memory]) -> Iterator[list[Memory]]:
    """Details about one thing tend to be near in time, and only a batch's members are compared."""
    while (last := run.cursor.get("details")) != FINISHED:
        left = rows
        if last:
            at, id = last
            left = rows.filter(Q(occurred_at__gt=at) | Q(id__gt=id), occurred_at__gte=at)
        batch = list(left.order_by("occurred_at", "id")[:BATCH])
        is_full = len(batch) == BATCH
        run.cursor["details"] = (
            [batch[-1].occurred_at.isoformat(), str(batch[-1].id)] if is_full else FINISHED
        )
        yield batch


def _fold_into_existing(run: Run, details: list[Memory]) -> list[Memory]:
    """Return the details that joined no summary. This run's are skipped, to match a dry run."""
    existing = list(
        access.memories(run.actor())
        .filter(
            scope=run.scope,
            kind=Kind.SUMMARY,
            status=Status.ACTIVE,
            provenance__form="summary",
            provenance__sources__lt=MOST_SOURCES,
            updated_at__lt=run.job.started_at,
        )
        .exclude(authority=Authority.CONFIRMED)
        .order_by("-occurred_at", "id")[:OPEN_SUMMARIES]
    )
    if not existing:
        return details
    alike = clusters.likeness(details, existing)
    joining: dict[Memory, list[Memory]] = {}
    for detail, row in zip(details, alike, strict=True):
        if row.max() >= ALIKE_TO_JOIN:
            joining.setdefault(existing[row.argmax()], []).append(detail)
    folded: set[Memory] = set()
    for summary, new in joining.items():
        edges = access.edges(run.actor()).filter(source=summary, type=EdgeType.DERIVED_FROM)
        earlier = list(access.memories(run.actor()).filter(id__in=edges.values("target")))
        folded.update(_fold(run, new[: MOST_SOURCES - len(earlier)], earlier, summary))
    return [detail for detail in details if detail not in folded]


def _fold_into_new(run: Run, details: list[Memory]) -> None:
    if len(details) < FEWEST_SOURCES:
        return
    alike = clusters.likeness(details, details)
    for group in clusters.groups(
        alike, threshold=ALIKE, smallest=FEWEST_SOURCES, largest=MOST_SOURCES
    ):
        _fold(run, [details[place] for place in group])


def _fold(
    run: Run, new: list[Memory], earlier: Sequence[Memory] = (), summary: Memory | None = None
) -> list[Memory]:
    """Summarise and archive the details, except any with a name that the summary would lose."""
    everything = sorted([*earlier, *new], key=lambda memory: (memory.occurred_at, memory.id))
    most = min(max(len(everything) // 2, 2), MOST_SENTENCES)
    chosen = [
        everything[place] for place in sentences.choose([one.text for one in everything], most)
    ]
    said = sentences.words_of(" ".join(memory.text for memory in chosen))
    # One that is quoted must be a source, or erasing it would not reach the summary.
    told = {*chosen, *(memory for memory in everything if _names(memory) <= said)}
    folding = [memory for memory in new if memory in told]
    keeps_earlier = told.issuperset(earlier)
    if len(folding) < (1 if summary else FEWEST_SOURCES) or not keeps_earlier:
        return []
    if not run.dry_run:
        sources = [memory for memory in everything if memory in folding or memory in earlier]
        words = composing.in_prose(run, "summary", sources) or composing.quoting(chosen)
        draft = composing.draft_of(
            run,
            words.text,
            sources,
            {"provenance": words.provenance("summary", sources=len(sources))},
            kind=Kind.SUMMARY,
            importance=max(memory.importance for memory in sources),
        )
        stored = summaries.store(
            actor=run.actor(), draft=draft, sources=sources, replacing=summary, folding=folding
        )
        if stored is None:
            return []
        run.mention("summaries", [stored])
    else:
        run.count("summaries", 1)
    run.mention("archived", folding)
    return folding


def _names(memory: Memory) -> set[str]:
    """Those of its entities that its text spells out count, whatever their case."""
    entities = sentences.words_of(" ".join(memory.entities)) & sentences.words_of(memory.text)
    return sentences.possible_names_in(memory.text) | entities
