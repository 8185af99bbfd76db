from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Unpack

from teamlore_client.calls import Call, given, listing, operation, route
from teamlore_client.errors import BadRequest
from teamlore_client.types import (
    Memory,
    MemoryChanges,
    MemoryFilters,
    NewFields,
    NewMemory,
    Record,
    Refused,
    Written,
)


def _bulk(filters: Mapping[str, Any], dry_run: bool) -> Record:
    for name, value in filters.items():
        if value is None:
            raise BadRequest(f"{name} is None. Ignoring it would match more than you meant.")
    return {**filters, "dry_run": dry_run}


def _post(id: str, verb: str, body: Record, subject: str | None) -> Call[Memory]:
    return Call("POST", route("memories", id, verb), body, given(subject=subject))


class Memories:
    @operation
    def remember(
        self,
        text: str,
        *,
        scope: str | None = None,
        idempotency_key: str | None = None,
        **fields: Unpack[NewFields],
    ) -> Call[Written]:
        """Store a memory. Its `outcome` is `created`, `duplicate` or `proposed`."""
        body = given(text=text, scope=scope, **fields)
        return Call("POST", "/memories", body, idempotency_key=idempotency_key)

    @operation
    def remember_many(
        self,
        memories: Iterable[NewMemory],
        *,
        unless_erased: bool = False,
        idempotency_key: str | None = None,
    ) -> Call[list[Written | Refused]]:
        """Store up to 1,000 memories. Each gets a result, in order: a memory or `{error}`.

        With `unless_erased`, a text that was once erased from the scope is refused as `erased`.
        """
        query = {"unless_erased": unless_erased or None}
        return Call(
            "POST", "/memories", list(memories), query, "results", idempotency_key=idempotency_key
        )

    @operation
    def sync_file(self, path: str, memories: Sequence[Record], **source: Any) -> Call[Record]:
        """Make the memories that came from a file those that it states now, and count the changes.

        `source` has `scope`, `repository`, `url`, `committed_at`, `loaded_by` and `earlier`.
        """
        body = given(path=path, memories=memories, **source)
        return Call("POST", "/imported-files", body, repeatable=True)

    @operation
    def imported_files(self, *, scope: str | None = None, repository: str = "") -> Call[list[str]]:
        """The paths of a repository's files that memories follow."""
        query = {"scope": scope, "repository": repository or None}
        return Call("GET", "/imported-files", query=query, pick="paths")

    @listing
    def memories(self, **filters: Unpack[MemoryFilters]) -> Call[Memory]:
        """Every memory that matches. Only active ones, unless `status` says otherwise."""
        return Call("GET", "/memories", query=filters)

    @operation
    def memory(self, id: str, *, subject: str | None = None) -> Call[Memory]:
        return Call("GET", route("memories", id), query=given(subject=subject))

    @operation
    def revise(self, id: str, *, version: int, **changes: Unpack[MemoryChanges]) -> Call[Memory]:
        """Change the named fields; None clears one. Raises Conflict if `version` is stale."""
        return Call("PATCH", route("memories", id), {"version": version, **changes})

    @operation
    def forget(
        self, id: str, *, version: int | None = None, subject: str | None = None
    ) -> Call[Memory]:
        """Archive a memory. `restore` brings it back."""
        return Call("DELETE", route("memories", id), query=given(version=version, subject=subject))

    @operation
    def restore(
        self, id: str, *, version: int | None = None, subject: str | None = None
    ) -> Call[Memory]:
        return _post(id, "restore", given(version=version), subject)

    @operation
    def approve(
        self, id: str, *, version: int | None = None, subject: str | None = None
    ) -> Call[Memory]:
        """Publish a proposal. Raises Conflict if it is no longer at the `version` that you read."""
        return _post(id, "approve", given(version=version), subject)

    @operation
    def confirm(
        self, id: str, *, version: int | None = None, subject: str | None = None
    ) -> Call[Memory]:
        """Confirm that a memory is right. Raises Conflict if `version` is stale."""
        return _post(id, "confirm", given(version=version), subject)

    @operation
    def review(
        self, id: str, *, version: int | None = None, subject: str | None = None
    ) -> Call[Memory]:
        """Say that a plan or a task still stands, which clears its `changed_causes`."""
        return _post(id, "review", given(version=version), subject)

    @operation
    def decline(
        self, id: str, *, version: int | None = None, subject: str | None = None
    ) -> Call[Memory]:
        return _post(id, "decline", given(version=version), subject)

    @operation
    def erase(self, id: str, *, version: int | None = None) -> Call[Memory]:
        """Remove a memory's content everywhere. This cannot be undone."""
        return Call("POST", route("memories", id, "erase"), given(version=version))

    @operation
    def resolve(
        self,
        id: str,
        *,
        claim: str | None = None,
        result: str | None = None,
        version: int | None = None,
        subject: str | None = None,
    ) -> Call[Memory]:
        """End a task or a question, or lift a rule. A task's holder passes its claim's id."""
        return _post(id, "resolve", given(claim=claim, result=result, version=version), subject)

    @operation
    def settle(
        self,
        id: str,
        *,
        keep: Sequence[str],
        versions: Mapping[str, int] | None = None,
        subject: str | None = None,
    ) -> Call[Memory]:
        """End a conflict, keeping the memories with these ids.

        Raises Conflict unless `versions` has, by id, the version of every memory that is in it.
        """
        return _post(id, "settle", given(keep=keep, versions=versions), subject)

    @operation
    def feedback(self, id: str, signal: str, *, subject: str | None = None) -> Call[Memory]:
        """Send `useful`, `wrong` or `stale`; for a skill, `succeeded` or `failed`."""
        return _post(id, "feedback", {"signal": signal}, subject)

    @operation
    def forget_matching(
        self, *, dry_run: bool = False, **filters: Unpack[MemoryFilters]
    ) -> Call[Record]:
        """Archive every memory that matches, and count them."""
        return Call("POST", "/memories/archive", _bulk(filters, dry_run))

    @operation
    def erase_matching(self, *, dry_run: bool = False, **filters: Any) -> Call[Record]:
        """Erase everything that matches, and count it. This cannot be undone.

        It also takes `value` or `person`, `include_hidden`, and a dry run's `fingerprint`.
        """
        return Call("POST", "/erasures", _bulk(filters, dry_run))

    @listing
    def history(self, id: str, *, subject: str | None = None) -> Call[Record]:
        """Every version of a memory, with who wrote it and when."""
        return Call("GET", route("memories", id, "history"), query=given(subject=subject))

    @operation
    def access(self, id: str) -> Call[Record]:
        """Who can see a memory, and through which grants and links."""
        return Call("GET", route("memories", id, "access"))

    @listing
    def entities(self, *, scope: str | None = None, subject: str | None = None) -> Call[Record]:
        return Call("GET", "/entities", query={"scope": scope, "subject": subject})

    @operation
    def entity(
        self, name: str, *, scope: str | None = None, subject: str | None = None
    ) -> Call[Record]:
        """An entity's memories and relations."""
        return Call("GET", route("entities", name), query={"scope": scope, "subject": subject})
