"""The `extract` job: runs the quick reader on a scope's unread messages now."""

from collections.abc import Iterator

from lorecore.errors import Unavailable
from memory import access
from memory.capture.quick.flushing import read_through
from memory.upkeep.run import Run


def work(run: Run) -> Iterator[None]:
    system = run.actor(system=True)
    unread = access.messages(system).filter(unread=True).values("conversation")
    conversations = list(access.conversations(system).filter(id__in=unread))
    run.mention("conversations", conversations)
    failure = None
    for conversation in [] if run.dry_run else conversations:
        try:
            for step in read_through(conversation):
                step.work()
                _move_cursor(run)
                yield
        except Unavailable as error:
            failure = error
        else:
            _move_cursor(run)
            yield
    if failure:
        raise failure
    yield


def _move_cursor(run: Run) -> None:
    """What is still unread says where the job has got to. A moving cursor lets it be paused."""
    run.cursor["steps"] = run.cursor.get("steps", 0) + 1
