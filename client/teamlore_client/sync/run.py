"""One sync: read the folder, send its edits, then write what the server has."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from teamlore_client import Teamlore, TeamloreError
from teamlore_client.calls import route
from teamlore_client.sync import memory_file, pages
from teamlore_client.sync.entries import Entry, is_recap
from teamlore_client.sync.folder import MEMORIES, Folder
from teamlore_client.sync.restores import AfterRestore, describe, find_losses
from teamlore_client.sync.sending import Memory, Report, Sender, is_synced
from teamlore_client.transcripts import digest


def sync(
    lore: Teamlore,
    root: Path,
    *,
    scope: str,
    merge: bool = False,
    after_restore: AfterRestore | None = None,
) -> Report:
    if scope.startswith(("person:", "agent:")):
        raise TeamloreError(f"{scope} is personal, and stays out of files. Name a project.")
    return _Sync(lore, Folder(root), scope).run(merge=merge, after_restore=after_restore)


class _Sync:
    def __init__(self, lore: Teamlore, folder: Folder, scope: str) -> None:
        self._lore = lore
        self._folder = folder
        self._scope = scope
        described = lore.request("GET", route("scopes", scope))
        # A project of the same name on another server is another project.
        self._project = digest(described["id"])[:12]
        self._database = str(described.get("database", ""))
        self._memories = self._listed()
        self._report = Report()
        self._sender = Sender(lore, scope, self._memories, self._report)
        self._paths: dict[str, Path] = {}
        self._damaged: dict[Path, str] = {}
        self._not_ours: set[Path] = set()

    def run(self, *, merge: bool, after_restore: AfterRestore | None) -> Report:
        files = list(self._read_memory_files())
        bullets = list(self._read_pages())
        foreign = [entry for entry in (*files, *bullets) if self._is_foreign(entry)]
        if foreign and not merge:
            self._refuse_accidental_merge()
        own = [e for e in (*files, *bullets) if e.id and not self._is_foreign(e)]
        new_ids = self._restore([*foreign, *self._lost_by_server(own, after_restore)])
        for entry in (*files, *bullets):
            if id := new_ids.get(entry.id or "", entry.id):
                if entry.is_file:
                    self._paths.setdefault(id, entry.path)
                if not (entry.is_file and entry.id in new_ids):
                    self._sender.send_edits(entry, id)
        new = [entry for entry in (*files, *bullets) if not entry.id]
        for entry, id in zip(new, self._sender.create(new), strict=True):
            if id and entry.is_file:
                self._paths.setdefault(id, entry.path)
        self._report_missing_bullets(files, bullets)
        if self._report.created or self._report.updated:
            # A write may have superseded other memories.
            self._memories = self._listed()
        self._write()
        self._report.notices += self._folder.notices.values()
        return self._report

    def _listed(self) -> dict[str, Memory]:
        memories: list[Memory] = [dict(memory) for memory in self._lore.memories(scope=self._scope)]
        return {memory["id"]: memory for memory in memories if is_synced(memory, self._scope)}

    def _current(self) -> list[Memory]:
        active = (memory for memory in self._memories.values() if memory["status"] == "active")
        return sorted(active, key=lambda memory: (memory["created_at"], memory["id"]))

    def _read_memory_files(self) -> Iterator[Entry]:
        entries = []
        for path in self._folder.memory_files:
            try:
                entries.append(memory_file.parse(path, self._folder.text(path)))
            except ValueError as error:
                self._damaged[path] = str(error)
        seen = set()
        # A file that was copied to start a new memory still has the original's id.
        for entry in sorted(entries, key=lambda e: (e.path.stem != e.id, bool(e.edits()))):
            if entry.id not in seen:
                yield entry
            elif entry.edits():
                yield replace(entry, id=None)
            seen |= {entry.id} - {None}

    def _read_pages(self) -> Iterator[Entry]:
        current = self._current()
        topics = pages.topic_files(current)
        for path in self._folder.pages:
            try:
                text = self._folder.text(path)
            except ValueError as error:
                self._sender.hold(path, f"{path}: {error}")
                continue
            if not pages.is_ours(text):
                if path != pages.MAIN:
                    self._not_ours.add(path)
                    continue
                copy = self._folder.keep_copy(path, "orig")
                self._report.notices.append(f"{path}: taken over. What it said is also in {copy}")
            seen = set()
            for entry in pages.parse(path, pages.without_cut_end(text, current), scope=self._scope):
                if entry.id in seen and entry.edits():
                    entry = replace(entry, id=None)
                if not entry.id and path.parent.name == "contexts":
                    entry.values["topic"] = topics.get(path, path.stem)
                seen |= {entry.id} - {None}
                yield entry

    def _is_foreign(self, entry: Entry) -> bool:
        """Whether the entry was written from another project, or from another server."""
        return bool(entry.id) and entry.project not in (None, self._project)

    def _lost_by_server(self, entries: list[Entry], choice: AfterRestore | None) -> list[Entry]:
        """Return the entries to recreate, and mark values that the server lost as edits."""
        if choice == AfterRestore.DISCARD:
            return []
        unverified = [entry for entry in entries if choice or entry.database != self._database]
        losses = list(find_losses(self._lore, unverified, self._memories, self._scope))
        if losses and not choice:
            raise TeamloreError(describe(losses))
        for loss in losses:
            loss.mark_as_edited()
        return [loss.entry for loss in losses if loss.older is None]

    def _refuse_accidental_merge(self) -> None:
        origins = [
            pages.origin(self._folder.text(path))
            for path in self._folder.pages
            if path not in self._sender.held
        ]
        if self._memories and not any(origin and origin[0] == self._scope for origin in origins):
            raise TeamloreError(
                f"{self._folder.root} was written from another project, and {self._scope} is not "
                "empty. Check --scope, or add --merge to copy the folder's memories into it."
            )

    def _restore(self, foreign: list[Entry]) -> dict[str, str]:
        """Recreate these entries as new memories. Return a map from old ids to new ones."""
        first: dict[str, Entry] = {}
        for entry in foreign:
            if entry.id and entry.id not in self._memories:
                first.setdefault(entry.id, entry)
        # Oldest first, as they were first written.
        entries = sorted(first.values(), key=lambda entry: str(entry.values.get("occurred_at")))
        to_create = [
            e if e.is_file else replace(e, values=e.values | {"kind": e.kind}) for e in entries
        ]
        ids = self._sender.create(to_create, restoring=True)
        new_ids = {str(entry.id): id for entry, id in zip(entries, ids, strict=True) if id}
        for entry, id in zip(entries, ids, strict=True):
            causes = [new_ids[cause] for cause in entry.caused_by if cause in new_ids]
            if id and causes and self._memories[id]["status"] == "active":
                version = self._lore.memory(id)["version"]
                self._memories[id] = dict(self._lore.revise(id, version=version, caused_by=causes))
        return new_ids

    def _report_missing_bullets(self, files: list[Entry], bullets: list[Entry]) -> None:
        listed = {entry.id for entry in bullets if entry.path == pages.MAIN}
        known = [self._memories[e.id] for e in files if e.id and e.id in self._memories]
        if listed and any(m["id"] not in listed and not is_recap(m) for m in known):
            self._report.notices.append(
                f"{pages.MAIN}: missing bullets are back. ~~Strike one through~~ to archive it"
            )

    def _write(self) -> None:
        current = self._current()
        self._report.memories = len(current)
        wanted = pages.render_all(
            current, scope=self._scope, project=self._project, database=self._database
        )
        for path in self._damaged.keys() - self._sender.held:
            if id := memory_file.id_in(self._readable(path) or ""):
                self._paths.setdefault(id, path)
        ids = {memory["id"] for memory in current}
        for memory in current:
            path = self._paths.get(memory["id"]) or Path(MEMORIES, f"{memory['id']}.md")
            causes = [cause for cause in memory["caused_by"] if cause in ids]
            wanted[path] = memory_file.render(
                memory, project=self._project, causes=causes, database=self._database
            )
        left_alone = self._left_alone(wanted)
        for path in self._sender.unsendable - left_alone:
            copy = self._folder.keep_copy(path, "unsent")
            self._report.conflicts.append(
                f"{path}: edited here, but the memory was erased or is no longer open to the "
                f"project. The edit was not sent, and is in {copy}"
            )
        for path in sorted(wanted.keys() - left_alone):
            self._report.written += self._folder.write(path, wanted[path])
        for path in {*self._folder.memory_files, *self._folder.pages} - wanted.keys() - left_alone:
            self._report.removed += self._folder.remove(path)

    def _left_alone(self, wanted: dict[Path, str]) -> set[Path]:
        """Return the files to leave alone, because they hold text that the server does not have."""
        for path in self._not_ours & wanted.keys():
            self._report.notices.append(f"{path}: not written by `lore sync`, so it was left alone")
        empty = set()
        for path, cause in self._damaged.items():
            text = self._readable(path)
            if text is None or not wanted.get(path, "").startswith(text.strip()):
                self._sender.hold(path, f"{path}: {cause}")
            elif path not in wanted:
                empty.add(path)
        return self._sender.held | self._not_ours | empty

    def _readable(self, path: Path) -> str | None:
        try:
            return self._folder.text(path)
        except ValueError:
            return None
