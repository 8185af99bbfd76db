"""Replaces the caller's names for an erased conversation and its messages with their digests."""

from collections.abc import Sequence

from memory.models import Conversation, Message
from memory.models.sources import ERASED_KEY, erased_key


def forget_key(conversation: Conversation) -> None:
    if not ERASED_KEY.fullmatch(conversation.key):
        key = erased_key(conversation.author_id, conversation.key)
        _rename(conversation, str(conversation.id) if _is_taken(conversation, key) else key)


def restore_key(conversation: Conversation, key: str) -> None:
    """Its author goes on with an erased conversation, and so gives the key anew."""
    is_its_key = conversation.key == erased_key(conversation.author_id, key)
    if is_its_key and not _is_taken(conversation, key):
        _rename(conversation, key)


def forget_message_ids(messages: Sequence[Message]) -> None:
    named = [one for one in messages if one.external_id]
    named = [one for one in named if not ERASED_KEY.fullmatch(one.external_id)]
    for message in named:
        message.external_id = erased_key(message.conversation_id, message.external_id)
    Message.objects.bulk_update(named, ["external_id"], batch_size=500)


def _is_taken(conversation: Conversation, key: str) -> bool:
    same = ("author_id", "person_id", "autonomous_agent_id", "subject")
    alike = Conversation.objects.filter(**{name: getattr(conversation, name) for name in same})
    return alike.filter(key=key).exists()


def _rename(conversation: Conversation, key: str) -> None:
    conversation.key = key
    conversation.save(update_fields=["key"])
