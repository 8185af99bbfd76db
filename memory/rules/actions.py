"""Split whatever is about to be done into short steps that can each be compared with a rule."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from memory.rules import commands, patches

Action = str | Mapping[str, Any]

STEP_CHARACTERS = 280
PATH_PARTS = 4
COMMAND_FIELDS = ("command", "cmd", "script")
PATH_FIELDS = ("file_path", "filePath", "path", "notebook_path", "filename", "file", "target_file")
NEW_FIELDS = (
    *("new_string", "newString", "new_str", "new_text", "newText", "new_source"),
    *("content", "contents", "file_text"),
)
OLD_FIELDS = ("old_string", "oldString", "old_str", "old_text", "oldText")
PATCH_FIELDS = ("command", "patch", "patchText", "input", "")
READING_VERBS = frozenset(
    """
    read view grep glob ls list get search find fetch show describe lookup
    """.split()  # noqa: SIM905
)
CHANGING_VERBS = frozenset(
    """
    write edit replace delete remove create update set send run
    """.split()  # noqa: SIM905
)
SENTENCE_END = re.compile(r"(?<=[.!?;])\s+(?=[A-Z])|(?<=[。！？])|,? (?:and )?then ")
WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")
FENCE = re.compile(r"`{3,}+\s*+[\w+#-]*")
LIST_MARK = re.compile(r"^\s*(?:[-*+•]|#+|\d+[.)]|step \d+[:.])\s+(?:\[[ x]\]\s+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Step:
    text: str
    # Reading a file that names a banned thing does not use that thing.
    is_read_only: bool = False
    # Somebody's words about what they mean to do, not a command or a tool's input.
    is_prose: bool = False
    # The line of a file's content that this is about. There can be thousands.
    detail: str = ""
    # The files that it changes, in full, if it is an edit.
    files: tuple[str, ...] = ()
    # The sentence as it was given, if `text` leaves out the file that it names.
    whole: str = ""

    @property
    def as_given(self) -> str:
        return self.whole or self.text


def steps_of(action: Action) -> list[Step]:
    """The distinct steps of a sentence, a plan, a shell command or a `{tool, input}` call."""
    if isinstance(action, str):
        found = _text_steps(action.strip())
    else:
        found = _tool_steps(str(action["tool"]), action.get("input"))
    return list(dict.fromkeys(found))


def _text_steps(text: str) -> Iterator[Step]:
    for line in text.replace("\\\n", " ").splitlines():
        line = LIST_MARK.sub("", line).strip()
        if not line or FENCE.fullmatch(line):
            continue
        if commands.looks_like_command(line.strip("`")):
            yield from _command_steps(line.strip("`"))
        elif len(line) <= STEP_CHARACTERS // 2:
            yield Step(line, is_prose=True)
        else:
            for sentence in SENTENCE_END.split(line):
                yield from (Step(piece, is_prose=True) for piece in _pieces(sentence))


def _pieces(text: str) -> list[str]:
    """Cut a long text into pieces that overlap, so that no phrase is only ever seen split."""
    text = " ".join(text.split())
    overlap = STEP_CHARACTERS // 4
    starts = range(0, max(len(text) - overlap, 1), STEP_CHARACTERS - overlap)
    return [text[start : start + STEP_CHARACTERS] for start in starts if text]


def _command_steps(command: str) -> Iterator[Step]:
    for found in patches.IN_COMMAND.finditer(command):
        yield from _patch_steps(found["patch"])
    command = patches.IN_COMMAND.sub("", command)
    for write in commands.FILE_WRITE.finditer(command):
        yield from _edit_steps(write["path"] or write["target"], "", write["content"])
    for part in commands.parts(commands.FILE_WRITE.sub("", command)):
        is_read_only = commands.is_read_only(part)
        for piece in _pieces(part):
            yield Step(commands.in_words(piece), is_read_only=is_read_only)


def _tool_steps(tool: str, arguments: Any) -> Iterator[Step]:
    name = WORD_BREAK.sub(" ", tool.removeprefix("mcp__")).lower().strip()
    words = set(name.split())
    fields = arguments if isinstance(arguments, Mapping) else {"": arguments}
    if words & {"bash", "shell", "terminal", "exec", "command", "cmd", "monitor"}:
        command = _first(fields, (*COMMAND_FIELDS, ""))
        if command:
            yield from _command_steps(command)
            return
    if words & {"patch", "edit"} and (steps := list(_patch_steps(_first(fields, PATCH_FIELDS)))):
        yield from steps
        return
    path = _first(fields, PATH_FIELDS)
    edits = fields.get("edits") if isinstance(fields.get("edits"), list) else [fields]
    edits = [edit for edit in edits or [] if isinstance(edit, Mapping)]
    if path and any(field in edit for edit in edits for field in NEW_FIELDS):
        for edit in edits:
            yield from _edit_steps(path, _first(edit, OLD_FIELDS), _first(edit, NEW_FIELDS))
        return
    is_read_only = bool(words & READING_VERBS) and not words & CHANGING_VERBS
    values = list(_values(fields))
    short = [
        f"{key} {value}".strip() for key, value in values if len(value) <= STEP_CHARACTERS // 2
    ]
    summary = f"{name.capitalize()}: {', '.join(short)}".rstrip(": ")
    yield from (Step(piece, is_read_only=is_read_only) for piece in _pieces(summary))
    for _, value in values:
        if len(value) > STEP_CHARACTERS // 2:
            yield from (Step(step.text, is_read_only) for step in _text_steps(value))


def _patch_steps(patch: str) -> Iterator[Step]:
    for change in patches.changes(patch):
        if change.deletes_file:
            yield Step(f"Delete the file {_short_path(change.path)}", files=(change.path,))
        elif change.moves_to:
            ends = (change.path, change.moves_to)
            yield Step("Move {} to {}".format(*map(_short_path, ends)), files=ends)
        else:
            yield from _edit_steps(change.path, change.removed, change.added)


def _short_path(path: str) -> str:
    return "/".join(path.split("/")[-PATH_PARTS:])[-STEP_CHARACTERS // 2 :]


def _edit_steps(path: str, old: str, new: str) -> Iterator[Step]:
    return (replace(step, files=(path,)) for step in _change_steps(_short_path(path), old, new))


def _change_steps(path: str, old: str, new: str) -> Iterator[Step]:
    before = dict.fromkeys(line.strip() for line in old.splitlines())
    after = dict.fromkeys(line.strip() for line in new.splitlines())
    added = [_explained(line) for line in after if line and line not in before]
    gone = [line for line in before if line and line not in after]
    written, removed = " ".join(added), " ".join(gone)
    if len(removed) > STEP_CHARACTERS // 2 or len(written) > STEP_CHARACTERS // 2:
        for piece in chain.from_iterable(map(_pieces, gone)):
            yield Step(f"Edit {path}: remove {piece}", detail=piece)
    if len(written) > STEP_CHARACTERS // 2:
        yield Step(f"Edit {path}")
        for line in added:
            yield from (Step(f"Edit {path}: add {piece}", detail=piece) for piece in _pieces(line))
    elif not written:
        yield Step(f"Edit {path}: remove {removed[: STEP_CHARACTERS // 2]}")
    elif removed and len(removed) <= STEP_CHARACTERS // 2:
        yield Step(f"Edit {path}: replace {removed} with {written}")
    else:
        yield Step(f"Edit {path}: add {written}")


def _explained(line: str) -> str:
    product = commands.product_used(line)
    return f"{line} ({product})" if product else line


def _first(fields: Mapping[str, Any], names: tuple[str, ...]) -> str:
    for name in names:
        value = fields.get(name)
        if isinstance(value, list):
            value = " ".join(map(str, value))
        if isinstance(value, str) and value:
            return value
    return ""


def _values(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping):
        for name, each in value.items():
            yield from _values(each, str(name).replace("_", " "))
    elif isinstance(value, list):
        for each in value:
            yield from _values(each, key)
    elif value not in (None, ""):
        yield key, str(value)
