"""Transcripts of coding agents: Claude Code, Codex, Cursor and Gemini CLI."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from teamlore_client import claude_code, codex, cursor, gemini
from teamlore_client.importers.json_values import Values
from teamlore_client.importers.records import Counts, FileReport, Message, section, usable_id
from teamlore_client.transcripts import digest, local_time

_SUBAGENT = "a subagent's thread, in which no person speaks; left out"


def is_claude_code(record: Any) -> bool:
    if not isinstance(record, dict) or "type" not in record:
        return False
    spoken = record["type"] in ("user", "assistant") and "content" in section(record, "message")
    return spoken or any(name in record for name in ("sessionId", "leafUuid", "isSnapshotUpdate"))


def read_claude_code(
    values: Values, report: FileReport, scope: str, counts: Counts
) -> Iterator[Message]:
    parser = claude_code.TranscriptParser(scope, {})

    def new(messages: list[dict], line: int) -> Iterator[Message]:
        for message in messages:
            # A resumed session may repeat only the later part of another file.
            if parser.key and counts.add("claude-code", message) == 1:
                time = local_time(report.time(message["at"], line))
                id, role, text = message["id"], message["role"], message["content"]
                yield Message(parser.key, id, role, text, time, line)

    line = 0
    for line, record in values:
        yield from new(parser.read(record), line)
    yield from new(parser.flush(), line)


def is_codex(record: Any) -> bool:
    kinds = ("session_meta", "event_msg", "response_item", "turn_context")
    return bool(section(record, "payload")) and record.get("type") in kinds


def read_codex(values: Values, report: FileReport, scope: str, counts: Counts) -> Iterator[Message]:
    parser = codex.TranscriptParser(scope, {})
    for line, record in values:
        messages = parser.read(record)
        if parser.is_subagent:
            report.notice(line, _SUBAGENT)
            return
        for message in messages:
            id, time = message["id"], local_time(report.time(message["at"], line))
            if (repeat := counts.add(report.file, id)) > 1:
                id = digest(id, repeat)
            yield Message(str(parser.key), id, message["role"], message["content"], time, line)


def read_cursor(
    values: Values, report: FileReport, scope: str, counts: Counts
) -> Iterator[Message]:
    path = PurePath(report.file)
    if path.parent.name == "subagents":
        report.notice(None, _SUBAGENT)
        return
    reader = None
    for line, record in values:
        if cursor.is_line(record):
            # Cursor names the file after the conversation. A renamed one goes by its first line.
            name = path.name.partition(".")[0]
            reader = reader or cursor.TranscriptParser(
                scope, name if len(name) == 36 else digest(record)
            )
            for message in reader.read(record):
                yield _as_message(reader.key, message, report, line)


def read_gemini(
    values: Values, report: FileReport, scope: str, counts: Counts
) -> Iterator[Message]:
    session = gemini.SessionParser(scope)
    lines = {}
    for line, record in values:
        session.read(record)
        lines[str(record.get("id")) if isinstance(record, dict) else ""] = line
    if session.is_subagent:
        report.notice(None, _SUBAGENT)
    for message in session.messages() if session.key else ():
        yield _as_message(str(session.key), message, report, lines.get(message["id"], 1))


def _as_message(key: str, message: dict, report: FileReport, line: int) -> Message:
    id = usable_id(message["id"]) or digest(message["content"])
    time = local_time(report.time(message["at"], line))
    return Message(key, id, message["role"], message["content"], time, line)
