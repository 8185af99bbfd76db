"""The quick reader's retry state for a conversation."""

from django.db import models

from memory.models.sources import Conversation


class ExtractionRetry(models.Model):
    """It is deleted as soon as a batch of the conversation is read."""

    conversation = models.OneToOneField(
        Conversation, models.CASCADE, primary_key=True, related_name="retry"
    )
    # Consecutive failures.
    failures = models.PositiveIntegerField(default=0)
    # For people to read. It never quotes a message.
    problem = models.TextField()
    retry_at = models.DateTimeField()
