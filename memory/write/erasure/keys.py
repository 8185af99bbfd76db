"""Replaces the keys and message ids of erased records with their hashes."""

from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from memory.models import Conversation, Document, Message
from memory.models.sources import ERASED_KEY, erased_key

# The same as `erased_key`, for a whole conversation in one statement.
ERASED_MESSAGE_ID = """'erased-' || left(
    encode(sha256(convert_to(conversation_id || ' ' || external_id, 'UTF8')), 'hex'), 32
)"""


def forget_key(conversation: Conversation) -> None:
    if not ERASED_KEY.fullmatch(conversation.key):
        key = erased_key(conversation.author_id, conversation.key)
        _rename(conversation, str(conversation.id) if _is_taken(conversation, key) else key)


def forget_document_key(document: Document) -> None:
    if document.key and not ERASED_KEY.fullmatch(document.key):
        document.key = erased_key(document.scope_id, document.key)
        document.save(update_fields=["key"])


def restore_key(conversation: Conversation, key: str) -> None:
    """Put the key back when the author adds messages to an erased conversation."""
    is_its_key = conversation.key == erased_key(conversation.author_id, key)
    if is_its_key and not _is_taken(conversation, key):
        _rename(conversation, key)


def forget_message_ids(messages: QuerySet[Message]) -> None:
    named = messages.exclude(external_id="").exclude(external_id__regex=f"^{ERASED_KEY.pattern}$")
    named.update(external_id=RawSQL(ERASED_MESSAGE_ID, []))


def free_keys(conversations: QuerySet[Conversation], subject: str, new_subject: str) -> None:
    """Rekey those of a subject's conversations whose key is already used under their new id."""
    for conversation in conversations.filter(subject=subject):
        conversation.subject = new_subject
        if _is_taken(conversation, conversation.key):
            _rename(conversation, str(conversation.id))


def _is_taken(conversation: Conversation, key: str) -> bool:
    same = ("author_id", "person_id", "autonomous_agent_id", "subject")
    alike = Conversation.objects.filter(**{name: getattr(conversation, name) for name in same})
    return alike.filter(key=key).exists()


def _rename(conversation: Conversation, key: str) -> None:
    conversation.key = key
    conversation.save(update_fields=["key"])
