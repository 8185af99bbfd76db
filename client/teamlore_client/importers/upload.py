"""Sends parsed messages, memories and exports to the server in batches."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from teamlore_client import BadRequest, Conflict, NotFound, Teamlore, TooLarge, Unauthorized
from teamlore_client.importers.documents import DocumentSender
from teamlore_client.importers.file_sync import FileSync
from teamlore_client.importers.formats import Export, Item
from teamlore_client.importers.records import (
    Document,
    FileReport,
    MemoryFile,
    Message,
    Unreadable,
)
from teamlore_client.transcripts import BATCH_CHARACTERS, BATCH_MESSAGES, split_message
from teamlore_client.types import NewMessage

# In these formats the `user` is the person who imports them. A plain chat may be anyone's.
_OWN_CHATS = ("claude-code-", "codex-", "chatgpt-", "claude-ai-", "cursor-", "gemini-")


def batches(items: Iterable[Item]) -> Iterator[list[Any]]:
    """Group one conversation's messages into batches that fit a request."""
    batch: list[Message] = []
    size = 0
    try:
        for item in items:
            if not isinstance(item, Message):
                yield [item]
                continue
            length = len(item.content)
            is_full = len(batch) == BATCH_MESSAGES or size + length > BATCH_CHARACTERS
            if batch and (is_full or item.conversation != batch[0].conversation):
                yield batch
                batch, size = [], 0
            batch.append(item)
            size += length
    except (Unreadable, OSError, UnicodeError):
        # Still import what was read before the error.
        if batch:
            yield batch
        raise
    if batch:
        yield batch


@dataclass
class Uploader:
    lore: Teamlore
    scope: str
    shared: bool
    extract: bool
    # For each connected tool, a client with its hooks' token.
    agents: dict[str, Teamlore]
    # Queue the documents for a careful reader.
    read: bool = False

    def send(self, batch: list[Any], report: FileReport) -> None:
        if isinstance(batch[0], Message):
            self._send_messages(batch, report)
        elif isinstance(batch[0], MemoryFile):
            self._files.send(batch[0], report)
        elif isinstance(batch[0], Document):
            self._documents.send(batch[0], report)
            self._files.replace_memories(batch[0], report)
        else:
            self._send_export(batch[0], report)

    def finish(self, paths: Sequence[Path]) -> Iterator[FileReport]:
        """Call once all of these paths have been sent."""
        yield from self._files.finish(paths)
        yield from self._documents.finish(paths)

    @cached_property
    def _files(self) -> FileSync:
        return FileSync(self.lore, self.scope)

    @cached_property
    def _documents(self) -> DocumentSender:
        return DocumentSender(self.lore, self.scope, read=self.read)

    def _sender(self, tool: str, key: str) -> Teamlore:
        """The tool's agent if its hooks have sent this conversation, and otherwise the person."""
        agent = self.agents.get(tool, self.lore)
        # Claude Code's conversations have always been imported as its agent's.
        if agent is not self.lore and tool != "claude-code":
            try:
                author = agent.conversation(key)["author"]
            except (NotFound, Unauthorized):
                return self.lore
            # The agent also finds by its key what the person imported earlier.
            if author.startswith("person:"):
                return self.lore
        return agent

    def _send_messages(self, messages: list[Message], report: FileReport) -> None:
        rows = [
            part
            for m in messages
            for part in split_message(
                {"id": m.id, "role": m.role, "content": m.content, "at": m.at, "name": m.name}
            )
        ]
        # A single very long message may not fit in one request, so its parts go one by one.
        step = max(len(rows), 1) if len(messages) > 1 else 1
        lore = self._sender(str(report.format), messages[0].conversation)
        if report.format == "cursor" and lore is not self.lore:
            # Its hooks do not read the transcript, so the server cannot match the messages' ids.
            report.skipped += len(rows)
            return
        try:
            for start in range(0, len(rows), step):
                reply = lore.add_messages(
                    messages[0].conversation,
                    cast("list[NewMessage]", rows[start : start + step]),
                    scope=self.scope,
                    shared=self.shared or None,
                    own_words=messages[0].conversation.startswith(_OWN_CHATS),
                    extract=self.extract,
                )
                report.added += reply["added"]
                report.skipped += reply["skipped"]
        except (BadRequest, TooLarge) as error:
            if len(messages) == 1:
                report.damage(messages[0].line, f"the server refused a message: {error.detail}")
                return
            # Retry in halves, to find the invalid message and import the others.
            middle = len(messages) // 2
            self._send_messages(messages[:middle], report)
            self._send_messages(messages[middle:], report)
        except Conflict as error:
            report.damage(messages[0].line, f"the server refused a conversation: {error.detail}")

    def _send_export(self, export: Export, report: FileReport) -> None:
        # Use a temporary file, so that the request has a Content-Length and is valid UTF-8.
        with tempfile.TemporaryFile() as file:
            written = 0
            for line, value in export.values:
                # Pad with blank lines, so that the server's line numbers match the file's.
                file.write(b"\n" * (line - written - 1 if written else 0))
                file.write(json.dumps(value).encode() + b"\n")
                written = line
            if report.damaged:
                raise Unreadable("an export is imported whole or not at all, so nothing was sent")
            file.seek(0)
            try:
                reply = self.lore.import_lines(file, self.scope)
            except (BadRequest, TooLarge) as error:
                raise Unreadable(error.detail) from None
        report.added += reply["added"]
        report.skipped += reply["skipped"]
