"""What the readers keep for a source: the careful one's lease, the quick one's retry."""

import uuid

from django.contrib.postgres.fields import ArrayField
from django.db import models

from memory.models.sources import Conversation, Document


class Reading(models.Model):
    """It holds no text, and is deleted when it is answered."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    # One of the two is set.
    conversation = models.OneToOneField(
        Conversation, models.CASCADE, null=True, related_name="reading"
    )
    document = models.OneToOneField(Document, models.CASCADE, null=True, related_name="reading")
    messages = ArrayField(models.UUIDField())
    # The position of the next message, or the offset of the next character.
    next_position = models.PositiveIntegerField()
    # The size that it was cut to, and a hash of the messages as they were shown.
    characters = models.PositiveIntegerField()
    content_hash = models.CharField(max_length=64)
    # The id and version of each memory shown, under the name that the reader knows it by.
    memories = models.JSONField()
    rereading = models.BooleanField()
    # A later answer is still accepted, unless the excerpt has been leased again.
    expires_at = models.DateTimeField()
    # Retry state for the server's own language model. `problem` never quotes a message.
    failures = models.PositiveIntegerField(default=0)
    problem = models.TextField(blank=True)
    retry_at = models.DateTimeField(null=True)


class ExtractionRetry(models.Model):
    """The quick reader's. It is deleted as soon as a batch of the conversation is read."""

    conversation = models.OneToOneField(
        Conversation, models.CASCADE, primary_key=True, related_name="retry"
    )
    # Consecutive failures.
    failures = models.PositiveIntegerField(default=0)
    # For people to read. It never quotes a message.
    problem = models.TextField()
    retry_at = models.DateTimeField()
