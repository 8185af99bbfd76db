"""Mem0's `users()`: the users, agents, apps and runs that have memories or messages."""

from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, F, Max, Min, TextField, Value
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce, NullIf

from agents.mem0 import store
from agents.mem0.filters import LABELS
from memory import access
from memory.models import Status
from permissions.actor import Actor


class Entity(NamedTuple):
    type: str
    name: str
    memories: int
    created_at: datetime
    updated_at: datetime


def entities(actor: Actor) -> list[Entity]:
    scope, actor = store.scope_of(actor), store.with_all_users(actor)
    memories = store.stored(actor).filter(status=Status.ACTIVE)
    conversations = access.conversations(actor).filter(scope=scope)
    found: dict[tuple[str, str], Entity] = {}
    for label in LABELS:
        type = label.removesuffix("_id")
        for rows, path in ((conversations, "stamp__labels"), (memories, "labels")):
            own_id = NullIf(F("subject"), Value("")) if type == "user" else Value(None)
            id = Coalesce(own_id, KT(f"{path}__{label}"), output_field=TextField())
            named = rows.annotate(name=id).filter(name__isnull=False).values_list("name")
            for name, count, first, last in named.annotate(
                Count("id"), Min("created_at"), Max("updated_at")
            ):
                if known := found.get((type, name)):
                    first, last = min(first, known.created_at), max(last, known.updated_at)
                found[type, name] = Entity(type, name, count * (rows is memories), first, last)
    return list(found.values())
