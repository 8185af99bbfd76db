"""Conversations and their messages."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from django.utils.dateparse import parse_datetime
from rest_framework import serializers
from rest_framework.response import Response
from typing_extensions import TypedDict

from lorecore import limits
from memory import access
from memory.access import withheld
from memory.api import waiting
from memory.api.endpoints import Data, OneConversationEndpoint, SubjectEndpoint, operation
from memory.api.inputs import (
    Choice,
    ExternalId,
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
from memory.api.paging import Page, page
from memory.api.presenters import MemoryShape, present_memories
from memory.api.schema import fill
from memory.capture import service
from memory.capture.careful import readings
from memory.models import Conversation, Message, MessageRole
from memory.write.conversations import MessageDraft, add_messages
from memory.write.erasure import erase
from permissions.actor import Actor


class LocalMoment(Moment):
    """It keeps the offset that it was sent with."""

    def to_internal_value(self, value: object) -> datetime:
        moment = super().to_internal_value(value)
        given = parse_datetime(str(value))
        return moment.astimezone(given.tzinfo) if given and given.tzinfo else moment


class MessageInput(Input):
    id = ExternalId(
        required=False, help_text="Your own id. A message whose id is already stored is skipped."
    )
    role = Choice(MessageRole.values)
    name = Text(required=False, allow_blank=True, help_text="The speaker.")
    content = Text(allow_blank=True)
    at = LocalMoment(required=False, help_text="Its UTC offset decides what “today” means in it.")


class SeenQuery(Input):
    message_count = serializers.IntegerField(
        required=False, help_text="The count that you read. Any other is refused with 409."
    )


class MessagesInput(Input):
    scope = Name(required=False)
    subject = SubjectId()
    messages = Many(child=MessageInput(), most=limits.MESSAGES_PER_CALL)
    shared = serializers.BooleanField(required=False)
    extract = serializers.BooleanField(default=True)
    own_words = serializers.BooleanField(
        default=False,
        help_text="The `user` role is the token's own person, not a customer or a guest.",
    )


class ConversationQuery(ScopedPaging):
    own = serializers.BooleanField(default=False, help_text="Only those that you may add to.")
    waiting = serializers.BooleanField(
        default=False, help_text="Only those of your own that wait for the careful reader."
    )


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
    # Whether the careful reader has more to read, and how many of the user's turns that is.
    waiting: bool
    waiting_turns: int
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
    # `[start, end]` of each passage whose memory has since been declined, archived or replaced.
    withdrawn: list[list[int]]
    at: datetime


class Conversations(SubjectEndpoint):
    @operation("List conversations", query=ConversationQuery)
    def get(self, actor: Actor, query: Data) -> Page[ConversationShape]:
        rows = access.conversations(actor, access.scope_filter(actor, query.get("scope")))
        rows = readings.own(actor, rows) if query["own"] or query["waiting"] else rows
        rows = readings.waiting(actor, rows) if query["waiting"] else rows
        related = rows.select_related("scope", "author", "acting_for")
        return page(related, query, partial(_present_conversations, actor))


class OneConversation(OneConversationEndpoint):
    @operation("Read a conversation, by its key or its id")
    def get(self, actor: Actor, key: str) -> ConversationShape:
        return _present_conversations(actor, [access.find_conversation(actor, key)])[0]

    @operation("Erase a conversation's messages", query=SeenQuery, status=204)
    def delete(self, actor: Actor, key: str, query: Data) -> None:
        access.require_own_subject(actor, access.get_conversation(actor, key))
        erase.erase_conversation(actor=actor, key_or_id=key, **query)


class Messages(OneConversationEndpoint):
    @operation("List messages, in order", query=MessageQuery)
    def get(self, actor: Actor, key: str, query: Data) -> Page[MessageShape]:
        rows = access.messages(actor).filter(conversation=access.find_conversation(actor, key))
        if "since" in query:
            rows = rows.filter(at__gte=query["since"])
        if "until" in query:
            rows = rows.filter(at__lte=query["until"])
        return page(rows, query, partial(_present_messages, actor), ["position"])

    @operation("Add messages to a conversation", body=MessagesInput)
    def post(self, actor: Actor, key: str, body: Data) -> AddedShape:
        drafts = [MessageDraft(**message) for message in body.pop("messages")]
        added = add_messages(actor=actor, key=key, messages=drafts, **body)
        return {
            "added": len(added.messages),
            "skipped": added.skipped,
            "conversation": str(added.conversation.id),
        }


def _present_conversations(actor: Actor, rows: Sequence[Conversation]) -> list[ConversationShape]:
    turns = readings.waiting_turns(actor, rows)
    return [
        fill(
            ConversationShape,
            row,
            author=row.author_label,
            waiting=row.id in turns,
            waiting_turns=turns.get(row.id, 0),
        )
        for row in rows
    ]


def _present_messages(actor: Actor, messages: Sequence[Message]) -> list[MessageShape]:
    spans = withheld.spans_in(message.id for message in messages)
    hidden = withheld.hidden_from(actor, spans)
    return [
        _present_message(one, spans.get(one.id, []), hidden.get(one.id, [])) for one in messages
    ]


def _present_message(
    message: Message, spans: list[withheld.Span], hidden: list[withheld.Span]
) -> MessageShape:
    withdrawn = sorted({(span.start, span.end) for span in spans if not span.restricted})
    return fill(
        MessageShape,
        message,
        id=message.external_id or str(message.id),
        content=withheld.masked(message.content, hidden),
        withdrawn=[list(span) for span in withdrawn],
    )


class FlushInput(Input):
    careful = serializers.BooleanField(
        default=True, help_text="With false, it does not wait for the server's language model."
    )


class FlushedShape(TypedDict):
    memories: list[MemoryShape]


class Flush(OneConversationEndpoint):
    keeps_receipts = False

    @operation(
        "Extract now, and list all the memories from this conversation",
        body=FlushInput,
        reply=FlushedShape,
    )
    def post(self, actor: Actor, key: str, body: Data) -> FlushedShape | Response:
        return waiting.reply(
            self.request,
            service.flush(actor=actor, key_or_id=key, careful=body["careful"]),
            lambda captured: FlushedShape(memories=present_memories(actor, captured)),
        )
