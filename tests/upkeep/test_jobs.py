"""What every job gets from the framework, shown with a job that archives whatever it finds."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import time_machine
from django.db import connection, transaction
from django.utils import timezone

from memory import access
from memory.models import IndexEntry, Job, Status
from memory.models.memories import in_force
from memory.upkeep import jobs, runner
from memory.write import locks
from memory.write.commit import commit_many
from tests.cast import BILLING, SEARCH, settle


class Killed(BaseException):
    """Nothing handles it, so it leaves what a killed worker would."""


class Sweeper:
    def __init__(self):
        self.before_batch = lambda run, batch: None

    def __call__(self, run):
        system = run.actor(system=True)
        rows = access.memories(system).filter(in_force())
        for batch in run.batches("sweep", rows, size=2):
            with transaction.atomic():
                locks.lock_scopes([run.scope.id])
                run.mention("archived", batch)
                if not run.dry_run:
                    commit_many(batch, actor=system, action="archived", status=Status.ARCHIVED)
                self.before_batch(run, batch)
            yield


@pytest.fixture
def sweeper(settings, monkeypatch):
    work = Sweeper()
    definition = {"work": "sweeper", "every": timedelta(days=1), "scopes": ["project"]}
    settings.UPKEEP_JOBS = {"reindex": definition}
    monkeypatch.setattr(runner, "import_string", {"sweeper": work}.get)
    monkeypatch.setattr(runner, "FIRST_RETRY", timedelta())
    return work


def notes(caller, count, scope=BILLING):
    return sorted(caller.remember(f"Note {number}", scope)["id"] for number in range(count))


def start(caller, scope=BILLING, *, status=202, **fields):
    return caller.post("/jobs", {"name": "reindex", "scope": scope, **fields}, status=status)


def read(caller, job):
    return caller.get(f"/jobs/{job['id']}")


def drain():
    while runner.run_pending():
        pass


def test_a_preview_changes_nothing_and_matches_the_run(cast, sweeper):
    ids = notes(cast.ada, 5)
    cursor = cast.ada.get("/events?after=now")["cursor"]
    preview = start(cast.ada, dry_run=True)
    assert preview["state"] == "queued"
    assert cast.ada.get("/status")["pending_by_kind"]["jobs"] == 1
    drain()
    assert len(cast.ada.texts()) == 5
    assert cast.ada.get(f"/events?after={cursor}")["results"] == []
    run = start(cast.ada)
    drain()
    expected = {"archived": 5, "ids": {"archived": ids}}
    assert read(cast.ada, preview)["report"] == read(cast.ada, run)["report"] == expected
    assert (read(cast.ada, run)["state"], cast.ada.texts()) == ("done", [])
    assert cast.ada.get("/status")["pending_by_kind"]["jobs"] == 0
    events = cast.ada.get(f"/events?after={cursor}")["results"]
    assert {event["actor"] for event in events if event["object"] in ids} == {"job:reindex"}


def test_only_the_scopes_admins_run_and_read_jobs(cast, sweeper):
    job = start(cast.ada)
    for caller, status in ((cast.bob, 403), (cast.triage, 403), (cast.eve, 404)):
        start(caller, status=status)
    for caller in (cast.bob, cast.triage, cast.eve, cast.zed, cast.ada.with_token(role="writer")):
        caller.get(f"/jobs/{job['id']}", status=404)
        caller.post(f"/jobs/{job['id']}/retry", status=404)
        assert caller.get("/jobs")["results"] == []
    # The organisation's admin has not joined it.
    start(cast.ada, SEARCH, status=403)
    assert "name" in start(cast.ada, name="defrag", status=400)["detail"]


def test_a_report_leaves_out_what_its_reader_cannot_see(cast, sweeper):
    (open_id,) = notes(cast.ada, 1)
    cast.bob.remember("Bob's own business", restricted=True)
    job = start(cast.ada)
    drain()
    assert cast.bob.texts() == []
    assert read(cast.ada, job)["report"] == {"archived": 1, "ids": {"archived": [open_id]}}


def test_a_failing_scope_holds_up_no_other_and_can_be_retried(cast, sweeper):
    notes(cast.ada, 3)
    notes(cast.eve, 3, SEARCH)

    def fail_in_billing(run, batch):
        if run.scope.label == BILLING and len(batch) == 1:
            raise ValueError(batch[0].text)

    sweeper.before_batch = fail_in_billing
    failing, other = start(cast.ada), start(cast.eve, SEARCH)
    drain()
    assert read(cast.eve, other)["state"] == "done"
    failed = read(cast.ada, failing)
    assert (failed["state"], failed["report"]["archived"]) == ("failed", 2)
    assert failed["error"] == "Unexpected error: ValueError."
    assert cast.ada.get("/jobs?state=failed")["results"] == [failed]
    assert cast.ada.get("/status")["pending_by_kind"]["jobs"] == 0

    sweeper.before_batch = lambda run, batch: None
    cast.ada.post(f"/jobs/{failing['id']}/retry", status=202)
    drain()
    retried = read(cast.ada, failing)
    assert (retried["state"], retried["report"]["archived"], retried["error"]) == ("done", 3, None)
    cast.ada.post(f"/jobs/{failing['id']}/retry", status=409)


def test_a_killed_job_goes_on_and_does_each_record_once(cast, sweeper):
    ids = notes(cast.ada, 5)
    fates = iter([False, True, False, False])

    def die_once(run, batch):
        if next(fates):
            raise Killed

    sweeper.before_batch = die_once
    job = start(cast.ada)
    with pytest.raises(Killed):
        drain()
    assert read(cast.ada, job)["state"] == "running"
    drain()
    assert read(cast.ada, job)["report"]["ids"] == {"archived": ids}
    assert {cast.ada.get(f"/memories/{key}")["version"] for key in ids} == {2}


def test_a_job_that_always_kills_its_worker_is_given_up(cast, sweeper):
    notes(cast.ada, 1)

    def die(run, batch):
        raise Killed

    sweeper.before_batch = die
    job = start(cast.ada)
    for _ in range(runner.MOST_ATTEMPTS):
        with pytest.raises(Killed):
            drain()
    drain()
    assert read(cast.ada, job)["state"] == "failed"


def test_a_long_job_takes_turns_with_others(cast, sweeper, monkeypatch):
    monkeypatch.setattr(runner, "TURN_SECONDS", 0)
    notes(cast.ada, 9)
    notes(cast.eve, 1, SEARCH)
    order = []
    sweeper.before_batch = lambda run, batch: order.append(run.scope.label)
    long = start(cast.ada, dry_run=True)
    start(cast.eve, SEARCH)
    drain()
    assert order == [BILLING, SEARCH, BILLING, BILLING, BILLING, BILLING]
    assert read(cast.ada, long)["report"]["archived"] == 9


def test_two_runs_on_one_scope_never_overlap(transactional_db, cast, sweeper):
    ids = notes(cast.ada, 3)
    inside, leave = threading.Event(), threading.Event()
    sweeper.before_batch = lambda run, batch: (inside.set(), leave.wait(60))
    first, second = start(cast.ada), start(cast.ada)

    def worker():
        try:
            return runner.run_pending()
        finally:
            connection.close()

    with ThreadPoolExecutor() as threads:
        threads.submit(worker)
        assert inside.wait(60)
        assert runner.run_pending() == 0
        leave.set()
    drain()
    assert [read(cast.ada, job)["report"]["ids"] for job in (first, second)] == [
        {"archived": ids},
        {},
    ]


def test_the_schedule_queues_each_scope_once_an_interval(cast, sweeper):
    cast.eve.delete("/projects/search")
    assert jobs.schedule() == 0
    for days in (1, 2):
        with time_machine.travel(timezone.now() + timedelta(days=days, minutes=days)):
            assert (jobs.schedule(), jobs.schedule()) == (1, 0)
            drain()
            assert jobs.schedule() == 0
    listed = cast.ada.get(f"/jobs?scope={BILLING}")["results"]
    assert [(job["state"], job["requested_by"]) for job in listed] == [("done", None)] * 2
    with time_machine.travel(timezone.now() + timedelta(days=40)):
        jobs.schedule()
    assert Job.objects.count() == 1


def test_reindex_brings_back_a_dropped_index(cast):
    notes(cast.ada, 2)
    cast.bob.remember("Bob's own business", restricted=True)
    IndexEntry.objects.all().delete()
    preview = start(cast.ada, dry_run=True)
    settle()
    assert not IndexEntry.objects.exists()
    job = start(cast.ada)
    settle()
    assert IndexEntry.objects.filter(vector__isnull=False).count() == 3
    expected = {"memories": 2, "messages": 0, "documents": 0, "ids": {}}
    assert read(cast.ada, job)["report"] == read(cast.ada, preview)["report"] == expected


def test_extract_reads_everyones_messages_and_reports_only_what_its_reader_sees(cast, given_notes):
    given_notes("Never deploy on Fridays.", "Never use Mongo for the ledger.", kind="constraint")
    cast.ada.say("mine", "Never deploy on Fridays.")
    cast.bob.say("private", "Never use Mongo for the ledger.")
    preview = start(cast.ada, name="extract", dry_run=True)
    drain()
    assert cast.ada.texts() == []
    job = start(cast.ada, name="extract")
    drain()
    assert len(cast.ada.texts()) == 2
    assert read(cast.ada, job)["report"] == read(cast.ada, preview)["report"]
    assert read(cast.ada, job)["report"]["conversations"] == 1


def test_a_real_worker_runs_a_job(organisation):
    job = organisation.http.post("/api/v1/jobs", json={"name": "reindex", "scope": "org"}).json()
    organisation.settle()
    assert organisation.http.get(f"/api/v1/jobs/{job['id']}").json()["state"] == "done"
