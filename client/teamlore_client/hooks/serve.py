"""Giving the model what the team knows: at the start, after compaction, and for each prompt."""

from teamlore_client.hooks import capture
from teamlore_client.hooks.blocks import block
from teamlore_client.hooks.hook import LONGEST_OUTPUT, Hook
from teamlore_client.transcripts import typed_in_claude_code

_BUDGET = 2000
_LONGEST_QUERY = 2000


def opening_context(hook: Hook) -> None:
    request = {"scope": hook.scope, "budget": _BUDGET}
    if hook.event.get("source") in ("compact", "clear"):
        # The model has lost what it was told. What the person was asked stays asked.
        hook.marks("served").clear()
    if hook.event.get("source") == "compact" and (key := capture.sent_conversation(hook)):
        request |= {"conversation": key, "tier": 1}
    reply = hook.call("POST", "/context", request)
    if len(reply["text"]) > LONGEST_OUTPUT:
        budget = int(0.9 * reply["tokens"] * LONGEST_OUTPUT / len(reply["text"]))
        reply = hook.call("POST", "/context", request | {"budget": budget})
    with hook.telling:
        for item in reply["admitted"]:
            if item["source"] == "memory" and not item["truncated"]:
                hook.marks("served").add(_name(item))
        if reply["admitted"]:
            hook.tell_model(reply["text"])


def recall_for_prompt(hook: Hook) -> None:
    query = typed_in_claude_code(str(hook.event.get("prompt") or "").strip())
    if not query:
        return
    if len(query) > _LONGEST_QUERY:
        # Around a long paste, the request is at the start or at the end.
        query = f"{query[: _LONGEST_QUERY // 2]}\n{query[-_LONGEST_QUERY // 2 :]}"
    request = {"query": query, "hints": True}
    if key := capture.sent_conversation(hook):
        request["conversation"] = key
    reply = hook.call("POST", "/recall", request | hook.reading_scopes())
    served = hook.marks("served")
    with hook.telling:
        new = [hit for hit in reply["results"] if served.add(_name(hit))]
        if new:
            hook.tell_model(block("From the team's shared memory, related to this prompt:", new))


def _name(item: dict) -> str:
    """A revised memory is news again, and so is another passage of a document."""
    return f"{item['id']} {item.get('version') or item.get('position')}"
