"""Upkeep jobs: running one now, previewing it, and reading what it did."""

from datetime import datetime
from typing import Any

from rest_framework import serializers
from typing_extensions import TypedDict

from memory import access
from memory.api.endpoints import Data, Endpoint, operation
from memory.api.inputs import Choice, Input, Name, Paging
from memory.api.paging import Page, each, page
from memory.api.schema import fill
from memory.models import Job, JobState
from memory.upkeep import jobs
from permissions.actor import Actor
from permissions.roles import Role


class JobInput(Input):
    name = Choice(jobs.names())
    scope = Name(required=False)
    dry_run = serializers.BooleanField(default=False)


class JobQuery(Paging):
    scope = Name(required=False)
    name = Choice(jobs.names(), required=False)
    state = Choice(JobState.values, required=False)


class JobShape(TypedDict):
    id: str
    name: str
    scope: str
    dry_run: bool
    state: str
    report: dict[str, Any]
    # Why its last attempt failed.
    error: str | None
    # None when the schedule started it.
    requested_by: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class JobEndpoint(Endpoint):
    def reload(self, actor: Actor, id: str) -> JobShape:
        return present_job(actor, jobs.get(actor, id))


class Jobs(JobEndpoint):
    @operation("List the jobs of the caller's scopes", query=JobQuery)
    def get(self, actor: Actor, query: Data) -> Page[JobShape]:
        rows = jobs.visible(actor).filter(
            **{name: query[name] for name in ("name", "state") if name in query}
        )
        if "scope" in query:
            rows = rows.filter(scope=access.get_scope(actor, query["scope"], need=Role.ADMIN))
        return page(rows, query, each(lambda job: present_job(actor, job)))

    @operation("Run a job now, or preview it", body=JobInput, status=202)
    def post(self, actor: Actor, body: Data) -> JobShape:
        return present_job(actor, jobs.start(actor=actor, **body))


class OneJob(JobEndpoint):
    @operation("Read a job and its report")
    def get(self, actor: Actor, id: str) -> JobShape:
        return self.reload(actor, id)


class RetryJob(JobEndpoint):
    @operation("Resume a job that failed", status=202)
    def post(self, actor: Actor, id: str) -> JobShape:
        return present_job(actor, jobs.retry(actor=actor, job_id=id))


def present_job(actor: Actor, job: Job) -> JobShape:
    return fill(JobShape, job, report=jobs.report(actor, job))
