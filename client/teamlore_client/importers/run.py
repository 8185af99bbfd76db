"""A whole import: find the files, read each, count what it holds and send it."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from rich.progress import Progress

from teamlore_client.importers.formats import Export, Item, read
from teamlore_client.importers.json_values import Values
from teamlore_client.importers.records import Counts, FileReport, Message, Unreadable
from teamlore_client.importers.sources import sources
from teamlore_client.importers.upload import Uploader, batches


def import_paths(
    paths: Iterable[Path],
    *,
    scope: str,
    uploader: Uploader | None,
    progress: Progress,
    encoding: str | None = None,
) -> Iterator[FileReport]:
    """A report for each file, as it is finished. Without an uploader nothing is sent."""
    with closing(Counts()) as counts:
        for source in (source for path in paths for source in sources(path)):
            report = FileReport(source.name)
            try:
                with source.open(progress) as file:
                    items = read(
                        source, file, report, scope=scope, counts=counts, encoding=encoding
                    )
                    for batch in batches(_counted(items, report, counts)):
                        if uploader:
                            uploader.send(batch, report)
                        elif isinstance(batch[0], Export):
                            deque(batch[0].values, maxlen=0)
            except Unreadable as error:
                report.damage(None, str(error))
            except UnicodeError as error:
                report.damage(None, f"{error}, or name its encoding, as in --encoding cp1252")
            except OSError as error:
                report.damage(None, f"cannot be read: {error.strerror or error}")
            yield report


def _counted(items: Iterable[Item], report: FileReport, counts: Counts) -> Iterator[Item]:
    conversation = None
    for item in items:
        if isinstance(item, Message):
            report.messages += 1
            report.human_messages += item.role == "user"
            if item.conversation != conversation:
                conversation = item.conversation
                report.conversations += counts.add("conversation", report.file, conversation) == 1
        elif isinstance(item, Export):
            item = Export(_counted_rows(item.values, report))
        else:
            report.memories += 1
        yield item


def _counted_rows(values: Values, report: FileReport) -> Values:
    for line, row in values:
        fields = row if isinstance(row, dict) else {}
        report.memories += fields.get("type") == "memory"
        report.conversations += fields.get("type") == "conversation"
        report.messages += fields.get("type") == "message"
        report.human_messages += fields.get("role") == "user"
        yield line, row
