"""Deleting many rows without a long transaction."""

from django.db.models import QuerySet

BATCH = 1_000


def delete_in_batches(rows: QuerySet) -> None:
    while rows.filter(pk__in=rows.values("pk")[:BATCH]).delete()[0]:
        pass
