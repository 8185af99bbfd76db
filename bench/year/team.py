"""An organisation into which a story is written, through the ordinary verbs."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from uuid import UUID

from django.db import connection

from agents import identities
from bench.year.story import PROJECTS, Write
from memory.background import BACKGROUND_TASKS
from memory.models import JobState
from memory.upkeep import jobs
from memory.write.drafts import Draft
from memory.write.remember import Written, remember_many
from permissions import grants, people, projects
from permissions.actor import Actor
from permissions.roles import Role


class Team:
    def __init__(self, slug: str, began: datetime) -> None:
        self.began = began
        founder = people.create_organisation(slug=slug, username="ada", email="ada@example.com")
        self.admin = Actor.of(founder)
        self.agent = Actor.of(identities.create(actor=self.admin, slug="scribe"))
        for policy in PROJECTS:
            scope = projects.create(actor=self.admin, slug=policy, policy=policy).label
            grants.grant(
                actor=self.admin, principal=self.agent.label, role=Role.WRITER, scope=scope
            )
        # By each write's `id()`.
        self.ids: dict[int, UUID] = {}

    def write(self, writes: Iterable[Write]) -> None:
        """A person lays down the rules, and an agent writes the rest."""
        by_author: dict[Actor, list[Write]] = defaultdict(list)
        for write in writes:
            by_author[self.admin if write.sort == "protected" else self.agent].append(write)
        for author, own in by_author.items():
            for start in range(0, len(own), 1000):
                batch = own[start : start + 1000]
                results = remember_many(actor=author, drafts=[self._draft(one) for one in batch])
                for write, result in zip(batch, results, strict=True):
                    if not isinstance(result, Written):
                        raise result
                    self.ids[id(write)] = result.memory.id
        drain("embed")
        # Time is running too fast for autovacuum to keep the planner's figures true.
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE memory_memory, memory_edge, memory_indexentry, memory_revision")

    def run_job(self, name: str, projects: Iterable[str] = PROJECTS) -> None:
        started = [
            jobs.start(actor=self.admin, name=name, scope=f"project:{one}") for one in projects
        ]
        drain("jobs")
        for job in started:
            job.refresh_from_db()
            if job.state != JobState.DONE:
                raise RuntimeError(f"{name} is {job.state}: {job.error}")

    def _draft(self, write: Write) -> Draft:
        occurred_at = self.began + timedelta(days=write.day)
        return Draft(scope=f"project:{write.project}", occurred_at=occurred_at, **write.fields)


def drain(task: str) -> None:
    while BACKGROUND_TASKS[task].run():
        pass
