"""The question that a page asks before it does what cannot be undone."""

import hashlib
from collections.abc import Sequence

from django.http import QueryDict

FIELD = "agreed"


class Unconfirmed(Exception):
    """Raised in a transaction, it also rolls back a change that was made only to be previewed."""

    def __init__(self, question: str, consequences: Sequence[str], button: str) -> None:
        self.question, self.consequences, self.button = question, consequences, button
        # If the consequences change before the person agrees, they are asked again.
        self.fingerprint = hashlib.sha256(repr((question, *consequences)).encode()).hexdigest()[:32]

    def fields(self, sent: QueryDict) -> list[tuple[str, str]]:
        """The form as it was sent, with the agreement added."""
        names = [name for name in sent if name not in (FIELD, "csrfmiddlewaretoken")]
        kept = [(name, value) for name in names for value in sent.getlist(name)]
        return [*kept, (FIELD, self.fingerprint)]
