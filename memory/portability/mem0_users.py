"""Reads exports from before subjects existed: Mem0's `user_id` becomes the subject.

A newer export writes `"subject": null` on a general row that could be mistaken for a user's.
"""

import hashlib
from collections.abc import Iterable
from typing import Any
from uuid import UUID

from lorecore import limits
from memory.models.sources import SUBJECT_LABEL

MEM0_KEY = "mem0-"

Row = dict[str, Any]


def looks_like_a_users(row: Row) -> bool:
    if row["type"] == "memory":
        return SUBJECT_LABEL in row["labels"]
    return row["type"] == "conversation" and row["key"].startswith(MEM0_KEY)


def subject_of_memory(row: Row) -> str:
    named = row["labels"].get(SUBJECT_LABEL, "")
    if len(named) > limits.NAME:
        return hashlib.sha256(named.encode()).hexdigest()
    return named if named.strip() else ""


def subjects_of_conversations(rows: Iterable[Row]) -> dict[UUID, str]:
    """Each Mem0 conversation's subject: that of a memory that cites it, or else its speaker."""
    mem0: set[UUID] = set()
    conversation_of: dict[UUID, UUID] = {}
    subjects: dict[UUID, str] = {}
    for row in rows:
        if row["type"] == "conversation" and looks_like_a_users(row):
            mem0.add(row["id"])
        elif row["type"] == "message" and row["conversation"] in mem0:
            conversation_of[row["id"]] = row["conversation"]
            if row["role"] == "user" and row["name"].strip():
                subjects.setdefault(row["conversation"], row["name"])
        elif row["type"] == "memory" and row["labels"]:
            for passage in row["passages"]:
                if passage["message"] in conversation_of:
                    subjects[conversation_of[passage["message"]]] = subject_of_memory(row)
    return subjects


def with_subjects(rows: Iterable[Row], conversations: dict[UUID, str]) -> Iterable[Row]:
    for row in rows:
        if row["type"] == "memory":
            row.setdefault("subject", subject_of_memory(row))
        elif row["type"] == "conversation":
            row.setdefault("subject", conversations.get(row["id"], ""))
        yield row
