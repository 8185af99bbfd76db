"""How much each organisation has used the language model."""

from django.db import models

from permissions.models import Organisation


class LanguageModelUsage(models.Model):
    """One UTC day. It holds counts and causes, never text."""

    # No constraint: rows are written on a connection of their own, which must never wait for a
    # lock that its caller holds.
    organisation = models.ForeignKey(
        Organisation, models.CASCADE, related_name="+", db_constraint=False, db_index=False
    )
    day = models.DateField()
    # Requests sent, retries included. The cap is on this number.
    calls = models.PositiveIntegerField(default=0)
    calls_by_purpose = models.JSONField(default=dict)
    failed_calls = models.PositiveIntegerField(default=0)
    # Requests for which the endpoint gave no answer, so that a fallback was used.
    fallbacks = models.PositiveIntegerField(default=0)
    input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    # Whether the latest request ended in a fallback.
    failing = models.BooleanField(default=False)
    last_failure = models.CharField(max_length=200, blank=True)
    last_failure_at = models.DateTimeField(null=True)
    resting_until = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["organisation", "day"], name="one_usage_row_a_day"),
        ]
