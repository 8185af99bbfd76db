"""Serialises records for the model, and refuses those that may not leave the server."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from lorecore.limits import fair_share
from memory.access.outbound import unsendable
from memory.inference.llm.errors import Withheld
from memory.models import Document, Memory, Message
from memory.text.served import without_served_context
from permissions.models import Scope

MIN_CLIP_LENGTH = 120


Record = Memory | Message
# Named lists of records. The model sees them numbered from 1, continuously across the lists.
RecordGroups = Mapping[str, Sequence[Record]]


def may_send(scope: Scope, records: Iterable[Record | Document]) -> list[Any]:
    """The records that may go to an outside model, by their current state in the database."""
    records = list(records)
    memories = [record for record in records if isinstance(record, Memory)]
    scope_ids = {scope.id} | {memory.scope_id for memory in memories}
    open_scope_ids = set(
        Scope.objects.filter(
            id__in=scope_ids, organisation_id=scope.organisation_id, outside_models=True
        ).values_list("id", flat=True)
    )
    if scope.id not in open_scope_ids:
        return []
    withheld = unsendable([record.id for record in records])
    withheld |= {
        memory.id
        for memory in memories
        if (memory.restricted and "private" not in memory.provenance)
        or memory.scope_id not in open_scope_ids
    }
    return [record for record in records if record.id not in withheld]


def require_sendable(scope: Scope, records: Sequence[Record | Document]) -> None:
    if not records or len(may_send(scope, records)) < len(records):
        raise Withheld("This text is restricted, or its scope keeps it from outside models.")


def entries_of(groups: RecordGroups, *, max_characters: int, clip: bool) -> dict[str, Any]:
    by_group: dict[str, list[dict[str, Any]]] = {}
    entries: list[dict[str, Any]] = []
    for name, records in groups.items():
        numbered = enumerate(records, start=len(entries) + 1)
        by_group[name] = [{"number": number, **as_entry(record)} for number, record in numbered]
        entries += by_group[name]
    if clip:
        lengths = [len(entry["text"]) for entry in entries]
        longest = max(fair_share(lengths, max_characters), MIN_CLIP_LENGTH)
        for entry in entries:
            entry["text"] = entry["text"][:longest]
    if sum(len(entry["text"]) for entry in entries) > max_characters:
        raise Withheld("This text is longer than the language model is set to read.")
    return by_group


def as_text(entries: Mapping[str, object]) -> str:
    """One JSON document, so that nothing a user wrote can pass for a role or an instruction."""
    document = json.dumps(entries, ensure_ascii=False)
    # Servers turn markers such as <|im_end|> and [INST] into control tokens wherever they stand.
    # As JSON escapes they mean the same to the model, but are not control tokens.
    for marker, escaped in (("<", r"\u003c"), ("[/", r"\u005b/"), ("[INST", r"\u005bINST")):
        document = document.replace(marker, escaped)
    return document.encode(errors="replace").decode()


def as_entry(record: Record) -> dict[str, str]:
    if isinstance(record, Memory):
        text = f"{record.text} (Reason: {record.reason})" if record.reason else record.text
        return {"kind": record.kind, "at": _timestamp(record.occurred_at), "text": text}
    # Context that Teamlore served may quote memories that must not be sent.
    text = without_served_context(record.content)
    details = {"role": record.role, "name": record.name, "at": _timestamp(record.at)}
    return {name: value for name, value in details.items() if value} | {"text": text}


def _timestamp(at: datetime | None) -> str:
    return at.strftime("%A %Y-%m-%d %H:%M") if at else ""
