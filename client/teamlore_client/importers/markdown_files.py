"""Chooses the reader for a Markdown file that holds memories."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path, PurePath
from typing import Any

from teamlore_client.importers import adr, agent_files
from teamlore_client.importers.notes import is_personal, read_notes
from teamlore_client.importers.outline import split_front_matter
from teamlore_client.importers.records import FileReport, ImportedMemory, MemoryFile
from teamlore_client.importers.rules.reader import read_rules
from teamlore_client.importers.sources import Source
from teamlore_client.repository import Repository

IMPORTED_TAG = "imported"


class Reader(StrEnum):
    RULES = "rules"
    NOTES = "notes"
    DOCUMENT = "document"


def read_markdown(
    source: Source, written: str, report: FileReport, *, scope: str, reader: Reader | None = None
) -> MemoryFile | None:
    """None if the file is a document. Without a `reader`, its name and content choose one."""
    path = Path(source.name).absolute()
    placed = _place_of(path, source)
    inside = placed or PurePath(path.name)
    reader = reader or _reader_for(path, inside, is_named=source.named)
    if reader is Reader.DOCUMENT or not (reader or source.named or adr.may_be_adr(path)):
        return None
    front_matter, text = split_front_matter(written, report if reader is Reader.NOTES else None)
    file = MemoryFile(path, text)
    fields: dict[str, Any] = {}
    if reader is Reader.RULES:
        report.format = "instructions"
        is_bank, all_rules = agent_files.is_memory_bank(path), agent_files.is_rule_file(path)
        memories = list(read_rules(text, all_rules=all_rules, tracks_work=is_bank))
        # A file that is read as rules on request says nothing by its folder.
        is_placed = all_rules or agent_files.is_guide(path)
        fields["paths"] = agent_files.globs_of(inside, front_matter) if is_placed else []
        if placed and scope.startswith("project:"):
            file.loaded_by = agent_files.tools_that_load(path, inside, front_matter)
    elif reader is Reader.NOTES:
        report.format = "markdown"
        if is_personal(front_matter) and not scope.startswith("person:"):
            report.notice(1, "this file is about you, and is only imported into your own scope")
            return file
        is_filed = agent_files.is_memory_file(path)
        memories = list(read_notes(text, path.name, front_matter, is_filed=is_filed))
        tags = front_matter.pop("tags", None)
        tags = tags.split(",") if isinstance(tags, str) else tags if isinstance(tags, list) else []
        fields = {"tags": [str(tag).strip() for tag in tags], "metadata": front_matter}
    elif decision := adr.read_adr(path, text, front_matter, report):
        report.format, memories = "decision record", [decision]
    else:
        return None
    file.memories = [_with_fields(memory, fields, path.name) for memory in memories]
    return file


def _place_of(path: Path, source: Source) -> PurePath | None:
    """Its path in its repository, or else in the folder that was named. None in an archive."""
    repository = Repository(path.parent)
    if path.exists() and (repository.git_folder or repository.settings()):
        return (path.parent.resolve() / path.name).relative_to(repository.root)
    return PurePath(source.inside) if source.inside else None


def _reader_for(path: Path, inside: PurePath, *, is_named: bool) -> Reader | None:
    # Deep in a repository, `agents.md` in lower case is a page about agents.
    is_a_page = path.name in ("agents.md", "agent.md", "claude.md", "gemini.md")
    is_guide = agent_files.is_guide(path) and (is_named or not is_a_page or len(inside.parts) == 1)
    if is_guide or agent_files.is_rule_file(path) or agent_files.is_memory_bank(path):
        return Reader.RULES
    return Reader.NOTES if agent_files.is_memory_file(path) else None


def _with_fields(memory: ImportedMemory, of_file: dict[str, Any], name: str) -> ImportedMemory:
    fields = of_file | memory.fields
    fields["tags"] = [*fields.get("tags", ()), IMPORTED_TAG]
    fields["metadata"] = {**fields.get("metadata", {}), "source_file": name}
    return replace(memory, fields=fields)
