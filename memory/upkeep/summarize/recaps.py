"""One recap for each day, by UTC, on which a scope learnt more than one thing."""

import hashlib
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta

from django.db.models import Count, Max, Q, QuerySet
from django.db.models.functions import TruncDate
from django.utils import timezone

from memory import access
from memory.kinds import POLICY, Kind
from memory.models import Memory
from memory.models.memories import in_force, made_by_upkeep
from memory.upkeep.decay import recap_days
from memory.upkeep.run import FINISHED, Run
from memory.upkeep.summarize import composing, sentences
from memory.write import summaries

IMPORTANCE = 0.1
FEWEST_SOURCES = 2
MOST_READ = 60
MOST_SENTENCES = 8


def work(run: Run) -> Iterator[None]:
    run.count("recaps", 0)
    done_until = run.cursor.get("recaps", "")
    if done_until == FINISHED:
        return
    for day in _changed_days(run):
        if day.isoformat() > done_until:
            _recap(run, day)
            run.cursor["recaps"] = day.isoformat()
            yield
    run.cursor["recaps"] = FINISHED


def _sources(run: Run) -> QuerySet[Memory]:
    """What has an end date is left out, since the recap would outlive it."""
    current = access.memories(run.actor()).filter(in_force(), scope=run.scope, valid_until=None)
    return current.filter(~made_by_upkeep() | Q(kind=Kind.EPISODE), verbatim=False, labels={})


def _recaps(run: Run) -> QuerySet[Memory]:
    """Restricted ones too, so that a day does not get a second."""
    in_scope = access.memories(run.actor(system=True)).filter(scope=run.scope)
    return in_scope.filter(kind=Kind.SUMMARY, provenance__form="recap")


def _changed_days(run: Run) -> list[date]:
    """The days whose recap is missing or out of date."""
    days = (
        _sources(run)
        .values_list(TruncDate("occurred_at", tzinfo=UTC))
        .annotate(sources=Count("id"), changed_at=Max("updated_at"))
        .filter(sources__gte=FEWEST_SOURCES)
    )
    made_at = dict(_recaps(run).values_list("provenance__day", "updated_at"))
    return sorted(
        day
        for day, _, changed_at in days
        if day.isoformat() not in made_at or changed_at > made_at[day.isoformat()]
    )


def _recap(run: Run, day: date) -> None:
    span = {
        "occurred_at__gte": _start_of(day),
        "occurred_at__lt": _start_of(day + timedelta(days=1)),
    }
    of_the_day = _sources(run).filter(**span)
    order = ("-pinned", "-importance", "-occurred_at", "id")
    # Use episodes only for a day with too few other memories.
    read = list(of_the_day.exclude(kind=Kind.EPISODE).order_by(*order)[:MOST_READ])
    if len(read) < FEWEST_SOURCES:
        read = list(of_the_day.order_by(*order)[:MOST_READ])
    state = hashlib.sha256(str([(one.id, one.version) for one in read]).encode()).hexdigest()[:16]
    existing = _recaps(run).filter(provenance__day=day.isoformat()).first()
    if not read or (existing and not _is_behind(existing, state)):
        return
    if run.dry_run:
        run.count("recaps", 1)
        return
    # A model's calls are not spent on a recap that the next decay run will archive.
    is_recent = (timezone.now().date() - day).days <= recap_days(run.scope)
    words = (is_recent and composing.in_prose(run, "recap", read)) or composing.quoting(
        _highlights(read)
    )
    draft = composing.draft_of(
        run,
        words.text,
        words.cited,
        {"provenance": words.provenance("recap", day=day.isoformat(), state=state)},
        kind=Kind.SUMMARY,
        importance=IMPORTANCE,
        tags=["recap"],
    )
    recap = summaries.store(actor=run.actor(), draft=draft, sources=words.cited, replacing=existing)
    run.mention("recaps", filter(None, [recap]))


def _is_behind(recap: Memory, state: str) -> bool:
    return (
        not recap.restricted
        and composing.is_ours_to_rewrite(recap)
        and recap.provenance.get("state") != state
    )


def _highlights(read: list[Memory]) -> list[Memory]:
    """Rules, decisions and tasks first, and then whatever says most of the rest."""
    quotable = [one for one in read if len(one.text) <= 2 * sentences.LONGEST_SENTENCE] or read[:1]
    leading = [one for one in quotable if POLICY[one.kind].protected][:MOST_SENTENCES]
    rest = [one for one in quotable if one not in leading]
    places = sentences.choose([one.text for one in rest], MOST_SENTENCES - len(leading))
    return leading + [rest[place] for place in places]


def _start_of(day: date) -> datetime:
    return datetime.combine(day, time.min, UTC)
