"""The `reindex` job: makes a scope's search index again from its records."""

from collections.abc import Iterator

from memory import access, wakeups
from memory.recall import index
from memory.upkeep.run import Run


def work(run: Run) -> Iterator[None]:
    if not run.dry_run:
        index.rebuild(run.scope)
        wakeups.after_commit("embed")
    # Private and restricted records are indexed too, and are left out of the counts.
    reader = run.actor()
    run.count("memories", access.memories(reader).filter(scope=run.scope).count())
    run.count("messages", access.messages(reader).count())
    run.count("documents", access.documents(reader).count())
    yield
