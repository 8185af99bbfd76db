"""Small files in other tools' formats."""

import json
import uuid
from pathlib import Path

from rich.progress import Progress

from teamlore_client.importers.records import MemoryFile
from teamlore_client.importers.run import import_paths

SCOPE = "project:billing"
TIME = "2026-03-02T09:00:00.000Z"


def json_lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def line(role, content, **fields):
    """A line of a Claude Code transcript. The same content gets the same id."""
    return {
        "type": role,
        "uuid": str(uuid.uuid5(uuid.NAMESPACE_OID, repr(content))),
        "sessionId": "first",
        "timestamp": TIME,
        "isSidechain": False,
        "message": {"role": role, "content": content},
        **fields,
    }


def typed(text, **fields):
    return line("user", text, **fields)


def replied(text, **fields):
    return line("assistant", [{"type": "text", "text": text}], **fields)


def tool_result(text):
    return line("user", [{"type": "tool_result", "tool_use_id": "toolu_1", "content": text}])


def codex(kind, **payload):
    return {"timestamp": TIME, "type": kind, "payload": payload}


def chatgpt(id, *turns, **fields):
    """A conversation whose turns follow one another. A turn is a role, parts and other fields."""
    mapping = {"root": {"id": "root", "parent": None, "message": None}}
    parent = "root"
    for number, (role, parts, *other) in enumerate(turns):
        message = {
            "id": f"{id}-{number}",
            "author": {"role": role},
            "create_time": 1772442000.5 + number,
            "content": {"content_type": "text", "parts": parts},
            **(other[0] if other else {}),
        }
        mapping[message["id"]] = {"id": message["id"], "parent": parent, "message": message}
        parent = message["id"]
    return {"title": None, "id": id, "mapping": mapping, "current_node": parent, **fields}


def claude_ai(id, *texts):
    messages = [
        {
            "uuid": f"{id}-{number}",
            "sender": "assistant" if number % 2 else "human",
            "text": text,
            "content": [{"type": "text", "text": text}],
            "created_at": TIME,
        }
        for number, text in enumerate(texts)
    ]
    return {"uuid": id, "name": "", "created_at": TIME, "chat_messages": messages}


def save(name, content):
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict | list):
        content = json.dumps(content, indent=1, ensure_ascii=False)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


class Reading:
    """What the readers make of a path, with nothing sent."""

    def __init__(self, path, *, scope=SCOPE, encoding=None):
        self.items = []
        self.files = []
        quiet = Progress(disable=True)
        options = {"scope": scope, "uploader": self, "progress": quiet, "encoding": encoding}
        self.reports = list(import_paths([path], **options))
        self.problems = [problem for report in self.reports for problem in report.problems]
        self.damage = [
            (problem.line, problem.detail) for problem in self.problems if problem.damage
        ]

    def send(self, batch, report):
        if isinstance(batch[0], MemoryFile):
            self.files += batch
            batch = batch[0].memories
        self.items += batch

    def finish(self, paths):
        return ()

    @property
    def said(self):
        return [(message.role, message.content) for message in self.items]
