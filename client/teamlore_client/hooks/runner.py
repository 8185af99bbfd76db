"""Runs a hook's tasks until its deadline. It always exits with 0."""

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
# An event's tasks run in parallel, so that sending a backlog never delays the model's context.
TASKS: dict[str, tuple[Task, ...]] = {
    "SessionStart": (serve.opening_context, capture.catch_up, scribe.show_notices),
    "UserPromptSubmit": (
        serve.recall_for_prompt,
        capture.send_and_announce,
        scribe.end_pause,
        scribe.show_notices,
    ),
    "PreToolUse": (guard.check_tool_call,),
    "Stop": (capture.capture_turn, scribe.read_after_pause, scribe.show_notices),
    "PreCompact": (capture.capture_turn, scribe.read_now),
    "SessionEnd": (capture.capture_final_turn, scribe.read_now),
}


class _Run:
    def __init__(self, started: float) -> None:
        self.deadline = started + _allowed_seconds()
        self.hook: Hook | None = None

    @property
    def seconds_left(self) -> float:
        """A task may have extended the deadline."""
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
                print(json.dumps({"systemMessage": guard.unchecked_message(error)}), flush=True)
            return
        if hook and tasks:
            hook.deadline = self.deadline
            self.hook = hook
            for thread in [_start(_run_task, task, hook) for task in tasks]:
                thread.join()


def run(started: float | None = None) -> None:
    running = _Run(started or time.monotonic())
    worker = _start(running.work)
    while worker.is_alive() and running.seconds_left > 0:
        worker.join(running.seconds_left)
    try:
        if running.hook:
            _print_output(running.hook, is_late=worker.is_alive())
    except Exception as error:
        _log(error)
    finally:
        # A normal exit could wait for a thread that is stuck in a DNS lookup or a read.
        os._exit(0)


def _print_output(hook: Hook, *, is_late: bool) -> None:
    hook.output_lock.acquire(timeout=0.1)
    # Other events may just be waiting for extraction, whose result comes with the next prompt.
    if is_late and hook.name == "SessionStart":
        _report(hook, hook.timeout_error())
    elif is_late and hook.name == "PreToolUse" and not hook.output():
        hook.tell_person(guard.unchecked_message(hook.timeout_error()))
    if output := hook.output():
        print(json.dumps(output), flush=True)


def _start(function: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _run_task(task: Task, hook: Hook) -> None:
    try:
        task(hook)
    except TeamloreError as error:
        _log(error)
        with suppress(OSError):
            _report(hook, error)
    except Exception as error:
        # A bug must not break the session, but neither may it look like a passed check.
        _log(error)
        if hook.name == "PreToolUse":
            hook.tell_person(guard.unchecked_message(error))


def _report(hook: Hook, error: TeamloreError) -> None:
    """Tell the person, once per session and kind of error, that actions are not checked."""
    with hook.output_lock:
        if hook.shows_messages and hook.session_set("trouble").add(type(error).__name__):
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
