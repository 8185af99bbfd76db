"""Brings a scope's memories in line with one file, in one transaction."""

from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from lorecore import limits, long_work
from lorecore.errors import Problem
from memory import access
from memory.kinds import RESOLVABLE, Kind
from memory.models import Authority, Memory, Status
from memory.models.files import as_edited
from memory.write import authority, held_tasks, lifecycle, locks, supersession
from memory.write.commit import commit
from memory.write.drafts import Origin
from memory.write.files import sources
from memory.write.files.items import DETAILS, Item, item_of
from memory.write.files.pairing import Line, pair
from memory.write.files.requests import Changes, ImportedFile
from memory.write.files.sources import Source, fingerprint, live, sources_of
from memory.write.redaction import redact
from memory.write.remember import remember_many
from permissions.actor import Actor
from permissions.models import Scope
from permissions.roles import Role

STANDING = (Status.ACTIVE, Status.PROPOSED)


class _Stated(NamedTuple):
    memory: Memory
    source: Source


def sync_file(*, actor: Actor, file: ImportedFile) -> Changes:
    """All of the file is stored or, if any of it is refused, nothing."""
    scope = access.get_scope(actor, file.scope, need=Role.CONTRIBUTOR)
    limits.check_size("memories", len(file.statements), limits.MEMORIES_PER_FILE, "items")
    long_work.move_if(long_work.Line.WRITE, lambda: len(file.statements) > long_work.MOST_MEMORIES)
    file = replace(file, repository=redact(file.repository), path=redact(file.path))
    # A commit that is dated in the future must not shut out those that follow it.
    file = replace(file, committed_at=min(file.committed_at, int(timezone.now().timestamp())))
    items: dict[str, Item] = {}
    for statement in file.statements:
        item = item_of(file, statement)
        items.setdefault(item.source["statement"], item)
    with transaction.atomic():
        locks.lock_scopes([scope.id])
        return _Sync(actor, scope, file, list(items.values())).run()


def imported_paths(*, actor: Actor, scope: str | None, repository: str) -> list[str]:
    """The files of a repository that memories follow."""
    rows = access.memories(actor).filter(
        scope=access.get_scope(actor, scope),
        provenance__contains={"files": [{"repository": repository}]},
    )
    stated = (live(each["files"]) for each in rows.values_list("provenance", flat=True))
    return sorted(
        {one["path"] for each in stated for one in each if one["repository"] == repository}
    )


