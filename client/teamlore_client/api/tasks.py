from collections.abc import Mapping

from teamlore_client.calls import Call, given, listing, operation, route
from teamlore_client.types import Claim, Memory


class Tasks:
    @listing
    def tasks(
        self,
        *,
        claimed: bool | None = None,
        scope: str | None = None,
        topic: str | None = None,
        tag: str | None = None,
        labels: Mapping[str, str] | None = None,
        subject: str | None = None,
    ) -> Call[Memory]:
        """The open tasks, oldest first. With `claimed=False`, only those that nobody holds."""
        query = given(
            claimed=claimed, scope=scope, topic=topic, tag=tag, labels=labels, subject=subject
        )
        return Call("GET", "/tasks", query=query)

    @operation
    def claim(
        self,
        id: str,
        *,
        seconds: int | None = None,
        subject: str | None = None,
        idempotency_key: str | None = None,
    ) -> Call[Claim]:
        """Take a lease on a task. Raises Conflict, which names the holder, if it is held."""
        path, body = route("memories", id, "claim"), given(seconds=seconds)
        return Call("POST", path, body, given(subject=subject), idempotency_key=idempotency_key)

    @operation
    def renew(
        self,
        id: str,
        *,
        claim: str | None = None,
        seconds: int | None = None,
        note: str | None = None,
        subject: str | None = None,
    ) -> Call[Claim]:
        """Hold the task for `seconds` from now. Raises Conflict if the claim was lost."""
        body = given(claim=claim, seconds=seconds, note=note)
        return Call("POST", route("memories", id, "renew"), body, given(subject=subject))

    @operation
    def release(
        self,
        id: str,
        *,
        claim: str | None = None,
        note: str | None = None,
        subject: str | None = None,
    ) -> Call[Memory]:
        """Give a task back, with a note for the next claimant. A person may release any claim."""
        body = given(claim=claim, note=note)
        return Call("POST", route("memories", id, "release"), body, given(subject=subject))
