from collections.abc import Iterable, Mapping
from typing import Any

from teamlore_client.calls import Call, given, listing, operation, route
from teamlore_client.text import without_private
from teamlore_client.types import Added, Filed, Memory, NewMessage, NewReading, Record


def _without_private_text(message: NewMessage) -> NewMessage:
    """Remove private text. A malformed message is sent unchanged, for the server to reject."""
    text = message.get("content") if isinstance(message, dict) else None
    if not text or not isinstance(text, str):
        return message
    return {**message, "content": without_private(text)}


class Conversations:
    @operation
    def add_messages(
        self,
        conversation: str,
        messages: Iterable[NewMessage],
        *,
        scope: str | None = None,
        subject: str | None = None,
        shared: bool | None = None,
        extract: bool | None = None,
        own_words: bool | None = None,
        idempotency_key: str | None = None,
    ) -> Call[Added]:
        """Append to the conversation with this key. Known message ids are skipped.

        Set `own_words` if the `user` is the token's own person, not a customer or a guest.
        """
        body = given(
            scope=scope,
            subject=subject,
            messages=list(map(_without_private_text, messages)),
            shared=shared,
            extract=extract,
            own_words=own_words,
        )
        path = route("conversations", conversation, "messages")
        return Call("POST", path, body, idempotency_key=idempotency_key)

    @listing
    def messages(self, conversation: str, *, subject: str | None = None) -> Call[Record]:
        return Call(
            "GET", route("conversations", conversation, "messages"), query={"subject": subject}
        )

    @operation
    def flush(self, conversation: str, *, subject: str | None = None) -> Call[list[Memory]]:
        """Run extraction now, and return all the memories extracted from the conversation."""
        path = route("conversations", conversation, "flush")
        return Call("POST", path, pick="memories", repeatable=True, query={"subject": subject})

    @listing
    def conversations(
        self,
        *,
        scope: str | None = None,
        subject: str | None = None,
        own: bool = False,
        waiting: bool = False,
    ) -> Call[Record]:
        """`own` lists those that you may append to; `waiting`, those of them with unread turns."""
        query = {"scope": scope, "subject": subject, "own": own or None, "waiting": waiting or None}
        return Call("GET", "/conversations", query=query)

    @operation
    def lease_reading(
        self, conversation: str, *, start: int | None = None
    ) -> Call[NewReading | None]:
        """Lease the next unread messages for ten minutes. With `start`, reread from there."""
        path = route("conversations", conversation, "readings")
        return Call("POST", path, given(start=start), repeatable=True)

    @operation
    def file_reading(
        self,
        id: str,
        answer: Mapping[str, Any],
        *,
        reader: str | None = None,
        dry_run: bool = False,
    ) -> Call[Filed]:
        """Submit a model's answer. A dry run shows what it would change, and keeps the lease."""
        body = given(answer=answer, reader=reader, dry_run=dry_run or None)
        return Call("POST", route("readings", id), body, repeatable=dry_run)

    @operation
    def release_reading(self, id: str) -> Call[None]:
        """Release a lease, so that another reader need not wait for it to expire."""
        return Call("DELETE", route("readings", id))

    @operation
    def conversation(self, conversation: str, *, subject: str | None = None) -> Call[Record]:
        return Call("GET", route("conversations", conversation), query={"subject": subject})

    @operation
    def erase_conversation(
        self, conversation: str, *, subject: str | None = None
    ) -> Call[Record | None]:
        return Call("DELETE", route("conversations", conversation), query={"subject": subject})
