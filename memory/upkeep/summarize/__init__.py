"""The `summarize` job. A summary is always made from its sources, never from its earlier text."""

from collections.abc import Iterator

from memory.upkeep.run import Run
from memory.upkeep.summarize import details, episodes, profiles, recaps


def work(run: Run) -> Iterator[None]:
    for heading in ("conversations", "archived"):
        run.mention(heading, [])
    # Recaps come before summaries, which archive what a recap would quote.
    for stage in (episodes, recaps, profiles, details):
        yield from stage.work(run)