class _Sync:
    def __init__(self, actor: Actor, scope: Scope, file: ImportedFile, items: list[Item]) -> None:
        self.actor, self.scope, self.file, self.items = actor, scope, file, items
        self.changes = Changes()
        # Another writer's proposal is no reason to leave a rule unpublished.
        self.memories = (
            access.memories(actor)
            .filter(Q(published=True) | Q(author=actor.principal), scope=scope)
            .select_related("scope")
        )

    def run(self) -> Changes:
        keys = [item.source["statement"] for item in self.items]
        known = self._with_keys([fingerprint(self.file.repository, self.file.path), *keys])
        here = [_Stated(m, s) for m in known for s in sources_of(m) if self._is_here(s)]
        self._find(known)
        found = {(item.memory, item.source["statement"]) for item in self.items}
        gone = [
            each
            for each in here
            if live([each.source]) and (each.memory, each.source["statement"]) not in found
        ]
        newest = max((each.source["committed_at"] for each in here), default=0)
        if self.file.committed_at < newest:
            stated = {each["statement"] for each in live(each.source for each in here)}
            is_same = not gone and stated >= set(keys)
            return Changes(unchanged=len(keys)) if is_same else Changes(outdated=True)
        stale = self._adopt_earlier()
        self._pair(gone)
        for item in self.items:
            if item.memory:
                self._keep(item, item.memory)
        self._add([item for item in self._unerased() if not item.memory])
        for memory, source in gone:
            self._remove(memory, source)
        for memory in stale:
            memory.refresh_from_db()
            self._end(memory)
        for item in self.items:
            self._follow_successor(item)
        return self.changes

    def _with_keys(self, keys: list[str]) -> list[Memory]:
        rows = self.memories.filter(provenance__file_keys__has_any_keys=keys)
        return list(rows.order_by("created_at", "id"))

    def _is_here(self, source: Source) -> bool:
        return (source["repository"], source["path"]) == (self.file.repository, self.file.path)

    def _find(self, known: list[Memory]) -> None:
        """Find each item's memory, whichever file stated it before."""
        by_statement = defaultdict(list)
        for memory in known:
            for key in {source["statement"] for source in sources_of(memory)}:
                by_statement[key].append(memory)
        for item in self.items:
            # Wording that comes back is a new memory, which replaces the one in between.
            candidates = [
                memory
                for memory in by_statement[item.source["statement"]]
                if item.statement.successor
                or not (memory.status == Status.SUPERSEDED and sources.was_ended_by_import(memory))
            ]
            candidates.sort(key=lambda memory: (memory.status in STANDING, memory.created_at))
            item.memory = candidates[-1] if candidates else None

    def _adopt_earlier(self) -> list[Memory]:
        """Match the memories that have no sources yet to items. Return those that must end."""
        rows = self.memories.filter(id__in=[each.id for each in self.file.earlier])
        memories = {
            str(row.id): row for row in rows if self._may_change(row) and not sources_of(row)
        }
        stale = []
        for earlier in self.file.earlier:
            if not (memory := memories.pop(str(earlier.id), None)):
                continue
            items = [i for i in self.items if earlier.line <= i.source["line"] <= earlier.last_line]
            new = [item for item in items if not item.memory]
            key = fingerprint(memory.kind, memory.text.split(), memory.paths)
            memory.provenance = memory.provenance | {"via": "import"}
            if earlier.edited:
                memory.provenance = as_edited(memory.provenance)
            if earlier.edited or memory.status not in STANDING:
                for item in new:
                    item.memory = memory
                if earlier.edited and not new:
                    self._leave(memory, "edited")
            elif same := next((item for item in new if item.source["statement"] == key), None):
                same.memory = memory
            else:
                stale.append(memory)
                if new and memory.status == Status.ACTIVE and not memory.restricted:
                    new[0].replaces = [*new[0].replaces, memory][: limits.LIST_ITEMS]
        return stale

    def _pair(self, gone: list[_Stated]) -> None:
        new = [item for item in self.items if not item.memory]
        old_lines = [Line(s["line"], memory.text, s["quote"]) for memory, s in gone]
        new_lines = [Line(i.source["line"], i.values["text"], i.source["quote"]) for i in new]
        for index, other in pair(old_lines, new_lines).items():
            item, (memory, source) = new[index], gone[other]
            is_ticked = memory.kind == Kind.TASK and item.values["kind"] != Kind.TASK
            if sources.is_edited(memory) or memory.status not in STANDING:
                # Renaming a heading must not bring back what somebody has changed or put away.
                is_put_away = not sources.was_ended_by_import(memory) and not is_ticked
                if is_put_away and source["quote"] == item.source["quote"]:
                    item.memory = memory
            elif held_tasks.held_against(self.actor, [memory]):
                continue
            elif memory.status == Status.ACTIVE and sources.is_imported(memory) and not is_ticked:
                item.replaces = [memory] if live(sources_of(memory)) == [source] else []

    def _keep(self, item: Item, memory: Memory) -> None:
        item.memory = memory
        stated = [each for each in sources_of(memory) if self._is_same(each, item.source)]
        before = next(iter(live(stated)), None)
        is_as_before = before and {**before, "committed_at": 0} == {
            **item.source,
            "committed_at": 0,
        }
        if sources.is_edited(memory) and memory.status in STANDING:
            self._leave(memory, "edited")
        if is_as_before or not self._may_change(memory):
            self.changes.unchanged += 1
            return
        is_back = sources.was_ended_by_import(memory) and not item.statement.successor
        is_moved = not before or before["line"] != item.source["line"]
        details = {}
        # A second file that says the same does not overwrite what the first one gave.
        if (before["details"] != item.source["details"]) if before else is_back:
            details = {name: item.values[name] for name in DETAILS if item.values[name] is not None}
            details["tags"] = list(dict.fromkeys([*memory.tags, *details["tags"]]))
        others = [each for each in sources_of(memory) if each not in stated]
        is_changed = self._set_sources(memory, [*others, item.source], **details)
        if is_back:
            lifecycle.bring_back(self.actor, memory)
            self.changes.added += 1
        elif is_changed:
            self.changes.changed += 1
        elif is_moved:
            self.changes.moved += 1
        else:
            self.changes.unchanged += 1

    def _is_same(self, source: Source, other: Source) -> bool:
        return self._is_here(source) and source["statement"] == other["statement"]

    def _set_sources(self, memory: Memory, stated: list[Source], **details: Any) -> bool:
        """Return whether the memory's content changed. A new line alone makes no new version."""
        was_ended = sources.was_ended_by_import(memory)
        changes = {name: value for name, value in details.items() if value != getattr(memory, name)}
        is_ours = sources.is_imported(memory) and not sources.is_edited(memory)
        if changes and is_ours:
            # As with any edit, the new words have their sender's authority and no more.
            stays_external = memory.authority == Authority.EXTERNAL and not self.actor.is_person
            stamp = {} if stays_external else authority.stamp(self.actor)
            commit(memory, actor=self.actor, action="updated", **changes, **stamp)
        memory.provenance = sources.with_sources(memory.provenance, stated)
        if was_ended:
            memory.provenance["ended_at_version"] = memory.version
        memory.save(update_fields=["provenance"])
        return bool(changes) and is_ours

    def _unerased(self) -> list[Item]:
        """An erased memory keeps only its hash, which covers its kind and text."""
        tombstones = self.memories.filter(status=Status.ERASED)
        has_new = any(not item.memory for item in self.items)
        erased = set(tombstones.values_list("content_hash", flat=True)) if has_new else set()
        kept = [i for i in self.items if i.memory or not (erased and erased & i.hashes(self.scope))]
        self.changes.unchanged += len(self.items) - len(kept)
        return kept

    def _add(self, items: list[Item]) -> None:
        for start in range(0, len(items), limits.BATCH):
            batch = items[start : start + limits.BATCH]
            drafts = [
                replace(
                    item.statement.draft,
                    scope=self.scope.label,
                    supersedes=[memory.id for memory in item.replaces],
                    origin=Origin(
                        provenance=sources.with_sources({"via": "import"}, [item.source])
                    ),
                )
                for item in batch
            ]
            results = remember_many(actor=self.actor, drafts=drafts)
            for item, result in zip(batch, results, strict=True):
                if isinstance(result, Problem):
                    raise result
                item.memory = result.memory
                if result.outcome == "duplicate":
                    self._keep(item, self.memories.get(id=result.memory.id))
                    continue
                self.changes.proposed += result.outcome == "proposed"
                self.changes.changed += bool(item.replaces)
                self.changes.added += not item.replaces

    def _remove(self, memory: Memory, source: Source) -> None:
        was_standing = memory.status in STANDING
        memory.refresh_from_db()
        if not self._may_change(memory):
            if memory.status in STANDING:
                self._leave(memory, "not_allowed")
            return
        removed: Source = {**source, "removed": True, "committed_at": self.file.committed_at}
        stated = [removed if each == source else each for each in sources_of(memory)]
        self._set_sources(memory, stated)
        if live(stated) or not sources.is_imported(memory) or not was_standing:
            return
        if sources.is_edited(memory):
            self._leave(memory, "edited")
        else:
            self._end(memory)
            self._mark_ended(memory)

    def _end(self, memory: Memory) -> None:
        if memory.status not in STANDING:
            return
        if memory.status == Status.ACTIVE and memory.kind in RESOLVABLE:
            ending = {"status": Status.RESOLVED, "ended_at": timezone.now()}
            commit(memory, actor=self.actor, action="resolved", **ending)
        else:
            commit(memory, actor=self.actor, action="archived", status=Status.ARCHIVED)
        self.changes.ended += 1

    def _mark_ended(self, memory: Memory) -> None:
        """So that it returns with its line, unless somebody has changed it since."""
        memory.provenance = memory.provenance | {"ended_at_version": memory.version}
        memory.save(update_fields=["provenance"])

    def _follow_successor(self, item: Item) -> None:
        memory, path = item.memory, item.statement.successor
        if not path or not memory or memory.status not in STANDING or sources.is_edited(memory):
            return
        if not self._may_change(memory):
            self._leave(memory, "not_allowed")
            return
        successors = [
            each
            for each in self._with_keys([fingerprint(self.file.repository, redact(path))])
            if each != memory and each.published and live(sources_of(each)) and not each.restricted
        ]
        if successors and memory.published:
            supersession.supersede(self.actor, new=successors[-1], old=memory)
            self.changes.ended += 1
        else:
            self._end(memory)
        self._mark_ended(memory)

    def _may_change(self, memory: Memory) -> bool:
        if held_tasks.held_against(self.actor, [memory]):
            return False
        return not memory.published or lifecycle.may_alter(self.actor, memory)

    def _leave(self, memory: Memory, why: str) -> None:
        if (memory, why) not in self.changes.left:
            self.changes.left.append((memory, why))
