"""Signatures by the Standard Webhooks specification."""

import hmac
import secrets
from base64 import b64decode, b64encode
from datetime import timedelta

from django.utils import timezone

from webhooks.models import Webhook

PREFIX = "whsec_"
# After a rotation the old secret signs too, so that the receiver has time to change.
OVERLAP = timedelta(days=1)


def new_secret() -> str:
    return PREFIX + b64encode(secrets.token_bytes(32)).decode()


def headers(webhook: Webhook, message_id: str, body: bytes) -> dict[str, str]:
    now = timezone.now()
    timestamp = str(int(now.timestamp()))
    signed = f"{message_id}.{timestamp}.".encode() + body
    keys = [webhook.secret]
    if webhook.rotated_at and now < webhook.rotated_at + OVERLAP:
        keys.append(webhook.previous_secret)
    digests = (hmac.digest(b64decode(key.removeprefix(PREFIX)), signed, "sha256") for key in keys)
    return {
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": " ".join(f"v1,{b64encode(one).decode()}" for one in digests),
    }
