"""Conversations and their messages."""

from datetime import datetime

from rest_framework import serializers
from typing_extensions import TypedDict

from memory import access, limits
from memory.api.endpoints import Data, SubjectEndpoint, operation
from memory.api.inputs import (
    Choice,
    Input,
    Many,
    Moment,
    Name,
    Paging,
    ScopedPaging,
    SubjectId,
    Text,
    Until,
)
from memory.api.paging import Page, each, page
from memory.api.subject_endpoints import OneConversationEndpoint
from memory.models import Conversation, Message, MessageRole
from memory.write import erase
from memory.write.conversations import MessageDraft, add_messages
from permissions.actor import Actor


class MessageId(Text):
    """Transcripts often number their messages."""

    def to_internal_value(self, data: object) -> str:
        return super().to_internal_value(str(data) if type(data) is int else data)


class MessageInput(Input):
    id = MessageId(required=False, help_text="Your own id. One that is known is skipped.")
    role = Choice(MessageRole.values)
    name = Text(required=False, allow_blank=True, help_text="The speaker.")
    content = Text(allow_blank=True)
    at = Moment(required=False)


class MessagesInput(Input):
    scope = Name(required=False)
    subject = SubjectId()
    messages = Many(child=MessageInput(), most=limits.MESSAGES_PER_CALL)
    shared = serializers.BooleanField(required=False)
    extract = serializers.BooleanField(default=True)


class MessageQuery(Paging):
    since = Moment(required=False)
    until = Until(required=False)


class AddedShape(TypedDict):
    added: int
    skipped: int
    conversation: str


class ConversationShape(TypedDict):
    id: str
    url: str
    key: str
    scope: str
    subject: str | None
    shared: bool
    author: str
    acting_for: str | None
    message_count: int
    created_at: datetime
    updated_at: datetime


class MessageShape(TypedDict):
    # The sender's id where it gave one, and otherwise ours.
    id: str
    url: str
    position: int
    role: str
    name: str | None
    content: str
    at: datetime


class Conversations(SubjectEndpoint):
    @operation("List conversations", query=ScopedPaging, reply=Page[ConversationShape])
    def get(self, actor: Actor, query: Data) -> Page[ConversationShape]:
        rows = access.conversations(actor, access.reach(actor, query.get("scope")))
        related = rows.select_related("scope", "author", "acting_for")
        return page(related, query, each(_present_conversation))


class OneConversation(OneConversationEndpoint):
    @operation("Read a conversation, by your key or its id", reply=ConversationShape)
    def get(self, actor: Actor, key: str) -> ConversationShape:
        return _present_conversation(access.get_conversation(actor, key))

    @operation("Erase a conversation's messages", reply=None, status=204)
    def delete(self, actor: Actor, key: str) -> None:
        access.require_own_subject(actor, access.get_conversation(actor, key))
        erase.erase_conversation(actor=actor, key_or_id=key)


class Messages(OneConversationEndpoint):
    @operation("List messages, in order", query=MessageQuery, reply=Page[MessageShape])
    def get(self, actor: Actor, key: str, query: Data) -> Page[MessageShape]:
        rows = access.messages(actor).filter(conversation=access.get_conversation(actor, key))
        if "since" in query:
            rows = rows.filter(at__gte=query["since"])
        if "until" in query:
            rows = rows.filter(at__lte=query["until"])
        return page(rows, query, each(_present_message), ["position"])

    @operation("Add messages to a conversation", body=MessagesInput, reply=AddedShape)
    def post(self, actor: Actor, key: str, body: Data) -> AddedShape:
        drafts = [MessageDraft(**message) for message in body.pop("messages")]
        added = add_messages(actor=actor, key=key, messages=drafts, **body)
        return {
            "added": len(added.messages),
            "skipped": added.skipped,
            "conversation": str(added.conversation.id),
        }


def _present_conversation(conversation: Conversation) -> ConversationShape:
    return {
        "id": str(conversation.id),
        "url": conversation.url,
        "key": conversation.key,
        "scope": conversation.scope.label,
        "subject": conversation.subject or None,
        "shared": conversation.shared,
        "author": conversation.author_label,
        "acting_for": conversation.acting_for_label,
        "message_count": conversation.message_count,
        "created_at": conversation.created_at,
        "updated_at": conversation.updated_at,
    }


def _present_message(message: Message) -> MessageShape:
    return {
        "id": message.external_id or str(message.id),
        "url": message.url,
        "position": message.position,
        "role": message.role,
        "name": message.name or None,
        "content": message.content,
        "at": message.at,
    }
