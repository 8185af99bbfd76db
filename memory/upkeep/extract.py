"""The `extract` job: runs the quick reader on a scope's unread messages now."""

from collections.abc import Iterator

from lorecore.errors import Unavailable
from memory import access
from memory.capture.quick.task import read_through
from memory.upkeep.run import Run


def work(run: Run) -> Iterator[None]:
    system = run.actor(system=True)
    unread = access.messages(system).filter(unread=True).values("conversation")
    conversations = list(access.conversations(system).filter(id__in=unread))
    run.mention("conversations", conversations)
    failure = None
    for conversation in [] if run.dry_run else conversations:
        try:
            read_through(conversation)
        except Unavailable as error:
            failure = error
    if failure:
        raise failure
    yield
