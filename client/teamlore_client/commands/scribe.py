import sys
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from typing import Annotated

import typer

from teamlore_client import Conflict, Forbidden, NotFound, Teamlore, Unauthorized
from teamlore_client.commands.options import JsonOption, ScopeOption
from teamlore_client.commands.output import Exit, fail, print_json, say, warn
from teamlore_client.scribe.clients import scribe_clients
from teamlore_client.scribe.process import BadAnswer, ReaderFailed, exit_on_termination
from teamlore_client.scribe.readers import (
    DEFAULT_SECONDS,
    Agent,
    Reader,
    agent_for_conversation,
    agent_reader,
    command_reader,
)
from teamlore_client.scribe.readings import answer_lease
from teamlore_client.text import count, one_line
from teamlore_client.types import Filed, Record

# After this many unusable answers in a row, stop calling the reader.
_MAX_BAD_ANSWERS = 3


@dataclass
class _Totals:
    readings: int = 0
    added: int = 0
    ended: int = 0
    conflicts: int = 0
    previewed: int = 0
    unavailable: int = 0
    without_reader: int = 0
    documents_left: int = 0
    failures: list[str] = field(default_factory=list)
    changes: list[Record] = field(default_factory=list)


def command(
    scope: ScopeOption = None,
    agent: Annotated[
        Agent | None,
        typer.Option("--with", help="The tool to read with. Default: the conversation's own."),
    ] = None,
    program: Annotated[
        str | None,
        typer.Option("--command", help="A command that takes a reading as JSON, and answers it."),
    ] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Reread all, and archive unsupported memories.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Archive without asking.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Ask the reader, show its notes, and file nothing.")
    ] = False,
    timeout: Annotated[
        float, typer.Option(min=0.1, max=600, help="Seconds that one answer may take.")
    ] = DEFAULT_SECONDS,
    as_json: JsonOption = False,
) -> None:
    """Have your own coding agent extract memories from unread conversations and documents."""
    if agent and program is not None:
        fail("Choose one of --with and --command.", Exit.USAGE)
    if program is not None and not program.strip():
        fail("--command is empty.", Exit.USAGE)
    named = agent_reader(agent, timeout) if agent else None
    if program:
        named = command_reader(program, timeout)
    preview_only = dry_run or (again and not yes and not _has_terminal())
    run = _Run(again=again, preview_only=preview_only, asks=again and not yes, quiet=as_json)
    with ExitStack() as stack, exit_on_termination():
        clients, scope = scribe_clients(scope)
        work = run.find([stack.enter_context(client) for client in clients], scope)
        run.read_all(work, named, timeout)
    totals = run.totals
    if as_json:
        print_json({"scope": scope, **asdict(totals)})
    _print_summary(totals, again=again, dry_run=dry_run, quiet=as_json)


