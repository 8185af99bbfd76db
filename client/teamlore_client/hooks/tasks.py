"""What each kind of event sets off. A feature is a module of tasks, listed here."""

from collections.abc import Callable

from teamlore_client.hooks import (
    attempts,
    capture,
    file_memories,
    guard,
    lessons,
    notices,
    scribe,
    serve,
    stale,
)
from teamlore_client.hooks.events import Kind
from teamlore_client.hooks.hook import Hook

Task = Callable[[Hook], None]

# An event's tasks run in parallel, so that sending a backlog never delays the model's context.
TASKS: dict[Kind, tuple[Task, ...]] = {
    Kind.SESSION_START: (
        serve.opening_context,
        capture.catch_up,
        scribe.show_notices,
        stale.scan_if_moved,
    ),
    Kind.SUBAGENT_START: (serve.opening_context,),
    Kind.PROMPT: (
        serve.recall_for_prompt,
        notices.ask,
        capture.send_and_announce,
        scribe.end_pause,
        scribe.show_notices,
    ),
    Kind.BEFORE_TOOL: (guard.check_tool_call, notices.ask),
    Kind.AFTER_TOOL: (file_memories.hand_over, attempts.note_success, notices.ask),
    Kind.TOOL_FAILED: (lessons.look_up, attempts.note_failure, notices.ask),
    Kind.STOP: (capture.capture_turn, scribe.read_after_pause, scribe.show_notices),
    Kind.COMPACTION: (capture.capture_turn, scribe.read_now, serve.note_compaction),
    Kind.END: (capture.capture_final_turn, scribe.read_now),
}
