"""What is kept word for word: conversations and documents."""

import hashlib
import re
import uuid
from bisect import bisect_right
from datetime import datetime

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import HashIndex
from django.db import models
from django.db.models import Q
from django.utils import timezone

from lorecore.public_url import absolute_url
from memory.text.sections import sections
from permissions.models import Attributed, Principal, Scope

# The label in which Mem0's programs name a subject.
SUBJECT_LABEL = "user_id"
ERASED_KEY = re.compile("erased-[0-9a-f]{32}")


def erased_key(owner_id: uuid.UUID | None, key: str) -> str:
    """The hash that replaces an erased key, so that a repeat of the key is still recognised."""
    return f"erased-{hashlib.sha256(f'{owner_id} {key}'.encode()).hexdigest()[:32]}"


def key_or_erased(owner: "Principal | Conversation | Scope | None", key: str) -> list[str]:
    return [key, erased_key(owner.id if owner else None, key)]


def subject_field() -> models.CharField:
    """The calling program's id for an end user, within a scope. Empty on a general record."""
    return models.CharField(max_length=200, blank=True, default="", db_default="")


class Importable(Attributed):
    # `author` and `acting_for` as an export named them. They are labels, and carry no rights.
    first_author = models.JSONField(null=True)

    class Meta:
        abstract = True


class Conversation(Importable):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="conversations")
    subject = subject_field()
    # The author's own name for it.
    key = models.CharField(max_length=300)
    shared = models.BooleanField(default=False)
    # Unless shared, it is private to this person: the author, or the agent's owner at the time.
    person = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    # Set when an agent held it on its own account, acting for nobody.
    autonomous_agent = models.ForeignKey(
        Principal, models.PROTECT, null=True, related_name="+", db_index=False
    )
    # The sender has said that its `user` is the token's own person, as the hooks do.
    own_words = models.BooleanField(default=False, db_default=False)
    message_count = models.PositiveIntegerField(default=0)
    # Another program's `labels`, `metadata` and `valid_until`, for all that is extracted from it.
    stamp = models.JSONField(default=dict)
    # How many of its messages have been cut into episodes.
    messages_in_episodes = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)
    # Hashes of its key and message ids stay, so that a repeated import brings nothing back.
    erased_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["author", "key", "person", "autonomous_agent", "subject"],
                name="conversation_key_is_unique",
                nulls_distinct=False,
            ),
        ]
        indexes = [
            models.Index(fields=["scope", "subject"], name="conversation_by_subject"),
            models.Index(fields=["key"], name="conversation_by_key"),
        ]

    @property
    def url(self) -> str:
        return absolute_url(f"/conversations/{self.id}")


class MessageRole(models.TextChoices):
    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"
    SYSTEM = "system"


class Message(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    conversation = models.ForeignKey(
        Conversation, models.CASCADE, related_name="messages", db_index=False
    )
    position = models.PositiveIntegerField()
    # The sender's id for it, if it gave one.
    external_id = models.CharField(max_length=300, blank=True)
    role = models.CharField(max_length=12, choices=MessageRole)
    name = models.CharField(max_length=200, blank=True)
    content = models.TextField(blank=True)
    at = models.DateTimeField()
    created_at = models.DateTimeField(default=timezone.now)
    erased = models.BooleanField(default=False)
    # Minutes east of UTC, as `at` was sent. The speaker's "today" is counted in it.
    utc_offset = models.SmallIntegerField(default=0, db_default=0)
    # False if the sender wanted no memories taken from it.
    extract = models.BooleanField(default=True, db_default=True)
    # Waiting for the quick reader, and for the careful one.
    unread = models.BooleanField(default=False)
    awaits_reading = models.BooleanField(default=False, db_default=False)
    # In a language that the quick reader does not know, and not read by a careful one.
    unreadable = models.BooleanField(default=False, db_default=False)
    # Its lane in the readers' queues: its conversation's scope, and whether live work goes first.
    queued_in = models.UUIDField(null=True)
    bulk = models.BooleanField(default=False, db_default=False)
    # Readers work within the limits of the token that sent it.
    sender_limits = models.JSONField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["conversation", "position"], name="message_position_is_unique"
            ),
            models.UniqueConstraint(
                fields=["conversation", "external_id"],
                name="message_external_id_is_unique",
                condition=~Q(external_id=""),
            ),
            models.CheckConstraint(
                name="waiting_message_is_queued",
                condition=Q(queued_in__isnull=False) | Q(unread=False, awaits_reading=False),
            ),
        ]
        indexes = [
            models.Index(
                fields=["conversation", "position"], name="message_unread", condition=Q(unread=True)
            ),
            models.Index(
                fields=["bulk", "queued_in", "created_at"],
                name="message_quick_queue",
                condition=Q(unread=True, erased=False),
            ),
            models.Index(
                fields=["bulk", "queued_in", "created_at"],
                name="message_careful_queue",
                condition=Q(awaits_reading=True, erased=False),
            ),
            models.Index(
                fields=["conversation"], name="message_awaiting", condition=Q(awaits_reading=True)
            ),
        ]

    @property
    def url(self) -> str:
        return absolute_url(f"/conversations/{self.conversation_id}?message={self.id}")


class DocumentFormat(models.TextChoices):
    """How its text is laid out. HTML and Word files are stored as Markdown."""

    MARKDOWN = "markdown"
    TEXT = "text"
    # Plain text, with a form feed between pages.
    PDF = "pdf"


class Document(Importable):
    # Defer these wherever the text is not needed. Together they may be megabytes long.
    LARGE_FIELDS = ("text", "section_starts", "section_labels")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="documents")
    subject = subject_field()
    title = models.CharField(max_length=500)
    text = models.TextField()
    format = models.CharField(
        max_length=12, choices=DocumentFormat, default=DocumentFormat.MARKDOWN
    )
    # Derived from the text by `find_sections`, so that a hit is labelled without loading it.
    section_starts = ArrayField(models.IntegerField(), default=list)
    section_labels = ArrayField(models.TextField(), default=list)
    # The uploader's name for it in its scope, such as a path. Erasure leaves a hash of it.
    key = models.CharField(max_length=1000, blank=True, default="")
    source_url = models.CharField(max_length=2000, blank=True, default="")
    content_hash = models.CharField(max_length=64, db_column="digest")
    # Of the uploaded bytes, which are not kept.
    file_hash = models.CharField(max_length=64, blank=True, default="")
    # Whether it waits for a careful reader, and how many of its characters one has read.
    awaits_reading = models.BooleanField(default=False)
    read_until = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    replaced_at = models.DateTimeField(null=True)
    erased_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["scope", "subject"], name="document_by_subject"),
            HashIndex(fields=["key"], name="document_by_key", condition=~Q(key="")),
            models.Index(
                fields=["scope", "created_at"],
                name="document_queue",
                condition=Q(awaits_reading=True),
            ),
        ]

    @property
    def url(self) -> str:
        return absolute_url(f"/documents/{self.id}")

    @property
    def updated_at(self) -> datetime:
        return self.replaced_at or self.created_at

    def find_sections(self) -> None:
        """Call whenever the text changes."""
        found = sections(self.text, self.format)
        self.section_starts = [section.start for section in found]
        self.section_labels = [section.label for section in found]

    def section_at(self, offset: int) -> str:
        number = bisect_right(self.section_starts, offset)
        return self.section_labels[number - 1] if number else ""
