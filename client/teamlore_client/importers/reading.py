"""Recognising a file by its content, and handing it to its reader."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import PurePath
from typing import IO, Any

from teamlore_client.importers import agent_logs, chat_exports, plain_chats
from teamlore_client.importers.decoding import decode
from teamlore_client.importers.json_values import Values, json_values
from teamlore_client.importers.markdown import read_markdown
from teamlore_client.importers.records import FileReport, Message, Note, Tally, Unreadable
from teamlore_client.importers.sources import Source

_SYNCED = re.compile(r"\A<!-- lore sync |^teamlore:\n  author:", re.MULTILINE)
_LOOK_AHEAD = 200
_LARGEST_MARKDOWN = 16 << 20
Reader = Callable[[Values, FileReport, str, Tally], Iterator[Message]]
_FORMATS: dict[str, tuple[Callable[[Any], bool], Reader]] = {
    "codex": (agent_logs.is_codex, agent_logs.read_codex),
    "chatgpt": (chat_exports.is_chatgpt, chat_exports.read_chatgpt),
    "claude.ai": (chat_exports.is_claude_ai, chat_exports.read_claude_ai),
    "messages": (plain_chats.is_plain, plain_chats.read_plain),
    "claude-code": (agent_logs.is_claude_code, agent_logs.read_claude_code),
}


@dataclass(frozen=True)
class Export:
    """A Teamlore export, which the server reads for itself."""

    values: Values


def read(
    source: Source,
    file: IO[bytes],
    report: FileReport,
    *,
    scope: str,
    tally: Tally,
    encoding: str | None = None,
) -> Iterator[Message | Note | Export]:
    """All that a file holds. `report.format` stays None when it holds nothing of ours."""
    if source.suffix == ".zip":
        raise Unreadable("this is not a whole zip archive; download it again")
    pieces = decode(file, report, encoding)
    if source.is_markdown:
        report.format = "markdown"
        text = _whole(pieces)
        if _SYNCED.search(text):
            report.notice(None, "written by `lore sync`, which is also what loads it; left out")
        else:
            yield from read_markdown(text, report, scope)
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
            yield from _FORMATS[report.format][1](chain(seen, values), report, scope, tally)
            return
    _explain_unrecognised(source, report, is_empty=not seen)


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


def _whole(pieces: Iterator[str]) -> str:
    text = ""
    for piece in pieces:
        text += piece
        if len(text) > _LARGEST_MARKDOWN:
            raise Unreadable(f"a Markdown file may hold {_LARGEST_MARKDOWN >> 20} MB; split it")
    return text


def _explain_unrecognised(source: Source, report: FileReport, *, is_empty: bool) -> None:
    name = PurePath(source.name).name
    if not (source.named or source.suffix == ".jsonl" or name.startswith("conversations")):
        # Folders and archives hold other JSON too, whose faults are not ours to report.
        report.problems.clear()
        report.damaged = 0
    elif is_empty and not report.damaged:
        report.notice(None, "the file holds no records")
    elif source.named:
        raise Unreadable(
            "not a transcript, a chat export, a list of messages with a role and a content, "
            "Markdown (.md) or a Teamlore export"
        )
