import codecs
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from teamlore_client import Conflict, Teamlore, credentials, staleness
from teamlore_client.commands.options import JsonOption, ScopeOption, current_scope, fail_for_scope
from teamlore_client.commands.output import Exit, fail, print_json, progress_bar, say
from teamlore_client.connect.project import default_scope
from teamlore_client.connect.tools import Tool
from teamlore_client.errors import Forbidden
from teamlore_client.importers.markdown_files import Reader
from teamlore_client.importers.run import import_paths
from teamlore_client.importers.upload import Uploader
from teamlore_client.repository import Repository
from teamlore_client.text import count, one_line

_NAMES_SHOWN = 5
_TOTALS = (
    "conversations",
    "messages",
    "human_messages",
    "memories",
    "documents",
    "waiting",
    "added",
    "changed",
    "moved",
    "ended",
    "proposed",
    "skipped",
    "damaged",
)


def command(
    paths: Annotated[
        list[Path], typer.Argument(exists=True, help="Files, folders or zip archives.")
    ],
    scope: ScopeOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Count what is there. Needs no server.")
    ] = False,
    shared: Annotated[
        bool, typer.Option("--shared", help="Let the scope's members read the conversations.")
    ] = False,
    extract: Annotated[
        bool, typer.Option(help="Publish the memories found in conversations to the scope.")
    ] = True,
    read: Annotated[
        bool,
        typer.Option(
            "--read",
            help="Queue the documents, and a repository's recent commit messages, for a careful "
            "reader to find decisions in. Reading them takes calls to a model.",
        ),
    ] = False,
    reader: Annotated[
        Reader | None,
        typer.Option(
            "--as", help="How to read the Markdown files that you name. Default: by name."
        ),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(help="For files that are not UTF-8 or UTF-16, such as `gbk`.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Import a repository, documents, transcripts, chat exports or a Teamlore export.

    Running it again follows the files. It exits with 1 if anything was too damaged to import.
    """
    _check_encoding(encoding)
    files: list[dict] = []
    left_out: list[dict] = []
    with ExitStack() as stack:
        uploader = None
        if not dry_run:
            lore = stack.enter_context(Teamlore())
            scope = _writable_scope(lore, _project(lore, scope, paths))
            # More retries let a long import survive a restart of the server.
            lore.retries = 8
            agents = {tool: stack.enter_context(agent) for tool, agent in _connected(lore, scope)}
            uploader = Uploader(
                lore, scope=scope, shared=shared, extract=extract, agents=agents, read=read
            )
        progress = stack.enter_context(progress_bar())
        for report in import_paths(
            paths,
            scope=scope or "",
            uploader=uploader,
            progress=progress,
            encoding=encoding,
            commits=read,
            reader=reader,
        ):
            if report.left_out:
                left_out.append({"file": report.file, "why": report.left_out})
            else:
                files.append(asdict(report))
                _show_problems(files[-1])
                if report.format and not as_json and (found := _outcome(files[-1], dry_run)):
                    say(f"{report.file} ({report.format}): {found}")
                for row in () if as_json else report.left:
                    say(f"{report.file}: {row['why']}: {one_line(row['text'], 80)} {row['url']}")
        stale = list(_newly_stale(lore, paths, scope)) if uploader and scope else []
    if not as_json:
        _show_left_out(left_out)
        for row in stale:
            gone, text = one_line(", ".join(row["gone"]), 80), one_line(row["text"], 80)
            say(f"Stale, since {gone} is gone: {text} {row['url']}", "yellow")
    totals = {name: sum(file[name] for file in files) for name in _TOTALS}
    if as_json:
        lists = {"files": files, "left_out": left_out, "stale": stale}
        print_json({"scope": scope, "dry_run": dry_run, **totals, **lists})
    elif dry_run:
        say(f"Dry run, nothing sent. Found {_contents(totals)}.", "bold")
    else:
        added, skipped = f"{totals['added']:,}", f"{totals['skipped']:,}"
        say(f"Added {added} to {scope}; {skipped} already there{_changes(totals)}.", "bold")
    has_new_documents = any(file["documents"] and (dry_run or file["added"]) for file in files)
    if (has_new_documents or (read and totals["documents"])) and not as_json:
        say(_about_reading(totals, scope, read=read, dry_run=dry_run))
    if not files:
        fail("Found no instruction files, documents, transcripts or chat exports there.")
    if totals["damaged"]:
        fail(f"{count(totals['damaged'], 'part')} could not be imported; see above.")


def _newly_stale(lore: Teamlore, paths: list[Path], scope: str) -> Iterator[dict]:
    for root in (path for path in paths if (path / ".git").exists()):
        # A contributor may not report, and another clone may just have.
        with suppress(Forbidden, Conflict):
            if reply := staleness.scan(lore.request, root, scope):
                yield from reply["stale"]


def _check_encoding(encoding: str | None) -> None:
    try:
        "a".encode(codecs.lookup(encoding or "utf-8").name)
    except LookupError:
        fail(f"{encoding} is not a text encoding that Python knows.", Exit.USAGE)


def _project(lore: Teamlore, scope: str | None, paths: list[Path]) -> str | None:
    """A repository that nothing names a project for gets the one that `lore connect` would."""
    if scope or os.environ.get("TEAMLORE_SCOPE"):
        return scope
    repository, *others = (Repository(path if path.is_dir() else path.parent) for path in paths)
    is_one = all(other.root == repository.root for other in others)
    if not is_one or not repository.git_folder or repository.root == Path.home().resolve():
        return None
    if repository.settings().get("url") == lore.url:
        return repository.settings().get("scope")
    person = lore.me()
    if current_scope(lore, None) or person.get("default_scope"):
        return None
    scope = default_scope(repository)
    if not any(row["scope"] == scope for row in person["scopes"]):
        try:
            lore.create_project(scope.removeprefix("project:"))
        except Conflict:
            fail(f"{scope} exists, but you have no role in it. Ask one of its admins for one.")
        say(f"Created {scope}, with you as its admin.", stderr=True)
    return scope


def _writable_scope(lore: Teamlore, scope: str | None) -> str:
    """Fail before the first file, rather than once for each of its messages."""
    person = lore.me()
    # Not `working_scope`: files from elsewhere, such as a chat history, may be private.
    scope = current_scope(lore, scope) or person.get("default_scope") or fail_for_scope()
    writable = [row["scope"] for row in person["scopes"] if row["role"] != "reader"]
    if scope not in writable:
        fail(f"You cannot write to {scope}. You can write to: {', '.join(writable) or 'nothing'}.")
    return scope


def _connected(lore: Teamlore, scope: str) -> Iterator[tuple[str, Teamlore]]:
    """The hooks' tokens: keys are per sender, so only they can skip what the hooks sent."""
    settings = {} if os.environ.get("TEAMLORE_TOKEN") else Repository(Path.cwd()).settings()
    for tool in Tool:
        connection = credentials.connection(tool, settings)
        if (connection.get("url"), connection.get("scope")) == (lore.url, scope):
            yield tool, Teamlore(lore.url, connection["token"], retries=lore.retries)


def _contents(counts: dict) -> str:
    parts = []
    if counts["messages"]:
        parts.append(
            f"{count(counts['messages'], 'message')} ({counts['human_messages']:,} human) "
            f"in {count(counts['conversations'], 'conversation')}"
        )
    if counts["memories"]:
        parts.append(count(counts["memories"], "memory", "memories"))
    if counts["documents"]:
        parts.append(count(counts["documents"], "document"))
    return " and ".join(parts) or "nothing"


def _outcome(file: dict, dry_run: bool) -> str:
    """Blank for a file that changed nothing, so that a second import shows only what did."""
    changes = _changes(file)
    if file["format"] == "deleted":
        return changes.removeprefix("; ")
    has_news = dry_run or file["added"] or changes or not (file["skipped"] or file["damaged"])
    return _contents(file) + changes if has_news else ""


def _changes(counts: dict) -> str:
    names = ("changed", "moved", "ended", "proposed")
    return "".join(f"; {counts[name]:,} {name}" for name in names if counts[name])


def _show_left_out(left_out: list[dict]) -> None:
    by_reason = defaultdict(list)
    for row in left_out:
        by_reason[row["why"]].append(row["file"])
    for why, names in by_reason.items():
        more = f" and {len(names) - _NAMES_SHOWN:,} more" if names[_NAMES_SHOWN:] else ""
        say(f"Skipped, {why}: {', '.join(names[:_NAMES_SHOWN])}{more}", "dim")


def _about_reading(totals: dict, scope: str | None, *, read: bool, dry_run: bool) -> str:
    if not read:
        return (
            "Documents are searchable, and no model reads them. With --read, a careful reader "
            "looks for decisions in them and in recent commit messages."
        )
    waiting = totals["documents" if dry_run else "waiting"]
    if not waiting:
        return "No document is left for a careful reader, or the project allows no outside models."
    return (
        f"{'Would queue' if dry_run else 'Queued'} {count(waiting, 'document')} for a careful "
        "reader: one model call each, and one more for every 100,000 characters. The server's "
        "language model reads them, if it has one. To spend your own allowance instead, run "
        f"`lore scribe --scope {scope or 'SCOPE'} --with claude` (or codex, or gemini)."
    )


def _show_problems(file: dict) -> None:
    for problem in file["problems"]:
        place = f"{file['file']}:{problem['line']}" if problem["line"] else file["file"]
        say(f"{place}: {problem['detail']}", "red" if problem["damage"] else "yellow", stderr=True)
