"""What is remembered of a request that carried an `Idempotency-Key`."""

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.utils import timezone


class Receipt(models.Model):
    # A hash of the token, the route and the key.
    key_hash = models.CharField(max_length=64, primary_key=True)
    body_hash = models.CharField(max_length=64)
    status = models.PositiveSmallIntegerField()
    # The reply with only its ids, outcomes and counts.
    outline = models.JSONField(null=True, encoder=DjangoJSONEncoder)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
