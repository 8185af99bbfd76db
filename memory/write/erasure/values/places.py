"""Each place where users' text is stored, and how a value is found and removed there.

A new column of users' text must be added here. A test of every text column fails until it is.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_
from typing import Any
from urllib.parse import unquote

from django.apps import apps
from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from lorecore import limits
from memory import access, wakeups
from memory.access import withheld
from memory.access.tasks import task_notes
from memory.models import Case, Citation, Conversation, Memory, Message, Revision, TaskNote, Trace
from memory.search import index
from memory.write.erasure import keys, passages
from memory.write.erasure.blanking import system_actor
from memory.write.erasure.document_citations import move_citations
from memory.write.erasure.plan import BATCH, Plan, erase_memories, ids_of
from memory.write.erasure.values.literal import Literal
from permissions.actor import Actor
from permissions.models import Scope

# A memory's text columns, with the maximum length of each string in them.
WORDS = {
    **dict.fromkeys(("text", "reason", "body", "alternatives"), limits.TEXT),
    **dict.fromkeys(("key", "topic", "entities", "tags", "relation", "labels"), limits.NAME),
    **dict.fromkeys(("paths", "gone"), limits.PATH),
    "metadata": None,
}
# The keys of these are Teamlore's, so only their values are searched.
FIXED_KEYS = ("relation", "first_author", "stamp")


@dataclass
class ValueSearch:
    actor: Actor
    scopes: list[Scope]
    literal: Literal
    # It covers the whole organisation, including records that belong to no scope.
    is_everywhere: bool
    include_hidden: bool

    @cached_property
    def viewer(self) -> Actor:
        """The actor whose access decides which rows are searched."""
        return system_actor(self.scopes) if self.include_hidden else self.actor

    def holds(self, name: str, value: Any) -> bool:
        return self.literal.is_in(list(value.values()) if name in FIXED_KEYS and value else value)

    def blanked(self, name: str, value: Any, longest: int | None) -> Any:
        if name in FIXED_KEYS and value:
            return {key: self.literal.blanked(item, longest) for key, item in value.items()}
        return self.literal.blanked(value, longest)


class Place:
    fields: tuple[str, ...]
    # How many rows are read at a time.
    batch = BATCH

    def rows(self, search: ValueSearch, viewer: Actor) -> QuerySet:
        """The rows in the searched scopes that `viewer` can see."""
        raise NotImplementedError

    def find(self, search: ValueSearch, plan: Plan) -> list:
        """Return the ids of the rows that hold the value. Add those the caller sees to the plan."""
        rows = self.rows(search, search.viewer)
        as_text = {f"{name}_text": Cast(name, TextField()) for name in self.fields}
        probes = (Q(**{f"{name}__regex": search.literal.probe}) for name in as_text)
        likely = rows.alias(**as_text).filter(reduce(or_, probes)).values("pk", *self.fields)
        ids = [
            row["pk"]
            for row in likely.iterator(self.batch)
            if any(self.holds(search, name, row[name]) for name in self.fields)
        ]
        if ids:
            self.count(search, plan, self.rows(search, search.actor).filter(pk__in=ids))
        return ids

    def holds(self, search: ValueSearch, name: str, value: Any) -> bool:
        return search.holds(name, value)

    def count(self, search: ValueSearch, plan: Plan, seen: QuerySet) -> None:
        table = seen.model._meta.db_table
        plan.others.update(f"{table} {key}" for key in seen.values_list("pk", flat=True))

    def erase(self, search: ValueSearch, ids: list) -> None:
        for row in self.locked(search, ids):
            self.blank(search, row)
            row.save(update_fields=self.fields)

    def blank(self, search: ValueSearch, row: Any) -> None:
        for name in self.fields:
            longest = row._meta.get_field(name).max_length
            setattr(row, name, search.blanked(name, getattr(row, name), longest))

    def locked(self, search: ValueSearch, ids: list) -> Iterator[Any]:
        model = self.rows(search, search.viewer).model
        for start in range(0, len(ids), self.batch):
            rows = model._base_manager.filter(pk__in=ids[start : start + self.batch])
            yield from rows.order_by("pk").select_for_update(no_key=True)


class Memories(Place):
    fields = tuple(WORDS)

    def rows(self, search: ValueSearch, viewer: Actor) -> QuerySet:
        return access.memories(viewer).filter(scope__in=search.scopes)

    def count(self, search: ValueSearch, plan: Plan, seen: QuerySet) -> None:
        plan.add_memories(seen.order_by("-created_at"))

    def erase(self, search: ValueSearch, ids: list) -> None:
        """Also blank a cited passage, if it holds the value and its message is being searched."""
        cited = Citation.objects.filter(memory__in=ids)
        # An episode cites long passages, from which only the value itself is removed.
        reached = cited.filter(message__in=Messages().rows(search, search.viewer)).exclude(
            memory__provenance__contains={"form": "episode"}
        )
        quoted = reached.values_list("id", "message__content", "start", "end").iterator(20)
        going = [key for key, text, start, end in quoted if search.holds("", text[start:end])]
        staying = cited.exclude(id__in=going)
        # Keep the citations that stop a restricted or declined passage from being served.
        spans = withheld.spans_in(staying.values_list("message", flat=True)).values()
        staying.exclude(memory__in={span.memory_id for some in spans for span in some}).delete()
        erase_memories(search.actor, ids, sparing=list(staying.values_list("id", flat=True)))


class Provenance(Place):
    """The original author and provenance of imported memories."""

    fields = ("first_author", "provenance")
    # Upkeep and imports depend on these keys, so they are left alone.
    spared = ("form", "day", "cites", "files", "file_keys", "loaded_by")

    def rows(self, search: ValueSearch, viewer: Actor) -> QuerySet:
        return Memories().rows(search, viewer).filter(first_author__isnull=False)

    def holds(self, search: ValueSearch, name: str, value: Any) -> bool:
        return search.holds(name, {key: value[key] for key in value.keys() - self.spared})

    def count(self, search: ValueSearch, plan: Plan, seen: QuerySet) -> None:
        super().count(search, plan, seen.exclude(id__in=list(plan.memories)))

    def blank(self, search: ValueSearch, row: Memory) -> None:
        spared = {key: row.provenance.pop(key) for key in self.spared if key in row.provenance}
        super().blank(search, row)
        row.provenance |= spared


class SourceFiles(Place):
    """The names of the files that memories were imported from."""

    fields = ("provenance",)
    named = ("repository", "path", "url")

    def rows(self, search: ValueSearch, viewer: Actor) -> QuerySet:
        return Memories().rows(search, viewer).filter(provenance__has_key="files")

    def holds(self, search: ValueSearch, name: str, value: Any) -> bool:
        return search.holds(name, [file[key] for file in value["files"] for key in self.named])

    def count(self, search: ValueSearch, plan: Plan, seen: QuerySet) -> None:
        super().count(search, plan, seen.exclude(id__in=list(plan.memories)))

    def blank(self, search: ValueSearch, row: Memory) -> None:
        for file in row.provenance.get("files", []):
            if search.holds("", [file[key] for key in self.named]):
                # The link spells the same name, perhaps with escapes.
                file.update({key: search.blanked(key, file[key], None) for key in self.named})
                file["url"] = None


class History(Place):
    """Earlier revisions of memories that have been edited since."""

    fields = ("snapshot", "first_author")

    def rows(self, search: ValueSearch, viewer: Actor) -> QuerySet:
        return Revision.objects.filter(memory__in=Memories().rows(search, viewer))

    def find(self, search: ValueSearch, plan: Plan) -> list:
        ids = super().find(search, plan)
        return ids if search.include_hidden else list(ids_of(self._shown(search, ids)))

    def holds(self, search: ValueSearch, name: str, value: Any) -> bool:
        if name == "snapshot":
            return any(search.holds(column, value.get(column)) for column in WORDS)
        return search.holds(name, value)

    def count(self, search: ValueSearch, plan: Plan, seen: QuerySet) -> None:
        shown = self._shown(search, list(ids_of(seen)))
        super().count(search, plan, shown.exclude(memory__in=list(plan.memories)))

    def erase(self, search: ValueSearch, ids: list) -> None:
        """Most belong to memories that have just been erased, and so are empty by now."""
        left = Revision.objects.filter(id__in=ids).exclude(snapshot={}, first_author__isnull=True)
        super().erase(search, list(ids_of(left)))

    def blank(self, search: ValueSearch, row: Revision) -> None:
        row.first_author = search.blanked("first_author", row.first_author, limits.NAME)
        if text := row.snapshot.get("text"):
            # A name that was found in the text may be a part of the value, and not hold all of it.
            left = search.blanked("text", text, None)
            names = row.snapshot.get("entities") or []
            row.snapshot["entities"] = [name for name in names if name in left or name not in text]
        for name in row.snapshot.keys() & WORDS.keys():
            longest = None if name == "labels" else WORDS[name]
            row.snapshot[name] = search.blanked(name, row.snapshot[name], longest)

    def _shown(self, search: ValueSearch, ids: list) -> QuerySet:
        """The revisions that the caller sees. Some may date from when the memory was restricted."""
        memories = Memories().rows(search, search.actor).filter(revisions__in=ids).distinct()
        shown = access.revisions_of(search.actor, list(memories.only("scope", "restricted")))
        return shown.filter(id__in=ids)


class TaskNotes(Place):
    fields = ("text", "first_author")

    def rows(self, search: ValueSearch, viewer: Actor) -> QuerySet:
        tasks = Memories().rows(search, viewer)
        if viewer.system:
            return TaskNote.objects.filter(memory__in=tasks)
        noted = tasks.filter(id__in=TaskNote.objects.values("memory"))
        return task_notes(viewer, list(noted.only("scope", "restricted")))

    def count(self, search: ValueSearch, plan: Plan, seen: QuerySet) -> None:
        super().count(search, plan, seen.exclude(memory__in=list(plan.memories)))


class Messages(Place):
    fields = ("content", "name", "external_id")
    batch = passages.BATCH

    def rows(self, search: ValueSearch, viewer: Actor) -> QuerySet:
        """An erased message may still have its id."""
        return Message.objects.filter(conversation__in=Conversations().rows(search, viewer))

    def count(self, search: ValueSearch, plan: Plan, seen: QuerySet) -> None:
        plan.messages.update(ids_of(seen))

    def erase(self, search: ValueSearch, ids: list) -> None:
        ids = sorted(ids)
        for start in range(0, len(ids), self.batch):
            messages = passages.locked(ids[start : start + self.batch])
            named = [one.id for one in messages if search.holds("external_id", one.external_id)]
            keys.forget_message_ids(Message.objects.filter(id__in=named))
            for message in messages:
                message.name = search.blanked("name", message.name, limits.NAME)
            spans = {message: search.literal.spans(message.content) for message in messages}
            passages.blank(search.actor, spans)


class Conversations(Place):
    """A key is often a title, or the address of whoever is at the other end."""

    fields = ("key", "stamp", "first_author")

    def rows(self, search: ValueSearch, viewer: Actor) -> QuerySet:
        return access.conversations(viewer, erased=True).filter(scope__in=search.scopes)

    def blank(self, search: ValueSearch, row: Conversation) -> None:
        if search.holds("key", row.key):
            keys.forget_key(row)
        # Capture parses `valid_until` as a time, so it is left alone.
        stamped = {name: row.stamp[name] for name in row.stamp.keys() - {"valid_until"}}
        row.stamp |= search.blanked("stamp", stamped, None)
        row.first_author = search.blanked("first_author", row.first_author, limits.NAME)


class Documents(Place):
    fields = ("title", "text", "key", "source_url", "section_labels", "first_author")
    batch = 5

    def rows(self, search: ValueSearch, viewer: Actor) -> QuerySet:
        return access.documents(viewer, erased=True).filter(scope__in=search.scopes)

    def count(self, search: ValueSearch, plan: Plan, seen: QuerySet) -> None:
        plan.documents.update(ids_of(seen))

    def blank(self, search: ValueSearch, row: Any) -> None:
        old_text = row.text
        if search.holds("key", row.key):
            keys.forget_document_key(row)
        if search.holds("source_url", unquote(row.source_url)):
            row.source_url = ""
        # A label may hold only the start of the value, so all are made again from the text.
        row.section_labels = []
        super().blank(search, row)
        row.find_sections()
        row.section_labels = search.blanked("section_labels", row.section_labels, None)
        row.read_until = len(search.blanked("text", old_text[: row.read_until], None))
        row.save(update_fields=["section_starts", "read_until"])
        move_citations(row, old_text)
        index.add_document(row)
        wakeups.after_commit("embed")


class Traces(Place):
    """Beside its query, a trace keeps the names that the caller gave its own lanes."""

    fields = ("query", "served", "skipped")

    def rows(self, search: ValueSearch, viewer: Actor) -> QuerySet:
        everyones = Trace.objects.filter(person__organisation=viewer.organisation)
        traces = everyones if viewer.system else access.traces(viewer)
        if search.is_everywhere:
            return traces
        # A linked project's calls searched these scopes too.
        linked = Scope.objects.filter(links_in__source__in=search.scopes)
        return traces.filter(scope_ids__overlap=[one.id for one in (*search.scopes, *linked)])

    def holds(self, search: ValueSearch, name: str, value: Any) -> bool:
        return search.holds(
            name, value if name == "query" else [row["id"] for row in _lanes(value)]
        )

    def blank(self, search: ValueSearch, row: Trace) -> None:
        row.query = search.blanked("query", row.query, None)
        for lane in _lanes([*row.served, *row.skipped]):
            lane["id"] = search.blanked("id", lane["id"], None)


class Cases(Place):
    fields = ("query", "note")

    def rows(self, search: ValueSearch, viewer: Actor) -> QuerySet:
        cases = Case.objects.all() if viewer.system else access.cases(viewer)
        return cases.filter(scope__in=search.scopes)


class PinnedQuestions(Place):
    fields = ("text",)

    def rows(self, search: ValueSearch, viewer: Actor) -> QuerySet:
        return access.pinned_questions(viewer).filter(scope__in=search.scopes)


def tokens() -> QuerySet:
    """Look the model up by name, since `memory` may not import `agents`."""
    return apps.get_model("agents.Token").objects.all()


def _lanes(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [row for row in rows if row["source"] == "caller"]


# Memories come first, while the passages that they cite are still in place.
PLACES = (
    Memories(),
    Provenance(),
    SourceFiles(),
    History(),
    TaskNotes(),
    Messages(),
    Conversations(),
    Documents(),
    Traces(),
    Cases(),
    PinnedQuestions(),
)
