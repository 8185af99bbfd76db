"""Replaces the caller's names for an erased conversation and its messages with their digests."""

from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from memory.models import Conversation, Message
from memory.models.sources import ERASED_KEY, erased_key

# The same as `erased_key`, for a whole conversation in one statement.
ERASED_MESSAGE_ID = """'erased-' || left(
    encode(sha256(convert_to(conversation_id || ' ' || external_id, 'UTF8')), 'hex'), 32
)"""


def forget_key(conversation: Conversation) -> None:
    if not ERASED_KEY.fullmatch(conversation.key):
        key = erased_key(conversation.author_id, conversation.key)
        _rename(conversation, str(conversation.id) if _is_taken(conversation, key) else key)


def restore_key(conversation: Conversation, key: str) -> None:
    """Its author goes on with an erased conversation, and so gives the key anew."""
    is_its_key = conversation.key == erased_key(conversation.author_id, key)
    if is_its_key and not _is_taken(conversation, key):
        _rename(conversation, key)


def forget_message_ids(messages: QuerySet[Message]) -> None:
    named = messages.exclude(external_id="").exclude(external_id__regex=f"^{ERASED_KEY.pattern}$")
    named.update(external_id=RawSQL(ERASED_MESSAGE_ID, []))


def _is_taken(conversation: Conversation, key: str) -> bool:
    same = ("author_id", "person_id", "autonomous_agent_id", "subject")
    alike = Conversation.objects.filter(**{name: getattr(conversation, name) for name in same})
    return alike.filter(key=key).exists()


def _rename(conversation: Conversation, key: str) -> None:
    conversation.key = key
    conversation.save(update_fields=["key"])