@dataclass
class _Run:
    again: bool
    preview_only: bool
    asks: bool
    quiet: bool
    totals: _Totals = field(default_factory=_Totals)

    def find(self, clients: list[Teamlore], scope: str | None) -> list[tuple[Teamlore, Record]]:
        found: dict[str, tuple[Teamlore, Record]] = {}
        for lore in clients:
            try:
                for row in lore.conversations(scope=scope, waiting=not self.again, own=self.again):
                    found.setdefault(row["id"], (lore, row))
            except Unauthorized:
                if lore is clients[0]:
                    raise
                warn("A connected tool's token no longer works. `lore connect` there renews it.")
        if not self.again:
            found |= {row["id"]: (clients[0], row) for row in _waiting_documents(clients[0], scope)}
        # Oldest first, so that a later decision replaces an earlier one.
        return sorted(found.values(), key=lambda item: item[1]["created_at"])

    def read_all(
        self, work: list[tuple[Teamlore, Record]], named: Reader | None, seconds: float
    ) -> None:
        bad_answers: dict[str, int] = {}
        for number, (lore, row) in enumerate(work, 1):
            is_document = _is_document(row)
            original_agent = None if is_document else agent_for_conversation(row["key"])
            if not (name := named.name if named else original_agent):
                self.totals.documents_left += is_document
                self.totals.without_reader += not is_document
                continue
            if bad_answers.get(name, 0) >= _MAX_BAD_ANSWERS:
                continue
            label = row["title" if is_document else "key"]
            title = f"{one_line(label, 70)} of {row['created_at'][:10]}"
            say(f"[{number}/{len(work)}] {name} reads {title} ({row['scope']})", stderr=True)
            try:
                self._read(lore, row, named or agent_reader(Agent(name), seconds))
                bad_answers[name] = 0
            except ReaderFailed as error:
                self._record_failure(error.detail)
                bad_answers[name] = _MAX_BAD_ANSWERS
            except BadAnswer as error:
                self._record_failure(error.detail)
                bad_answers[name] = bad_answers.get(name, 0) + 1
            except (Conflict, Forbidden, NotFound) as error:
                self._record_failure(error.detail)

    def _read(self, lore: Teamlore, row: Record, reader: Reader) -> None:
        id, source = row["id"], "document" if _is_document(row) else "conversation"
        approve = self._approve if self.again or self.preview_only else None
        position = 0
        while True:
            if source == "document":
                reading = lore.lease_document_reading(id)
            else:
                reading = lore.lease_reading(id, start=position if self.again else None)
            if reading is None:
                self.totals.unavailable += not position
                return
            outcome = answer_lease(lore, reading, reader, approve=approve)
            changes = outcome.changes
            self.totals.changes.append({source: id, "filed": outcome.is_filed, **changes})
            if outcome.is_filed:
                self.totals.readings += 1
                self.totals.added += len(changes["added"])
                self.totals.ended += len(changes["ended"])
                self.totals.conflicts += len(changes["conflicts"])
            else:
                self.totals.previewed += 1
            if not approve and not self.quiet:
                _show(changes, ("Added", "Ended", "Conflict"))
            # Until a reading is filed, the server offers the same messages again.
            if not (outcome.is_filed or self.again) or (self.again and outcome.next <= position):
                return
            position = outcome.next

    def _approve(self, preview: Filed) -> bool:
        ending = "Would archive" if self.again else "Would end"
        _show(preview, ("Would add", ending, "Would conflict"), stderr=self.quiet)
        if self.preview_only:
            return False
        if self.asks and preview["ended"]:
            question = f"File this, and archive {count(len(preview['ended']), 'note')}?"
            return typer.confirm(question, err=True)
        return True

    def _record_failure(self, cause: str) -> None:
        self.totals.failures.append(cause)
        say(f"  {cause}", "red", stderr=True)


def _waiting_documents(lore: Teamlore, scope: str | None) -> list[Record]:
    """Those in the scopes that the caller may write to."""
    roles = {row["scope"]: row["role"] for row in lore.me()["scopes"]}
    waiting = lore.documents(scope=scope, waiting=True)
    return [row for row in waiting if roles.get(row["scope"]) in ("writer", "admin")]


def _is_document(row: Record) -> bool:
    return "title" in row


def _has_terminal() -> bool:
    return sys.stdin.isatty()


def _show(changes: Filed, verbs: tuple[str, str, str], *, stderr: bool = False) -> None:
    groups = (changes["added"], changes["ended"], changes["conflicts"])
    for verb, memories in zip(verbs, groups, strict=True):
        for memory in memories:
            say(f"  {verb}: {one_line(memory['text'], 300)} ({memory['kind']})", stderr=stderr)
    for note in changes["dropped"]:
        text, why = one_line(note["text"], 200), one_line(note["why"])
        say(f"  Left out: {text} ({why})", "dim", stderr=stderr)


def _print_summary(totals: _Totals, *, again: bool, dry_run: bool, quiet: bool) -> None:
    if totals.readings:
        say(
            f"Filed {count(totals.readings, 'reading')}: {totals.added:,} added, "
            f"{totals.ended:,} ended, {count(totals.conflicts, 'conflict')}.",
            "bold",
            stderr=quiet,
        )
    if totals.previewed:
        advice = "" if dry_run else " `--yes` files without asking."
        say(f"Only previewed {count(totals.previewed, 'reading')}.{advice}", "bold", stderr=quiet)
    if totals.unavailable:
        warn(
            f"The server offered no reading of {count(totals.unavailable, 'source')}: "
            "another reader has leased it, nothing in it may be read, or the project allows "
            "no outside models."
        )
    if totals.without_reader:
        warn(
            f"Left {count(totals.without_reader, 'conversation')} whose tool cannot read them "
            "itself. Choose a reader for them with --with or --command."
        )
    if totals.documents_left:
        warn(
            f"Left {count(totals.documents_left, 'document')} for a careful reader. To have your "
            "own agent read what waits, name it with --with or --command."
        )
    if totals.failures:
        fail("Not everything was read. Nothing is lost: run this again.")
    if totals == _Totals():
        say("There is no conversation to reread." if again else "Nothing waits.", stderr=quiet)
