"""Tells a long erasure from a short one, by the text that it must read, before it reads any."""

from collections.abc import Iterable

from django.db.models import Q

from lorecore import long_work
from lorecore.long_work import Line
from memory.models import IndexEntry, Trace
from permissions.models import Organisation, Scope


def move_if_large(passages: Q) -> None:
    long_work.move_if_over(
        Line.ERASURE, IndexEntry.objects.filter(passages), long_work.MOST_PASSAGES
    )


def move_if_scopes_are_large(organisation: Organisation, scopes: Iterable[Scope]) -> None:
    move_if_large(Q(scope_id__in=[scope.id for scope in scopes]))
    move_if_many_traces(organisation)


def move_if_many_traces(organisation: Organisation) -> None:
    """Any erasure reads them all, however little it erases."""
    traces = Trace.objects.filter(person__organisation=organisation)
    long_work.move_if_over(Line.ERASURE, traces, long_work.MOST_TRACES)
