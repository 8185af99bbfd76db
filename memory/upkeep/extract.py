"""The `extract` job: runs the quick reader on a scope's unread messages now."""

from collections.abc import Iterator

from memory import access
from memory.capture.quick.task import read_scope
from memory.upkeep.run import Run


def work(run: Run) -> Iterator[None]:
    system = run.actor(system=True)
    unread = access.messages(system).filter(unread=True).values("conversation")
    run.mention("conversations", access.conversations(system).filter(id__in=unread).only("id"))
    if not run.dry_run:
        read_scope(run.scope)
    yield
