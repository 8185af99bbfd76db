"""What a job's work is given.

The work is a generator, named in the `UPKEEP_JOBS` setting, that yields after each batch:

    def work(run: Run) -> Iterator[None]:
        for batch in run.batches("faded", access.memories(run.actor()).filter(...)):
            with transaction.atomic():
                run.mention("archived", batch)
                if not run.dry_run:
                    ...
            yield

At a yield it may be stopped, and later called afresh with the same cursor. It may also be killed
anywhere, so each batch must be safe to repeat.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from django.db.models import Model, QuerySet

from memory.models import Conversation, Job, JobMention, Memory
from permissions.actor import Actor
from permissions.models import Scope

BATCH = 500
FINISHED = "finished"

Row = TypeVar("Row", bound=Model)


@dataclass(frozen=True)
class Run:
    job: Job

    @property
    def scope(self) -> Scope:
        return self.job.scope

    @property
    def dry_run(self) -> bool:
        return self.job.dry_run

    @property
    def cursor(self) -> dict[str, Any]:
        """Saved at each yield. A job that never moves its cursor is never paused for another."""
        return self.job.cursor

    def actor(self, *, system: bool = False) -> Actor:
        """A new one each time, since an actor keeps the links that it first saw."""
        return Actor.for_job(self.job.name, self.scope, system=system)

    def batches(self, stage: str, rows: QuerySet[Row], size: int = BATCH) -> Iterator[list[Row]]:
        """All of `rows` in the order of their ids, going on from where this stage had got to."""
        while (last := self.cursor.get(stage)) != FINISHED:
            left = rows.filter(pk__gt=last) if last else rows
            batch = list(left.order_by("pk")[:size])
            self.cursor[stage] = str(batch[-1].pk) if len(batch) == size else FINISHED
            if batch:
                yield batch

    def mention(self, heading: str, records: Iterable[Memory | Conversation]) -> None:
        """List these in the report. Each reader gets the count and ids of those they can see."""
        self._store(heading, ((record.id, None) for record in records))

    def mention_pairs(self, heading: str, pairs: Iterable[tuple[Memory, Memory]]) -> None:
        """A pair is shown only to those who see both."""
        self._store(heading, ((one.id, other.id) for one, other in pairs))

    def count(self, heading: str, number: int) -> None:
        """Every admin of the scope reads this, so count only what all its readers see."""
        self.job.report[heading] = self.job.report.get(heading, 0) + number

    def notice(self, sentence: str) -> None:
        """Something that people should know, such as a fallback. It must quote no record."""
        notices = self.job.report.setdefault("notices", [])
        if sentence not in notices:
            notices.append(sentence)

    def _store(self, heading: str, ids: Iterable[tuple[Any, Any]]) -> None:
        # So that a heading with nothing under it is reported as 0.
        self.job.report.setdefault(heading, 0)
        mentions = [
            JobMention(job=self.job, heading=heading, record_id=record_id, other_id=other_id)
            for record_id, other_id in ids
        ]
        JobMention.objects.bulk_create(mentions, ignore_conflicts=True)
