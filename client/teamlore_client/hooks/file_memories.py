"""Hands over the memories that are tied to a file, when the agent first reads or edits it."""

import time
from contextlib import suppress
from urllib.parse import urlencode

from teamlore_client.errors import TeamloreError
from teamlore_client.globs import may_match
from teamlore_client.hooks.blocks import block
from teamlore_client.hooks.hook import Hook
from teamlore_client.hooks.serve import context_after_compaction, served_key
from teamlore_client.private_files import read_json, write_json
from teamlore_client.transcripts import digest

# The list of paths is kept this long, so that most tool calls need no request.
_FRESH_SECONDS = 120
# An agent reads files in parallel, so a hook that started this recently may still be asking.
_PARALLEL_SECONDS = 1.5
_MAX_FILES = 100


def hand_over(hook: Hook) -> None:
    # First, since it forgets what was served before a compaction.
    context_after_compaction(hook)
    call = hook.event.call
    touched = (call.files_read + call.files_edited)[:_MAX_FILES] if call else []
    if not touched or not (tied := _tied(hook)):
        return
    files = hook.in_repository(touched)
    likely = [
        memory
        for memory in tied
        if any(may_match(glob, file) for glob in memory["paths"] for file in files)
    ]
    served = hook.session_set("served")
    known = [memory["id"] for memory in likely if served_key(memory) in served]
    # It is kept with what was served, so that compaction clears it too.
    question = digest(files, likely)
    if len(known) == len(likely) or question in served:
        return
    request = {"scope": hook.scope, "files": files, "known": known, **hook.loader}
    reply = hook.call("POST", "/context/files", request)
    with hook.output_lock:
        if new := [memory for memory in reply["memories"] if served.add(served_key(memory))]:
            hook.tell_model(block("From the team's shared memory, about the files in hand:", new))
        if not reply["left_out"]:
            served.add(question)


def _tied(hook: Hook) -> list[dict]:
    file = hook.state / "paths" / digest(hook.tool, hook.event.session)
    kept = read_json(file)
    age = time.time() - kept.get("at", 0)
    if not 0 <= age < _FRESH_SECONDS:
        # Written first, so that a server that is away delays one tool call and not each of them.
        kept = {"at": time.time(), "memories": kept.get("memories", []), "is_unanswered": True}
        write_json(file, kept)
    elif not kept.get("is_unanswered") or age > _PARALLEL_SECONDS:
        return kept["memories"]
    with suppress(TeamloreError):
        reply = hook.call("GET", "/paths?" + urlencode({"scope": hook.scope, **hook.loader}))
        kept = {"at": time.time(), "memories": reply["memories"]}
        write_json(file, kept)
    return kept["memories"]
