"""Stores the rows of an export in a scope, as they were, under the importer's name.

A row's new id follows from its old one, so a second import finds the first one's records and adds
nothing, even where they have been erased since.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby, islice
from typing import Any
from uuid import UUID, uuid5

from django.db import transaction
from django.db.models import Max, Q
from django.utils.functional import cached_property

from lorecore import limits
from lorecore.cleaning import map_strings
from lorecore.errors import Conflict
from memory import access
from memory.access.subjects import pseudonym
from memory.kinds import SUMMARY_KINDS
from memory.models import (
    Citation,
    Conversation,
    DocumentCitation,
    Edge,
    Memory,
    Revision,
    Status,
    TaskNote,
)
from memory.write import (
    conversations,
    copies,
    duplicates,
    entities,
    journal,
    locks,
    sharing,
    supersession,
)
from memory.write.documents import add_document
from memory.write.drafts import COLUMNS, prepare
from memory.write.erasure.by_subject import erasures_in
from memory.write.redaction import redact
from permissions import events
from permissions.actor import Actor
from permissions.models import Scope
from permissions.names import as_ids
from permissions.roles import Role

BATCH = 200

Row = dict[str, Any]


@dataclass
class Imported:
    added: int = 0
    skipped: int = 0


def import_rows(
    *, actor: Actor, scope: str | None, rows: Iterable[Row], file_hash: str = ""
) -> Imported:
    """Import validated rows. No grants are imported: private records go to the importer alone.

    `file_hash` identifies an interrupted import when the file is sent again.
    """
    target = access.get_scope(actor, scope, need=Role.ADMIN)
    actor.require_person("import")
    if target.archived_at:
        raise Conflict(f"{target} is archived, so it takes no writes.", code="scope_archived")
    run = _Import(actor.across_subjects(), target, file_hash)
    with transaction.atomic():
        events.audit(actor, "import.started", target, target.id, digest=file_hash)
    for sort, alike in groupby(filter(run.is_wanted, rows), key=lambda row: row["type"]):
        while batch := list(islice(alike, BATCH)):
            with transaction.atomic():
                locks.lock_scopes([target.id])
                getattr(run, sort)(batch)
    with transaction.atomic():
        locks.lock_scopes([target.id])
        run.finish()
    return run.tally


@dataclass
class _Import:
    actor: Actor
    scope: Scope
    file_hash: str
    tally: Imported = field(default_factory=Imported)
    # From the export's ids to this scope's.
    ids: dict[UUID, UUID] = field(default_factory=dict)
    conversations: dict[UUID, Conversation] = field(default_factory=dict)
    successors: dict[UUID, UUID] = field(default_factory=dict)
    # Memories that this import made, or an attempt at it that broke off. Only these are given
    # edges and revisions.
    made: set[UUID] = field(default_factory=set)

    def is_wanted(self, row: Row) -> bool:
        """False for a record that its subject had before they were erased."""
        subject = row.get("subject")
        erased_at = self._erasures.get(pseudonym(self.scope, subject)) if subject else None
        if erased_at is None or row["created_at"] > erased_at:
            return True
        self.tally.skipped += row["type"] != "conversation"
        return False

    def conversation(self, rows: Sequence[Row]) -> None:
        known = access.conversations(self.actor, erased=True).filter(scope=self.scope)
        for row in rows:
            new_id = self._new_id(row["id"], is_private=not row["shared"])
            found = known.filter(id__in=[row["id"], new_id]).first()
            self.conversations[row["id"]] = found or self._start(row, new_id)

    def message(self, rows: Sequence[Row]) -> None:
        for conversation_id, alike in groupby(rows, key=lambda row: row["conversation"]):
            given = list(alike)
            conversation = self.conversations.get(conversation_id)
            added = self._append(conversation, given) if conversation else 0
            self._count(added, len(given))

    def document(self, rows: Sequence[Row]) -> None:
        known = access.documents(self.actor, erased=True).filter(scope=self.scope)
        for row in rows:
            new_id = self._new_id(row["id"], is_private=False)
            # By id first, since its text may have been replaced since the export.
            if found := known.filter(id__in=[row["id"], new_id]).only("id").first():
                self.ids[row["id"]] = found.id
                self._count(0, 1)
                continue
            columns = {name: row[name] for name in ("format", "read_until", "created_at")}
            document, outcome, _ = add_document(
                actor=self.actor.about(row.get("subject")),
                scope=self.scope.label,
                title=row["title"],
                text=row["text"],
                key=row["key"],
                source_url=row["source_url"],
                imported={"id": new_id, "first_author": _first_author(row), **columns},
            )
            self.ids[row["id"]] = document.id
            self._count(int(outcome == "created"), 1)

    def memory(self, rows: Sequence[Row]) -> None:
        built = [self._build(row) for row in rows]
        in_scope = access.memories(self.actor).filter(scope=self.scope)
        either = [*(row["id"] for row in rows), *(memory.id for memory in built)]
        known = set(in_scope.filter(id__in=either).values_list("id", flat=True))
        # A memory restricted since its import is hidden from the actor, but its id is taken.
        known |= set(Memory.objects.filter(id__in=either[len(rows) :]).values_list("id", flat=True))
        existing = duplicates.Duplicates(self.actor, built)
        new = []
        for row, memory in zip(rows, built, strict=True):
            original = existing.of(memory) if memory.status == Status.ACTIVE else None
            if original and original.id in self.made:
                # Both are in the export, each with its own history, so keep both.
                original = None
            self.ids[row["id"]] = row["id"] if row["id"] in known else (original or memory).id
            if known.isdisjoint([row["id"], memory.id]) and not (
                original or existing.was_erased(memory)
            ):
                known.add(memory.id)
                new.append((row, memory))
            elif memory.id in known and memory.id in self._unfinished:
                self._note_made(row, memory)
        self._store(new)
        self._count(len(new), len(rows))

    def revision(self, rows: Sequence[Row]) -> None:
        owners = self.made & {self.ids.get(row["memory"]) for row in rows}
        live = access.memories(self.actor).filter(id__in=owners).exclude(status=Status.ERASED)
        versions = dict(live.values_list("id", "version"))
        revisions = [
            self._build_revision(memory_id, row)
            for row in rows
            if (memory_id := self.ids.get(row["memory"])) in versions
            and row["version"] < versions[memory_id]
        ]
        Revision.objects.bulk_create(revisions, ignore_conflicts=True)

    def task_note(self, rows: Sequence[Row]) -> None:
        owners = self.made & {self.ids.get(row["memory"]) for row in rows}
        live = access.memories(self.actor).filter(id__in=owners).exclude(status=Status.ERASED)
        present = set(live.values_list("id", flat=True))
        notes = [
            TaskNote(
                id=uuid5(memory_id, str(row["id"])),
                memory_id=memory_id,
                **{name: row[name] for name in ("version", "text", "is_result", "at")},
                **self._attribution(row),
            )
            for row in rows
            if (memory_id := self.ids.get(row["memory"])) and memory_id in present
        ]
        TaskNote.objects.bulk_create(notes, ignore_conflicts=True)

    def edge(self, rows: Sequence[Row]) -> None:
        ends = {self.ids.get(row[end]) for row in rows for end in ("source", "target")}
        live = (
            access.memories(self.actor).filter(id__in=ends - {None}).exclude(status=Status.ERASED)
        )
        present = dict(live.values_list("id", "subject"))
        edges = [
            Edge(
                source_id=source,
                type=row["relation"],
                target_id=target,
                reviewed_at=row.get("since"),
            )
            for row in rows
            if (source := self.ids.get(row["source"])) in present
            and (target := self.ids.get(row["target"])) in present
            and source != target
            and present[source] == present[target]
            and not self.made.isdisjoint([source, target])
        ]
        Edge.objects.bulk_create(edges, ignore_conflicts=True)

    def finish(self) -> None:
        """Once all rows are stored, set successors and resolve keys that the scope already used."""
        in_scope = access.memories(self.actor).filter(scope=self.scope)
        for memory_id, successor in self.successors.items():
            if successor in self.ids and in_scope.filter(id=self.ids[successor]).exists():
                in_scope.filter(id=memory_id, superseded_by=None).exclude(
                    status=Status.ACTIVE
                ).update(superseded_by=self.ids[successor])
        keyed = in_scope.filter(status=Status.ACTIVE).exclude(key="")
        held = set(keyed.exclude(id__in=self.made).values_list("key", flat=True))
        for memory in keyed.filter(id__in=self.made, key__in=held):
            supersession.take_effect(self.actor, memory)
        detail = {"digest": self.file_hash, **vars(self.tally)}
        events.audit(self.actor, "import.completed", self.scope, self.scope.id, **detail)

    def _new_id(self, old: UUID, *, is_private: bool) -> UUID:
        """Two admins who import one file each get their own copy of what is private in it."""
        return uuid5(self.scope.id, f"{old} {self.actor.label if is_private else ''}")

    def _count(self, added: int, given: int) -> None:
        self.tally.added += added
        self.tally.skipped += given - added

    def _start(self, row: Row, new_id: UUID) -> Conversation:
        key, subject = row["key"], row.get("subject") or ""
        # Keys were unique to each first author, and are now all the importer's.
        if Conversation.objects.filter(
            author=self.actor.principal, key=key, subject=subject
        ).exists():
            key = f"{key[: limits.CONVERSATION_KEY - 9]}~{new_id.hex[:8]}"
        return Conversation.objects.create(
            id=new_id,
            scope=self.scope,
            key=key,
            subject=subject,
            shared=row["shared"],
            person=self.actor.require_person("import"),
            created_at=row["created_at"],
            first_author=_first_author(row),
            **self.actor.attribution,
        )

    def _append(self, conversation: Conversation, rows: list[Row]) -> int:
        locks.lock(conversation.id.bytes)
        conversation.refresh_from_db(fields=["message_count", "messages_in_episodes"])
        messages = {}
        for place, row in enumerate(rows):
            fields = {name: row[name] for name in ("role", "name", "content", "at")}
            draft = conversations.MessageDraft(id=row["external_id"], **fields)
            message = conversations.build(self.actor, place, draft, extract=False)
            message.id = self.ids[row["id"]] = uuid5(conversation.id, str(row["id"]))
            message.unreadable = row["unreadable"]
            messages[row["id"]] = message
        stored = conversation.messages.filter(id__in=[*messages, *map(self.ids.get, messages)])
        known = set(stored.values_list("id", flat=True))
        self.ids.update({old: old for old in known & messages.keys()})
        new = [message for old, message in messages.items() if self.ids[old] not in known]
        new = conversations.unknown(conversation, new)
        if new and conversation.author == self.actor.principal:
            conversations.append(self.actor, conversation, new)
            # The export holds its episodes too, so upkeep must not make them again.
            conversation.messages_in_episodes = conversation.message_count
            conversation.save(update_fields=["messages_in_episodes"])
            return len(new)
        return 0

    def _build(self, row: Row) -> Memory:
        apart = {"type", "id", "author", "acting_for", "history", "superseded_by"}
        apart |= {"passages", "document_passages", "entities_given"}
        values = {name: value for name, value in row.items() if name not in apart}
        values |= prepare({name: values[name] for name in COLUMNS})
        values["subject"] = row.get("subject") or ""
        values["provenance"] = map_strings(row["provenance"], self._carry_over)
        memory = Memory(
            id=self._new_id(row["id"], is_private=row["restricted"]),
            scope=self.scope,
            **values,
            **self._attribution(row),
        )
        journal.assign(memory, entities.of_new(memory, given=row.get("entities_given")))
        return journal.assign(memory, journal.derived_columns(memory))

    def _carry_over(self, text: str) -> str:
        """Map an id in a summary's provenance to its new id. Redact any other string."""
        for old in as_ids(text) if len(text) == 36 else ():
            return str(self.ids.get(old) or self._new_id(old, is_private=False))
        return redact(text)

    def _attribution(self, row: Row) -> Row:
        kind, _, name = row["author"].partition(":")
        job = name[:32] if kind == "job" else ""
        return {**self.actor.attribution, "job": job, "first_author": _first_author(row)}

    def _build_revision(self, memory_id: UUID, row: Row) -> Revision:
        return Revision(
            memory_id=memory_id,
            version=row["version"],
            action=row["action"],
            at=row["at"],
            snapshot=map_strings(row["snapshot"], redact),
            **self._attribution(row),
        )

    def _store(self, new: list[tuple[Row, Memory]]) -> None:
        history = [
            self._build_revision(memory.id, past) for row, memory in new for past in row["history"]
        ]
        journal.insert(self.actor, [memory for _, memory in new], history=history)
        cited = {self.ids.get(one["message"]) for row, _ in new for one in row["passages"]}
        messages = access.messages(self.actor).filter(id__in=cited - {None})
        present = set(messages.values_list("id", flat=True))
        citations = [
            Citation(memory=memory, message_id=message_id, start=one["start"], end=one["end"])
            for row, memory in new
            for one in row["passages"]
            if (message_id := self.ids.get(one["message"])) in present
        ]
        Citation.objects.bulk_create(citations, ignore_conflicts=True)
        self._cite_documents(new)
        ruled_on = [one for _, one in new if one.version > 1 or one.restricted]
        copies.follow_in_messages(
            self.actor, [one for one in ruled_on if one.kind not in SUMMARY_KINDS]
        )
        for row, memory in new:
            self._note_made(row, memory)
            if memory.restricted:
                sharing.grant_authors(self.actor, memory)

    def _cite_documents(self, new: list[tuple[Row, Memory]]) -> None:
        citations = [
            DocumentCitation(memory=memory, document_id=id, start=one["start"], end=one["end"])
            for row, memory in new
            for one in row["document_passages"]
            if (id := self.ids.get(one["document"]))
        ]
        cited = access.documents(self.actor).filter(id__in={one.document_id for one in citations})
        present = set(cited.values_list("id", flat=True))
        DocumentCitation.objects.bulk_create(one for one in citations if one.document_id in present)

    def _note_made(self, row: Row, memory: Memory) -> None:
        self.made.add(memory.id)
        if row["superseded_by"]:
            self.successors[memory.id] = row["superseded_by"]

    @cached_property
    def _erasures(self) -> dict[UUID | None, datetime]:
        return erasures_in(self.scope)

    @cached_property
    def _unfinished(self) -> set[UUID | None]:
        """Memories stored since this file's interrupted import, or else since the last import."""
        log = access.events(self.actor).filter(scope=self.scope)
        completed = log.filter(type="import.completed")
        ended: dict[str, Any] = completed.aggregate(
            any=Max("sequence", default=0),
            this=Max("sequence", default=0, filter=Q(detail__digest=self.file_hash)),
        )
        attempts = log.filter(type="import.started", detail__digest=self.file_hash)
        begun: Any = attempts.filter(sequence__gt=ended["this"]).values_list("sequence", flat=True)
        stored = log.filter(type="memory.created", sequence__gt=min([ended["any"], *begun]))
        return set(stored.values_list("object_id", flat=True))


def _first_author(row: Row) -> Row:
    return {"author": row["author"], "acting_for": row["acting_for"]}
