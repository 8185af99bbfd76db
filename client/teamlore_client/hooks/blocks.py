"""Formats memories for the model, inside a tag that capture later strips."""

import re

from teamlore_client.hooks.hook import MAX_OUTPUT_LENGTH
from teamlore_client.text import one_line
from teamlore_client.transcripts import CONTEXT_TAG
from teamlore_client.zones import local_day


def block(heading: str, memories: list[dict]) -> str:
    lines = [heading, *(f"- {describe(memory)}" for memory in memories)]
    # Escape stored text, so that it cannot close this block or open another tag.
    body = re.sub(r"<(?=\s*/|\w+-\w)", "‹", "\n".join(lines))
    return f"<{CONTEXT_TAG}>\n{body[: MAX_OUTPUT_LENGTH - 100]}\n</{CONTEXT_TAG}>"


def describe(memory: dict) -> str:
    text = one_line(memory["text"], 700)
    if memory.get("paths"):
        text = f"Only for {one_line(', '.join(memory['paths']), 300)}: {text}"
    if memory.get("gone"):
        text += f" Stale. Gone from the code: {one_line(', '.join(memory['gone']), 200)}."
    if memory.get("reason"):
        text += f" Reason: {one_line(memory['reason'], 300)}"
    details = (
        memory.get("kind") or "passage of a document",
        one_line(memory.get("title") or "", 100),
        one_line(memory.get("section") or "", 100),
        _file_of(memory) or memory.get("acting_for") or memory.get("author"),
        local_day(memory.get("occurred_at")),
        memory.get("url"),
    )
    return f"{text} ({one_line(', '.join(detail for detail in details if detail))})"


def _file_of(memory: dict) -> str:
    """An imported rule is its file's, and is changed there. Who imported it says little."""
    provenance = memory.get("provenance") or {}
    if provenance.get("via") != "import" or provenance.get("edited"):
        return ""
    files = (file for file in provenance.get("files", ()) if not file.get("removed"))
    return next((one_line(f"{file['path']}:{file['line']}", 200) for file in files), "")
