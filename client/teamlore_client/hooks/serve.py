"""Gives the model context at session start and after compaction, and hints for each prompt."""

from teamlore_client.hooks import capture
from teamlore_client.hooks.blocks import block
from teamlore_client.hooks.hook import MAX_OUTPUT_LENGTH, Hook

_BUDGET = 2000
_MAX_QUERY_LENGTH = 2000


def opening_context(hook: Hook, source: str = "") -> None:
    # With no files named, rules for some files are left until the agent touches one.
    request = {"scope": hook.scope, "budget": _BUDGET, "files": [], **hook.loader}
    hook.session_set("lost").discard("context")
    source = source or hook.event.source
    if source in ("compact", "clear"):
        # The model's context was reset, so memories may be served again.
        hook.session_set("served").clear()
    if source == "compact" and (key := capture.sent_conversation(hook)):
        request |= {"conversation": key, "tier": 1}
    reply = hook.call("POST", "/context", request)
    if len(reply["text"]) > MAX_OUTPUT_LENGTH:
        budget = int(0.9 * reply["tokens"] * MAX_OUTPUT_LENGTH / len(reply["text"]))
        reply = hook.call("POST", "/context", request | {"budget": budget})
    with hook.output_lock:
        for item in reply["admitted"]:
            if item["source"] == "memory" and not item["truncated"]:
                hook.session_set("served").add(served_key(item))
        if reply["admitted"]:
            hook.tell_model(reply["text"])


def note_compaction(hook: Hook) -> None:
    hook.session_set("lost").add("context")


def context_after_compaction(hook: Hook) -> None:
    """Most tools start no new session after compaction, so the next event brings the context."""
    if hook.session_set("lost").discard("context"):
        opening_context(hook, "compact")


def recall_for_prompt(hook: Hook) -> None:
    context_after_compaction(hook)
    if not (query := hook.event.prompt):
        return
    if len(query) > _MAX_QUERY_LENGTH:
        # With a long paste, the request is usually at the start or at the end.
        query = f"{query[: _MAX_QUERY_LENGTH // 2]}\n{query[-_MAX_QUERY_LENGTH // 2 :]}"
    request = {"query": query, "hints": True, **hook.loader}
    if key := capture.sent_conversation(hook):
        request["conversation"] = key
    reply = hook.call("POST", "/recall", request | hook.search_scopes())
    served = hook.session_set("served")
    with hook.output_lock:
        new = [hit for hit in reply["results"] if served.add(served_key(hit))]
        if new:
            hook.tell_model(block("From the team's shared memory, related to this prompt:", new))


def served_key(item: dict) -> str:
    """A new version of a memory, or another passage of a document, counts as not yet served."""
    return f"{item['id']} {item.get('version') or item.get('position')}"
