"""Why a conversation's unread messages are waiting."""

from django.db import models

from memory.models.sources import Conversation


class ExtractionSetback(models.Model):
    """It goes as soon as the stenographer gets on with the conversation."""

    conversation = models.OneToOneField(
        Conversation, models.CASCADE, primary_key=True, related_name="setback"
    )
    # In a row. Waiting out the language model's daily cap is not one.
    failures = models.PositiveIntegerField(default=0)
    # For people to read. It never quotes a message.
    problem = models.TextField()
    retry_at = models.DateTimeField()
