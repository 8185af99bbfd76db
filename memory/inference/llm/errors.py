"""Why the language model gave no answer. The messages are for people, and quote no user's text."""

from datetime import datetime

from memory.inference.hub import ModelUnavailable


class NoAnswer(ModelUnavailable):
    """The caller should fall back to the local models."""


class Withheld(NoAnswer):
    """Nothing was sent: there is no endpoint, or this text may not leave the server."""


class CapReached(NoAnswer):
    """Nothing was sent, and nothing will be until `retry_at`."""

    def __init__(self, cap: int, retry_at: datetime) -> None:
        super().__init__(f"The language model's cap of {cap} calls a day has been reached.")
        self.retry_at = retry_at
