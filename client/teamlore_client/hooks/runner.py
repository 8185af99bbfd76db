"""Runs a hook's tasks until its deadline. It always exits with 0."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from teamlore_client.errors import Overloaded, TeamloreError, Unavailable
from teamlore_client.hooks import guard, journal, notices
from teamlore_client.hooks.adapters import adapter_for
from teamlore_client.hooks.events import Answer, Event, Kind
from teamlore_client.hooks.hook import Hook, hook_for
from teamlore_client.hooks.tasks import TASKS, Task
from teamlore_client.repository import Repository

# With the interpreter's start, this keeps a hook under two seconds.
DEFAULT_SECONDS = 1.7
# Where the tools that also run Claude Code's hooks keep their own.
HOOK_FILES = {"copilot": ".github/hooks/teamlore.json", "cursor": ".cursor/hooks.json"}
# In a subagent, no person speaks at these.
_CONVERSATION_KINDS = (Kind.PROMPT, Kind.STOP, Kind.COMPACTION, Kind.END)
_BUSY = (
    "Teamlore: the server is busy, so the agent may lack some of the team's context. Actions are "
    "still checked, and the conversation is kept here to be sent later."
)


class _Run:
    def __init__(self, tool: str, started: float) -> None:
        self._tool = tool
        self._adapter = adapter_for(tool)
        self._name = ""
        self._answer = Answer()
        self.deadline = started + _allowed_seconds()
        self.hook: Hook | None = None

    @property
    def seconds_left(self) -> float:
        """A task may have extended the deadline."""
        return self.hook.seconds_left if self.hook else self.deadline - time.monotonic()

    def work(self) -> None:
        try:
            payload = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "ignore"))
            self._name = str(payload.get("hook_event_name") or "")
            event = self._adapter.parse(payload)
            hook = hook_for(self._tool, event) if event and _needs_answer(event) else None
        except Exception as error:
            _log(error)
            self._give_up(error)
            return
        if hook:
            hook.deadline = self.deadline
            self.hook = hook
            notices.listen(hook)
            _run_task(journal.record, hook)
            for thread in [_start(_run_task, task, hook) for task in TASKS[hook.event.kind]]:
                thread.join()

    def _give_up(self, error: Exception) -> None:
        if self._adapter.EVENTS.get(self._name) is Kind.BEFORE_TOOL:
            self._answer = Answer(message=guard.unchecked_message(self._tool, error))

    def output(self, *, is_late: bool) -> str:
        if is_late and not self.hook:
            self._give_up(Unavailable("The hook did not start in time."))
        answer = _answer_of(self.hook, is_late=is_late) if self.hook else self._answer
        return self._adapter.render(self._name, answer)


def run(tool: str, started: float | None = None) -> None:
    try:
        running = _Run(tool, started or time.monotonic())
        worker = _start(running.work)
        while worker.is_alive() and running.seconds_left > 0:
            worker.join(running.seconds_left)
        if output := running.output(is_late=worker.is_alive()):
            print(output, flush=True)
    except Exception as error:
        _log(error)
    finally:
        # A normal exit could wait for a thread that is stuck in a DNS lookup or a read.
        os._exit(0)


def _needs_answer(event: Event) -> bool:
    if event.subagent and event.kind in _CONVERSATION_KINDS:
        return False
    return not (event.host and _host_has_own_hooks(event))


def _host_has_own_hooks(event: Event) -> bool:
    file = Repository(event.project).root / HOOK_FILES[event.host]
    is_set_up = file.is_file() and f" hook {event.host}".encode() in file.read_bytes()
    return is_set_up and hook_for(event.host, event) is not None


def _answer_of(hook: Hook, *, is_late: bool) -> Answer:
    hook.output_lock.acquire(timeout=0.1)
    # Other events may just be waiting for extraction, whose result comes with the next prompt.
    if is_late and hook.event.kind is Kind.SESSION_START:
        _report(hook, hook.timeout_error())
    elif is_late and guard.is_checked(hook.event) and not hook.has_verdict:
        guard.report_unchecked(hook, hook.timeout_error())
    return hook.answer()


def _start(function: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _run_task(task: Task, hook: Hook) -> None:
    try:
        task(hook)
    except TeamloreError as error:
        _log(error)
        _report(hook, error)
    except Exception as error:
        # A bug must not break the session, but neither may it look like a passed check.
        _log(error)
        if task is guard.check_tool_call:
            guard.report_unchecked(hook, error)


def _report(hook: Hook, error: TeamloreError) -> None:
    """Tell the person, once per session and kind of error, that actions are not checked."""
    with hook.output_lock, suppress(OSError):
        if hook.event.reaches_person and hook.session_set("trouble").add(type(error).__name__):
            advice = "" if isinstance(error, Unavailable) else f" Run `lore connect {hook.tool}`."
            hook.tell_person(
                _BUSY
                if isinstance(error, Overloaded)
                else f"Teamlore: {error.detail.rstrip('.')}. While this lasts, actions are not "
                f"checked and the conversation is kept here to be sent later.{advice}"
            )


def _log(error: Exception) -> None:
    """Tools show a hook's standard error in their debug logs."""
    print(f"lore hook: {type(error).__name__}: {error}", file=sys.stderr, flush=True)


def _allowed_seconds() -> float:
    with suppress(KeyError, ValueError):
        if 0 < (seconds := float(os.environ["TEAMLORE_HOOK_TIMEOUT"])) <= 600:
            return seconds
    return DEFAULT_SECONDS
