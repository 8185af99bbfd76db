"""Looks up a failed command's error, and hands over the lesson that fits it, if one does."""

from teamlore_client.hooks import failures
from teamlore_client.hooks.blocks import block
from teamlore_client.hooks.hook import Hook
from teamlore_client.hooks.serve import context_after_compaction, served_key


def look_up(hook: Hook) -> None:
    context_after_compaction(hook)
    call = hook.event.call
    if not call or not failures.is_error(call.command, call.exit_status, call.output):
        return
    if not (error := failures.error_in(call.output)):
        return
    request = {
        "scope": hook.scope,
        "command": failures.short_command(call.command),
        "output": error,
    }
    lesson = hook.call("POST", "/context/lesson", request)["lesson"]
    with hook.output_lock:
        # A lesson that was one line of the opening context is still worth pointing to now.
        if lesson and hook.session_set("served").add(f"for a failure: {served_key(lesson)}"):
            hook.session_set("served").add(served_key(lesson))
            hook.tell_model(block("The team has met an error like this one before:", [lesson]))
