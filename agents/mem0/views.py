"""Mem0's routes and replies. Each answers 200 with JSON, since the client fails on a 204."""

from functools import partial
from typing import Any
from uuid import uuid4

from rest_framework.response import Response

from agents.authentication import BearerAuthentication
from agents.mem0 import deleting, filters, store
from agents.mem0.entities import entities
from agents.mem0.inputs import (
    AddInput,
    Labelled,
    Mem0Input,
    PageQuery,
    SearchInput,
    Selection,
    UpdateInput,
)
from lorecore.public_url import absolute_url
from memory import access
from memory.api import waiting
from memory.api.endpoints import Data, Endpoint, operation
from memory.models import Memory
from memory.write.remember import Written
from permissions import directory
from permissions.actor import Actor
from permissions.names import as_ids

ENDINGS = ("archived", "superseded", "erased")


class TokenAuthentication(BearerAuthentication):
    schemes = ("token", "bearer")


class Mem0Endpoint(Endpoint):
    authentication_classes = (TokenAuthentication,)
    keeps_receipts = False
    serves_subjects = True
    # Mem0 documents these routes, so they stay out of our OpenAPI document.
    schema = None


class Ping(Mem0Endpoint):
    @operation("Check the key", query=Mem0Input)
    def get(self, actor: Actor, query: Data) -> Data:
        # The client keys its telemetry by the email, so it gets none.
        names = {"org_id": actor.organisation.slug, "project_id": store.scope_of(actor).label}
        return {"status": "ok", **names, "user_email": None}


class Add(Mem0Endpoint):
    @operation("Add", body=AddInput, reply=Data)
    def post(self, actor: Actor, body: Data) -> Data | Response:
        return waiting.reply(self.request, store.add(actor, body), partial(_present_added, body))


def _present_added(body: Data, written: list[Written]) -> Data:
    results = [
        {
            "id": str(memory.id),
            "memory": memory.text,
            "data": {"memory": memory.text},
            "event": "NOOP" if outcome == "duplicate" else "ADD",
        }
        for memory, outcome in written
    ]
    reply = {"event_id": str(uuid4()), "status": "SUCCEEDED", "results": results}
    return reply | ({"message": " ".join(body["unused"])} if body["unused"] else {})


class Search(Mem0Endpoint):
    reads_only = True

    @operation("Search", body=SearchInput)
    def post(self, actor: Actor, body: Data) -> Data:
        hits: Any = store.search(actor, body)
        return {"results": [{**_present(hit.record), "score": hit.score} for hit in hits]}


class GetAll(Mem0Endpoint):
    reads_only = True

    @operation("List", body=Selection, query=PageQuery)
    def post(self, actor: Actor, body: Data, query: Data) -> Data:
        found = store.select(actor, body).order_by("-created_at", "-id")
        page, size, count = query["page"], query["page_size"], found.count()

        def link(number: int) -> str:
            return absolute_url(f"/compat/mem0/v3/memories/?page={number}&page_size={size}")

        return {
            "count": count,
            "next": link(page + 1) if page * size < count else None,
            "previous": link(page - 1) if page > 1 else None,
            "results": [_present(memory) for memory in found[(page - 1) * size : page * size]],
        }


class DeleteAll(Mem0Endpoint):
    @operation("Delete all that match", query=Labelled)
    def delete(self, actor: Actor, query: Data) -> Data:
        if "filters" in query:
            query["filters"] = filters.from_query_string(query["filters"])
        count = deleting.delete_all(actor, query)
        return {"message": f"{count} memories deleted.", "event_id": str(uuid4()), "count": count}


class One(Mem0Endpoint):
    @operation("Get", query=Mem0Input)
    def get(self, actor: Actor, id: str, query: Data) -> Data:
        return _present(store.get(store.about_memory(actor, id), id))

    @operation("Update", body=UpdateInput, query=Mem0Input)
    def put(self, actor: Actor, id: str, body: Data, query: Data) -> Data:
        return _present(store.update(actor, id, body))

    @operation("Delete", query=Mem0Input)
    def delete(self, actor: Actor, id: str, query: Data) -> Data:
        deleting.delete(actor, id)
        return {"message": "Memory deleted.", "cascade_count": 0}


class History(Mem0Endpoint):
    @operation("History", query=Mem0Input)
    def get(self, actor: Actor, id: str, query: Data) -> list[Data]:
        actor = store.about_memory(actor, id)
        memory = directory.one(store.stored(actor).filter(id__in=as_ids(id)), "such memory")
        rows: list[Data] = []
        before = None
        for revision in access.revisions(actor, memory).order_by("version"):
            text = None if revision.action in ENDINGS else revision.snapshot.get("text")
            rows.append(
                {
                    "id": f"{memory.id}-{revision.version}",
                    "memory_id": str(memory.id),
                    "input": [],
                    "old_memory": before,
                    "new_memory": text,
                    "event": "DELETE" if text is None else "UPDATE" if before else "ADD",
                    "user_id": memory.subject or memory.labels.get("user_id"),
                    "metadata": revision.snapshot.get("metadata"),
                    "created_at": memory.created_at,
                    "updated_at": revision.at,
                }
            )
            before = text
        return rows


class Entities(Mem0Endpoint):
    @operation("List users, agents, apps and runs", query=Mem0Input)
    def get(self, actor: Actor, query: Data) -> Data:
        results = [
            {
                "id": f"{entity.type}:{entity.name}",
                "name": entity.name,
                "type": entity.type,
                "total_memories": entity.memories,
                "created_at": entity.created_at,
                "updated_at": entity.updated_at,
                "metadata": {},
            }
            for entity in entities(actor)
        ]
        # The client asks for no further page, and `reset` deletes only what it was given.
        return {"count": len(results), "next": None, "previous": None, "results": results}


class OneEntity(Mem0Endpoint):
    @operation("Delete a user, agent, app or run", query=Mem0Input)
    def delete(self, actor: Actor, type: str, name: str, query: Data) -> Data:
        return deleting.delete_entity(actor, type, name)


def _present(memory: Memory) -> Data:
    labels = {name: memory.labels.get(name) for name in filters.LABELS}
    return {
        "id": str(memory.id),
        "memory": memory.text,
        **labels,
        "user_id": memory.subject or labels["user_id"],
        # Mem0 has both names for it.
        "session_id": labels["run_id"],
        "metadata": memory.metadata,
        "categories": memory.tags,
        "expiration_date": memory.valid_until.date() if memory.valid_until else None,
        "created_at": memory.created_at,
        "updated_at": memory.updated_at,
    }
