from datetime import timedelta

from django.utils import timezone

from memory.search import index
from tests.cast import BILLING


def context(caller, task=None, *, status=None, **fields):
    return caller.post("/context", {"scope": BILLING, "task": task, **fields}, status=status)


def remember_all(caller, texts, **fields):
    batch = [{"scope": BILLING, "text": text, **fields} for text in texts]
    return caller.post("/memories", batch)["results"]


def embed():
    """Without the other background work, which may merge look-alike memories."""
    while index.embed_pending(256):
        pass


def days_ago(days):
    return (timezone.now() - timedelta(days=days)).isoformat()


def admitted(reply, lane=None):
    return [row["id"] for row in reply["admitted"] if lane in (None, row["lane"])]


def admitted_row(reply, memory):
    return next(row for row in reply["admitted"] if row["id"] == memory["id"])


def why_skipped(reply, memory):
    return next(row["reason"] for row in reply["skipped"] if row["id"] == memory["id"])
