"""Marks memories as stale when what they cite has left a repository's default branch.

The client asks what is cited, looks with git, and reports. The server sees no source code.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from lorecore.errors import Conflict
from memory import access
from memory.kinds import SUMMARY_KINDS
from memory.models import Memory, RepositoryScan, Status
from memory.text import code_references
from memory.text.code_references import Reference
from memory.write import locks
from memory.write.drafts import check_not_future
from permissions import events
from permissions.actor import Actor
from permissions.models import Audience, Scope
from permissions.roles import Role

MOST_MEMORIES = 20_000
MOST_REFERENCES = 50_000
# A memory keeps its sightings in this many repositories, and ignores further ones.
MOST_REPOSITORIES = 20
_HASH_LENGTH = 12
_COLUMNS = ("id", "kind", "text", "body", "paths", "sightings")


class Cited(NamedTuple):
    references: list[Reference]
    last_scan: RepositoryScan | None


@dataclass(frozen=True, kw_only=True)
class Report:
    repository: str
    commit: str
    committed_at: datetime
    # The last scan's commit, as the client was told it.
    after: str = ""
    # The hashes of the references that this commit has, and of those that it lacks.
    present: Collection[str] = ()
    absent: Collection[str] = ()
    # Those of the absent that `after` still had.
    removed: Collection[str] = ()


class Changed(NamedTuple):
    stale: list[Memory]
    cleared: list[Memory]


def cited(*, actor: Actor, repository: str, scope: str | None = None) -> Cited:
    target = access.get_scope(actor, scope, need=Role.WRITER)
    found = dict.fromkeys(one for _, some in _with_references(actor, target) for one in some)
    last_scan = RepositoryScan.objects.filter(scope=target, repository=repository).first()
    return Cited(list(found)[:MOST_REFERENCES], last_scan)


def record(*, actor: Actor, scope: str | None, report: Report) -> Changed:
    """It makes no new versions, since no memory's content changes."""
    target = access.get_scope(actor, scope, need=Role.WRITER)
    check_not_future("committed_at", report.committed_at)
    seen = _Seen(report)
    # Reading every memory takes long, so only those that change are read again under the lock.
    ids = [row.id for row, some in _with_references(actor, target) if seen.changes(row, some)]
    with transaction.atomic():
        locks.lock_scopes([target.id])
        _advance(target, report)
        rows = _checked(actor, target).filter(id__in=ids).select_related("scope")
        # A restricted memory may be shared with a writer of its scope only for reading.
        memories = [row for row in rows if access.role_on(actor, row) >= Role.WRITER]
        changed = Changed([], [])
        for memory in memories:
            references = code_references.of_memory(memory)
            now = code_references.columns(references, seen.sightings(memory, references))
            if set(now["gone"]) - set(memory.gone):
                changed.stale.append(memory)
            elif memory.gone and not now["gone"]:
                changed.cleared.append(memory)
            memory.sightings, memory.gone = now["sightings"], now["gone"]
        Memory.objects.bulk_update(memories, ["sightings", "gone"], batch_size=500)
        events.record(actor, "memory.stale", Audience.MEMORY, changed.stale)
        events.record(actor, "memory.fresh", Audience.MEMORY, changed.cleared)
    return changed


def keep(actor: Actor, memory: Memory) -> None:
    """From now on, what is gone counts as never seen. The caller holds the scope's lock."""
    memory.sightings = {key: seen for key, seen in memory.sightings.items() if any(seen.values())}
    memory.gone = []
    memory.save(update_fields=["sightings", "gone"])
    events.record(actor, "memory.fresh", Audience.MEMORY, [memory])


class _Seen:
    def __init__(self, report: Report) -> None:
        self._repository = report.repository[:_HASH_LENGTH]
        self._present, self._absent = set(report.present), set(report.absent)
        self._ever_present = self._present | set(report.removed)

    def changes(self, memory: Memory, references: list[Reference]) -> bool:
        return self.sightings(memory, references) != memory.sightings

    def sightings(self, memory: Memory, references: list[Reference]) -> dict:
        found = dict(memory.sightings)
        for key in (one.hash for one in references):
            places = found.get(key, {})
            is_new = key in self._ever_present and len(places) < MOST_REPOSITORIES
            is_known = self._repository in places
            if (is_new or is_known) and (key in self._present or key in self._absent):
                found[key] = {**places, self._repository: key in self._present}
        return found


def _advance(scope: Scope, report: Report) -> None:
    scan, is_first = RepositoryScan.objects.get_or_create(
        scope=scope,
        repository=report.repository,
        defaults={"commit": report.commit, "committed_at": report.committed_at},
    )
    if is_first:
        return
    if scan.commit not in (report.after, report.commit):
        raise Conflict("after: another commit has been reported since.", code="stale_scan")
    scan.commit, scan.committed_at = report.commit, report.committed_at
    scan.save(update_fields=["commit", "committed_at"])


def _checked(actor: Actor, scope: Scope) -> QuerySet[Memory]:
    own = access.memories(actor).filter(scope=scope, subject="", status=Status.ACTIVE)
    return own.filter(verbatim=False).exclude(kind__in=SUMMARY_KINDS)


def _with_references(actor: Actor, scope: Scope) -> Iterator[tuple[Memory, list[Reference]]]:
    newest = _checked(actor, scope).only(*_COLUMNS).order_by("-created_at", "id")[:MOST_MEMORIES]
    return ((memory, code_references.of_memory(memory)) for memory in newest.iterator(200))
