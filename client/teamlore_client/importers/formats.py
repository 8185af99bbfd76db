"""Detects a file's format from its content, and runs that format's parser."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import PurePath
from typing import IO, Any, cast

from teamlore_client import cursor, gemini
from teamlore_client.decoding import decode
from teamlore_client.importers import (
    agent_logs,
    chat_exports,
    documents,
    markdown_chats,
    plain_chats,
)
from teamlore_client.importers.json_values import Values, json_values
from teamlore_client.importers.markdown_files import Reader, read_markdown
from teamlore_client.importers.records import (
    Counts,
    Document,
    FileReport,
    MemoryFile,
    Message,
    Unreadable,
)
from teamlore_client.importers.sources import Source

_SYNCED = re.compile(r"\A<!-- lore sync |^teamlore:\n  author:", re.MULTILINE)
_LOOK_AHEAD = 200
_OPENING = 4096
_JSON_OPENING = re.compile(r'[\s\ufeff\0]*(?:\{\s*"|\[\s*[\[{])')
_MAX_MARKDOWN_LENGTH = 16 << 20
Parser = Callable[[Values, FileReport, str, Counts], Iterator[Message]]
_FORMATS: dict[str, tuple[Callable[[Any], bool], Parser]] = {
    "codex": (agent_logs.is_codex, agent_logs.read_codex),
    "gemini": (gemini.is_header, agent_logs.read_gemini),
    "chatgpt": (chat_exports.is_chatgpt, chat_exports.read_chatgpt),
    "claude.ai": (chat_exports.is_claude_ai, chat_exports.read_claude_ai),
    "messages": (plain_chats.is_plain, plain_chats.read_plain),
    "claude-code": (agent_logs.is_claude_code, agent_logs.read_claude_code),
    "cursor": (cursor.is_line, agent_logs.read_cursor),
}


@dataclass(frozen=True)
class Export:
    """A Teamlore export, which is passed on for the server to parse."""

    values: Values


Item = Message | MemoryFile | Document | Export


@dataclass
class _Rewound:
    """A file whose first bytes have already been read."""

    head: bytes
    rest: IO[bytes]

    def read(self, size: int) -> bytes:
        head, self.head = self.head[:size], self.head[size:]
        return head + self.rest.read(size - len(head))


def read(
    source: Source,
    file: IO[bytes],
    report: FileReport,
    *,
    scope: str,
    counts: Counts,
    encoding: str | None = None,
    reader: Reader | None = None,
) -> Iterator[Item]:
    """Yield a file's contents. `report.format` stays None if the format is not recognised."""
    if source.suffix == ".zip":
        raise Unreadable("this is not a whole zip archive; download it again")
    head = file.read(_OPENING)
    file = cast("IO[bytes]", _Rewound(head, file))
    opening = head.decode(encoding or json.detect_encoding(head), "replace").lstrip("\ufeff")
    pieces = decode(file, report.notice, encoding)
    if tool := markdown_chats.format_of(opening):
        report.format = tool
        yield from markdown_chats.read_chat(_join_markdown(pieces), report, scope)
        return
    is_markdown = source.is_markdown or reader in (Reader.RULES, Reader.NOTES)
    if not is_markdown and _is_document(source, opening):
        if source.suffix in documents.TEXT:
            yield from documents.text_document(source, _join_markdown(pieces), report)
        else:
            yield documents.read_document(source, file, report)
        return
    if is_markdown:
        report.format = "markdown"
        text = _join_markdown(pieces)
        if _SYNCED.search(text):
            report.notice(None, "written by `lore sync`, which is also what loads it; left out")
        elif memories := read_markdown(source, text, report, scope=scope, reader=reader):
            yield memories
        else:
            yield from documents.text_document(source, text, report)
        return
    values = _unwrapped(json_values(pieces, report, is_record=lambda value: bool(_format(value))))
    seen = []
    for line, value in islice(values, _LOOK_AHEAD):
        seen.append((line, value))
        report.format = _format(value)
        if report.format == "teamlore":
            yield Export(chain(seen, values))
            return
        if report.format:
            yield from _FORMATS[report.format][1](chain(seen, values), report, scope, counts)
            return
    _explain_unrecognised(source, report, is_empty=not seen)


def _is_document(source: Source, opening: str) -> bool:
    """A chat in JSON may have any name. Any other file that is named may be a document."""
    if source.is_json or _JSON_OPENING.match(opening):
        return False
    return source.named or documents.is_document(source.name)


def _format(value: Any) -> str | None:
    if isinstance(value, dict) and str(value.get("format")).startswith("teamlore"):
        return "teamlore"
    return next((name for name, (matches, _) in _FORMATS.items() if matches(value)), None)


def _unwrapped(values: Values) -> Values:
    for line, value in values:
        inner = value.get("conversations") if isinstance(value, dict) else None
        if isinstance(inner, list) and not _format(value):
            yield from ((line, conversation) for conversation in inner)
        else:
            yield line, value


def _join_markdown(pieces: Iterator[str]) -> str:
    text = ""
    for piece in pieces:
        text += piece
        if len(text) > _MAX_MARKDOWN_LENGTH:
            raise Unreadable(
                f"a Markdown or text file may hold {_MAX_MARKDOWN_LENGTH >> 20} MB; split it"
            )
    return text


def _explain_unrecognised(source: Source, report: FileReport, *, is_empty: bool) -> None:
    name = PurePath(source.name).name
    if not (source.named or source.suffix == ".jsonl" or name.startswith("conversations")):
        # Folders and archives hold unrelated JSON files too. Do not report their errors.
        report.problems.clear()
        report.damaged = 0
    elif is_empty and not report.damaged:
        report.notice(None, "the file holds no records")
    elif source.named:
        raise Unreadable(
            "not a transcript, a chat export, a list of messages with a role and a content, "
            "or a Teamlore export"
        )
