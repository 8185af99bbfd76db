"""Runs a hook against the clock. Whatever happens, it exits with 0, and in time."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from teamlore_client.errors import TeamloreError, Unavailable
from teamlore_client.hooks import capture, guard, scribe, serve
from teamlore_client.hooks.hook import Hook, hook_for

# With the interpreter's start, this keeps a hook under two seconds.
DEFAULT_SECONDS = 1.7
Task = Callable[[Hook], None]
# An event's tasks run side by side, so that a backlog never delays what the model waits for.
TASKS: dict[str, tuple[Task, ...]] = {
    "SessionStart": (serve.opening_context, capture.catch_up, scribe.pass_on_notices),
    "UserPromptSubmit": (
        serve.recall_for_prompt,
        capture.send_and_announce,
        scribe.end_pause,
        scribe.pass_on_notices,
    ),
    "PreToolUse": (guard.check_tool_call,),
    "Stop": (capture.capture_turn, scribe.read_after_pause, scribe.pass_on_notices),
    "PreCompact": (capture.capture_turn, scribe.read_now),
    "SessionEnd": (capture.capture_last_words, scribe.read_now),
}


class _Run:
    def __init__(self, started: float) -> None:
        self.deadline = started + _allowed_seconds()
        self.hook: Hook | None = None

    @property
    def seconds_left(self) -> float:
        """A task may have put the deadline off."""
        return self.hook.seconds_left if self.hook else self.deadline - time.monotonic()

    def work(self) -> None:
        tasks = None
        try:
            event = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "ignore"))
            tasks = TASKS.get(event["hook_event_name"])
            hook = hook_for(event) if tasks else None
        except Exception as error:
            _log(error)
            if tasks == TASKS["PreToolUse"]:
                print(json.dumps({"systemMessage": guard.unchecked(error)}), flush=True)
            return
        if hook and tasks:
            hook.deadline = self.deadline
            self.hook = hook
            for thread in [_start(_attempt, task, hook) for task in tasks]:
                thread.join()


def run(started: float | None = None) -> None:
    running = _Run(started or time.monotonic())
    worker = _start(running.work)
    while worker.is_alive() and running.seconds_left > 0:
        worker.join(running.seconds_left)
    with suppress(Exception):
        if hook := running.hook:
            hook.telling.acquire(timeout=0.1)
            # A slow extraction is no outage: its result is shown with the next prompt.
            late = Unavailable(f"{hook.url} did not answer in time.")
            if worker.is_alive() and hook.name == "SessionStart":
                _report(hook, late)
            elif worker.is_alive() and hook.name == "PreToolUse" and not hook.output():
                hook.tell_person(guard.unchecked(late))
            if output := hook.output():
                print(json.dumps(output), flush=True)
    # A thread may be stuck in a name lookup or a read, and a normal exit would wait for some.
    os._exit(0)


def _start(function: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _attempt(task: Task, hook: Hook) -> None:
    try:
        task(hook)
    except TeamloreError as error:
        _log(error)
        with suppress(OSError):
            _report(hook, error)
    except Exception as error:
        _log(error)


def _report(hook: Hook, error: TeamloreError) -> None:
    """Silence would pass for "no rule is against this", so the person hears of it, once."""
    with hook.telling:
        if hook.is_heard and hook.marks("trouble").add(type(error).__name__):
            advice = "" if isinstance(error, Unavailable) else " Run `lore connect claude-code`."
            hook.tell_person(
                f"Teamlore: {error.detail.rstrip('.')}. While this lasts, actions are not checked "
                f"and the conversation is kept here to be sent later.{advice}"
            )


def _log(error: Exception) -> None:
    """Claude Code shows a hook's standard error in its debug log."""
    print(f"lore hook: {type(error).__name__}: {error}", file=sys.stderr, flush=True)


def _allowed_seconds() -> float:
    with suppress(KeyError, ValueError):
        if 0 < (seconds := float(os.environ["TEAMLORE_HOOK_TIMEOUT"])) <= 600:
            return seconds
    return DEFAULT_SECONDS
