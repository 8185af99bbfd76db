"""End users: the list, one's profile, and their erasure."""

from datetime import datetime

from rest_framework import serializers
from typing_extensions import TypedDict

from memory import access
from memory.access.subjects import subjects_in
from memory.api.endpoints import Data, Endpoint, SubjectEndpoint, operation
from memory.api.inputs import Input, Name, Paging, SubjectInput, validate
from memory.api.paging import Page, decode_cursor, encode_cursor
from memory.api.presenters import MemoryShape, present_memories
from memory.api.schema import fill
from memory.context.profile import LONGEST_LINE, profile_of
from memory.write.browsing import browse
from memory.write.erasure.by_subject import erase_subject
from permissions.actor import Actor


class InScope(Input):
    scope = Name(required=False, help_text="By default, the token's.")


class SubjectsQuery(InScope, Paging):
    pass


class SubjectErasureQuery(InScope):
    dry_run = serializers.BooleanField(default=False)


class SubjectRowShape(TypedDict):
    id: str
    scope: str
    memory_count: int
    conversation_count: int
    document_count: int
    updated_at: datetime


class UnreadShape(TypedDict):
    id: str
    url: str
    conversation: str
    # The start of the message.
    text: str
    at: datetime


class ProfileShape(TypedDict):
    id: str
    scope: str
    # A Markdown list in which each line cites its memory.
    profile: str
    # Those in force. Each one's `provenance` cites the messages that it came from.
    memories: list[MemoryShape]
    memory_count: int
    conversation_count: int
    document_count: int
    unread: int
    unread_messages: list[UnreadShape]


class SubjectErasureShape(TypedDict):
    # The number of memories.
    count: int
    conversations: int
    messages: int
    documents: int
    traces: int
    dry_run: bool
    # The object of its `erasure.completed` event.
    receipt: str | None


class Subjects(Endpoint):
    @operation("List subjects. It is logged", query=SubjectsQuery)
    def get(self, actor: Actor, query: Data) -> Page[SubjectRowShape]:
        (after,) = decode_cursor(query["cursor"], 1) if "cursor" in query else [""]
        scope, limit = access.get_scope(actor, query.get("scope")), query["limit"]
        found = subjects_in(browse(actor, scope), scope, after=after, limit=limit + 1)
        return {
            "results": [fill(SubjectRowShape, row, scope=scope.label) for row in found[:limit]],
            "next": encode_cursor([found[limit - 1].id]) if len(found) > limit else None,
        }


class OneSubject(SubjectEndpoint):
    def about_path(self, actor: Actor, path: dict[str, str]) -> Actor:
        return actor.about(validate(SubjectInput(), {"subject": path["id"]})["subject"])

    @operation("Read a subject's current profile", query=InScope)
    def get(self, actor: Actor, id: str, query: Data) -> ProfileShape:
        profile = profile_of(actor=actor, scope=access.get_scope(actor, query.get("scope")))
        unread = [
            fill(
                UnreadShape,
                one,
                conversation=str(one.conversation_id),
                text=one.content[:LONGEST_LINE],
            )
            for one in profile.unread
        ]
        return fill(
            ProfileShape,
            profile,
            id=profile.subject,
            profile=profile.text,
            memories=present_memories(actor, profile.memories),
            unread=profile.unread_count,
            unread_messages=unread,
        )

    @operation("Erase all of a subject's records", query=SubjectErasureQuery)
    def delete(self, actor: Actor, id: str, query: Data) -> SubjectErasureShape:
        erased = erase_subject(
            actor=actor, scope=query.get("scope"), subject=id, dry_run=query["dry_run"]
        )
        return fill(
            SubjectErasureShape,
            erased,
            count=erased.memories,
            dry_run=query["dry_run"],
            receipt=str(erased.id) if erased.id else None,
        )
