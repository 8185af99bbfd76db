"""Transcripts of coding agents: Claude Code and Codex."""

from collections.abc import Iterator
from typing import Any

from teamlore_client import claude_code, codex
from teamlore_client.importers.json_values import Values
from teamlore_client.importers.records import Counts, FileReport, Message, section
from teamlore_client.transcripts import digest, local_time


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
            report.notice(line, "a subagent's thread, in which no person speaks; left out")
            return
        for message in messages:
            id, time = message["id"], local_time(report.time(message["at"], line))
            if (repeat := counts.add(report.file, id)) > 1:
                id = digest(id, repeat)
            yield Message(str(parser.key), id, message["role"], message["content"], time, line)
