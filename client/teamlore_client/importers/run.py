"""A whole import: find the files, read each, count what it holds and send it."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from rich.progress import Progress

from teamlore_client.importers.commits import commit_logs
from teamlore_client.importers.formats import Export, Item, read
from teamlore_client.importers.json_values import Values
from teamlore_client.importers.markdown_files import Reader
from teamlore_client.importers.records import (
    Counts,
    Document,
    FileReport,
    MemoryFile,
    Message,
    Unreadable,
)
from teamlore_client.importers.sources import sources
from teamlore_client.importers.upload import Uploader, batches


def import_paths(
    paths: Sequence[Path],
    *,
    scope: str,
    uploader: Uploader | None,
    progress: Progress,
    encoding: str | None = None,
    commits: bool = False,
    reader: Reader | None = None,
) -> Iterator[FileReport]:
    """A report for each file, as it is finished. Without an uploader nothing is sent."""
    # A superseded decision record is linked to its successor, so that one must be stored first.
    superseded: dict[Path, tuple[MemoryFile, FileReport]] = {}
    with closing(Counts()) as counts:
        for source in (source for path in paths for source in sources(path)):
            report = FileReport(source.name, left_out=source.left_out)
            if source.left_out:
                yield report
                continue
            options: dict[str, Any] = {"scope": scope, "counts": counts, "encoding": encoding}
            waits = False
            with _reporting_errors(report), source.open(progress) as file:
                items = read(
                    source, file, report, reader=reader if source.named else None, **options
                )
                for batch in batches(_counted(items, report, counts)):
                    if waits := isinstance(batch[0], MemoryFile) and bool(batch[0].successor):
                        superseded[batch[0].path] = batch[0], report
                    elif uploader:
                        uploader.send(batch, report)
                    elif isinstance(batch[0], Export):
                        deque(batch[0].values, maxlen=0)
            if not (report.format or report.problems):
                report.left_out = "not a format that can be imported"
            if not waits:
                yield report
    while superseded:
        ready = [path for path, (each, _) in superseded.items() if each.successor not in superseded]
        for record, report in map(superseded.pop, ready or list(superseded)):
            with _reporting_errors(report):
                if uploader:
                    uploader.send([record], report)
            yield report
    if uploader:
        yield from uploader.finish(paths)
    for path in paths if commits else ():
        yield from _import_commits(path, uploader)


@contextmanager
def _reporting_errors(report: FileReport) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        report.damage(None, str(error))
    except UnicodeError as error:
        report.damage(None, f"{error}, or name its encoding, as in --encoding cp1252")
    except OSError as error:
        report.damage(None, f"cannot be read: {error.strerror or error}")


def _import_commits(path: Path, uploader: Uploader | None) -> Iterator[FileReport]:
    """Only if the path is the root of a repository."""
    for log in commit_logs(path) if (path / ".git").exists() else ():
        report = FileReport(f"{path}: {log.name}", format="commit messages", documents=1)
        with _reporting_errors(report):
            if uploader:
                uploader.send([log], report)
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
        elif isinstance(item, Document):
            report.documents += 1
        else:
            report.memories += len(item.memories)
        yield item


def _counted_rows(values: Values, report: FileReport) -> Values:
    for line, row in values:
        fields = row if isinstance(row, dict) else {}
        report.memories += fields.get("type") == "memory"
        report.documents += fields.get("type") == "document"
        report.conversations += fields.get("type") == "conversation"
        report.messages += fields.get("type") == "message"
        report.human_messages += fields.get("role") == "user"
        yield line, row
