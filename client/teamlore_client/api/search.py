from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

from teamlore_client.calls import Call, given, listing, operation, route
from teamlore_client.types import (
    Answer,
    Checked,
    Compacted,
    Context,
    Event,
    Notice,
    Recalled,
    Record,
    Time,
)


class RecallOptions(TypedDict, total=False):
    scopes: Sequence[str] | None
    subject: str | None
    sources: Sequence[str] | None
    kinds: Sequence[str] | None
    labels: Mapping[str, str] | None
    limit: int | None
    since: Time | None
    until: Time | None
    as_of: Time | None
    archived: bool | None
    effort: Literal["fast", "best"] | None
    fusion: Literal["score", "rank"] | None
    hints: bool | None
    tool: str | None
    repository: str | None
    notices: bool | None
    time_zone: str | None
    conversation: str | None


class ContextOptions(TypedDict, total=False):
    scope: str | None
    subject: str | None
    budget: int | None
    reserve: int | None
    tier: int | None
    topic: str | None
    tool: str | None
    repository: str | None
    conversation: str | None
    files: Sequence[str] | None
    window: Mapping[str, int] | None
    lanes: Sequence[Mapping[str, str]] | None
    notices: bool | None
    time_zone: str | None


class Search:
    @operation
    def recall(self, query: str, **options: Unpack[RecallOptions]) -> Call[Recalled]:
        """Search memories, messages and documents."""
        return Call("POST", "/recall", given(query=query, **options))

    @operation
    def ask(
        self,
        question: str,
        *,
        scopes: Sequence[str] | None = None,
        subject: str | None = None,
        time_zone: str | None = None,
        prose: bool | None = None,
    ) -> Call[Answer]:
        """A short answer with citations. `answered` is false if nothing is known."""
        options = given(scopes=scopes, subject=subject, time_zone=time_zone, prose=prose)
        return Call("POST", "/ask", {"question": question, **options}, repeatable=True)

    @operation
    def check(
        self,
        action: str | Mapping[str, Any],
        *,
        scopes: Sequence[str] | None = None,
        subject: str | None = None,
        files: Sequence[str] | None = None,
        notices: bool | None = None,
    ) -> Call[Checked]:
        """Ask whether a plan, a command or a `{tool, input}` breaks a rejection or a constraint."""
        body = given(action=action, files=files, notices=notices, scopes=scopes, subject=subject)
        return Call("POST", "/check", body)

    @operation
    def context(self, task: str | None = None, **options: Unpack[ContextOptions]) -> Call[Context]:
        """What an agent should know before a task, as text within a token budget."""
        return Call("POST", "/context", given(task=task, **options))

    @operation
    def notices(
        self, *, scopes: Sequence[str] | None = None, subject: str | None = None
    ) -> Call[list[Notice]]:
        """What has changed since this session was served. Each notice is given once."""
        return Call("POST", "/notices", given(scopes=scopes, subject=subject), pick="notices")

    @operation
    def for_files(
        self, files: Sequence[str], *, scope: str | None = None, known: Sequence[str] | None = None
    ) -> Call[Record]:
        """The `memories` that are tied to these files, but for those whose ids are `known`."""
        return Call("POST", "/context/files", given(files=files, scope=scope, known=known))

    @operation
    def for_failure(
        self, output: str, *, command: str | None = None, scope: str | None = None
    ) -> Call[Record]:
        """The `lesson` for a failed command's output, or None."""
        return Call("POST", "/context/lesson", given(output=output, command=command, scope=scope))

    @operation
    def compact(self, messages: Sequence[Mapping[str, Any]], *, budget: int) -> Call[Compacted]:
        """Shorten OpenAI or Anthropic messages to a token budget."""
        return Call("POST", "/compact", {"messages": messages, "budget": budget}, repeatable=True)

    @operation
    def trace(self, id: str) -> Call[Record]:
        """What a recall, check or context call was served, and why."""
        return Call("GET", route("traces", id))

    @listing
    def traces(self, **filters: Any) -> Call[Record]:
        return Call("GET", "/traces", query=filters)

    @listing
    def cases(self, *, scope: str | None = None) -> Call[Record]:
        """The misses that were saved as evaluation cases."""
        return Call("GET", "/cases", query={"scope": scope})

    @listing
    def events(self, after: str | None = None, *, subject: str | None = None) -> Call[Event]:
        """The events so far, oldest first. `watch` also waits for new ones."""
        return Call("GET", "/events", query={"after": after, "subject": subject})

    @operation
    def latest_cursor(self) -> Call[str]:
        """The cursor of the present moment."""
        return Call("GET", "/events", query={"after": "now"}, pick="cursor")
