"""What each kind of event sets off. A feature is a module of tasks, listed here."""

from collections.abc import Callable

from teamlore_client.hooks import capture, guard, notices, scribe, serve
from teamlore_client.hooks.events import Kind
from teamlore_client.hooks.hook import Hook

Task = Callable[[Hook], None]

# An event's tasks run in parallel, so that sending a backlog never delays the model's context.
TASKS: dict[Kind, tuple[Task, ...]] = {
    Kind.SESSION_START: (serve.opening_context, capture.catch_up, scribe.show_notices),
    Kind.SUBAGENT_START: (serve.opening_context,),
    Kind.PROMPT: (
        serve.recall_for_prompt,
        notices.ask,
        capture.send_and_announce,
        scribe.end_pause,
        scribe.show_notices,
    ),
    Kind.BEFORE_TOOL: (guard.check_tool_call, notices.ask),
    Kind.AFTER_TOOL: (serve.context_after_compaction, notices.ask),
    Kind.TOOL_FAILED: (notices.ask,),
    Kind.STOP: (capture.capture_turn, scribe.read_after_pause, scribe.show_notices),
    Kind.COMPACTION: (capture.capture_turn, scribe.read_now, serve.note_compaction),
    Kind.END: (capture.capture_final_turn, scribe.read_now),
}
