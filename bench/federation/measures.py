"""Runs the job in this process, so that its processor time and memory can be told apart."""

import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil
from django.db import connection

from bench.capture.extract import read_items
from federation import links
from federation.models import Pair
from memory.models import JobState
from memory.search import index
from memory.upkeep import jobs, runner
from memory.write.drafts import Draft
from memory.write.remember import remember_many
from permissions import people, projects
from permissions.actor import Actor

SOURCE, TARGET = "project:platform", "project:billing"
SYSTEMS = "ledger gateway search mailer importer scheduler portal exporter archive notifier".split()  # noqa: SIM905
STATEMENTS = (
    "Build {number} of the {system} passed in {small} minutes.",
    "Ticket OPS-{number} about the {system} was closed.",
    "Customer {name} asked about invoice {number}.",
    "{name} reviewed the {system} change on day {small} of the sprint.",
    "The {name} {system} keeps its logs for {small} days.",
    "The {name} account is billed every {small} weeks.",
)


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    report: dict


def findings(path: Path) -> list[str]:
    items = read_items(path)
    admin = _linked_projects("findings")
    olds = _write(admin, SOURCE, [item["old"] for item in items])
    news = _write(admin, TARGET, [item["new"] for item in items])
    ids = _federate(admin).report["ids"]
    labelled = {
        (new, old): item["relation"] for item, old, new in zip(items, olds, news, strict=True)
    }
    marks = Counter(
        (labelled.get(tuple(pair), "other"), heading)
        for heading in ("conflicts", "duplicates")
        for pair in ids.get(heading, ())
    )
    totals = Counter(labelled.values()) + Counter(other=len(items) ** 2 - len(items))
    return [
        f"{relation}: {marks[relation, 'conflicts']} conflicts and "
        f"{marks[relation, 'duplicates']} duplicates, of {total} pairs"
        for relation, total in totals.items()
    ]


def scaling(sizes: Sequence[int]) -> Iterator[str]:
    if sizes:
        # Loads the models, which is no part of any run's cost.
        admin = _linked_projects("warm")
        _write(admin, SOURCE, ["The wiki is hosted in Dublin."])
        _write(admin, TARGET, ["The wiki is hosted in Paris."])
        _federate(admin)
    for size in sizes:
        admin = _linked_projects(f"size-{size}")
        chance = random.Random(size)
        for scope in (SOURCE, TARGET):
            _write(admin, scope, [_statement(chance) for _ in range(size // 2)])
        before = Pair.objects.count()
        first = _federate(admin)
        judged = Pair.objects.count() - before
        _write(admin, TARGET, [_statement(chance) for _ in range(20)])
        later = _federate(admin)
        yield (
            f"{size} memories: {first.seconds:.1f} s and {first.megabytes:.0f} MB resident, "
            f"{judged} pairs judged; after 20 more writes, {later.seconds:.2f} s"
        )


def _statement(chance: random.Random) -> str:
    syllables = (chance.choice("bdfgklmnprstvz") + chance.choice("aeiou") for _ in range(3))
    return chance.choice(STATEMENTS).format(
        name="".join(syllables).title(),
        system=chance.choice(SYSTEMS),
        number=chance.randrange(1_000, 100_000),
        small=chance.randrange(2, 30),
    )


def _linked_projects(slug: str) -> Actor:
    admin = Actor.of(people.create_organisation(slug=slug, username="ada", email="ada@acme.test"))
    for scope in (SOURCE, TARGET):
        projects.create(actor=admin, slug=scope.partition(":")[2])
    links.accept(actor=admin, link_id=links.offer(actor=admin, source=SOURCE, target=TARGET).id)
    return admin


def _write(admin: Actor, scope: str, texts: Sequence[str]) -> list[str]:
    ids = []
    for start in range(0, len(texts), 1_000):
        drafts = [Draft(scope=scope, text=text) for text in texts[start : start + 1_000]]
        ids += [str(written.memory.id) for written in remember_many(actor=admin, drafts=drafts)]
    while index.embed_pending():
        pass
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")
    return ids


def _federate(admin: Actor) -> Cost:
    """Processor time, of this process and of its Postgres session."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        postgres = psutil.Process(cursor.fetchone()[0])

    def spent() -> float:
        return time.process_time() + sum(postgres.cpu_times()[:2])

    job = jobs.start(actor=admin, name="federate", scope=TARGET)
    began, resident = spent(), 0
    while runner.run_pending():
        resident = max(resident, psutil.Process().memory_info().rss)
    seconds = spent() - began
    job.refresh_from_db()
    if job.state != JobState.DONE:
        raise RuntimeError(f"The job did not finish: {job.error}")
    return Cost(seconds, resident / 1e6, jobs.report(admin, job))
