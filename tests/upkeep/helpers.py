from datetime import timedelta

from django.utils import timezone

from tests.cast import BILLING, settle


def ago(days):
    return (timezone.now() - timedelta(days=days)).isoformat()


def run(caller, name, scope=BILLING, **options):
    """Run a job to its end, and give its report."""
    settle()
    started = caller.post("/jobs", {"name": name, "scope": scope, **options}, status=202)
    settle()
    job = caller.get(f"/jobs/{started['id']}")
    assert job["state"] == "done", job
    return job["report"]


def summaries_of(caller, form, query=""):
    found = caller.get(f"/memories?limit=200&{query}")["results"]
    return [memory for memory in found if memory["provenance"].get("form") == form]


def write_details(caller, count=6, *, first=0, days=100, **fields):
    """Old reports of one kind, each on a day of its own."""
    return [
        caller.remember(
            f"The nightly backup of the ledger finished in {40 + number} minutes.",
            occurred_at=ago(days + number),
            **fields,
        )
        for number in range(first, first + count)
    ]
