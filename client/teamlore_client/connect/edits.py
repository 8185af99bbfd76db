"""Edits Teamlore's entries in other tools' settings files, and keeps their formatting."""

import json
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from teamlore_client.connect import json_text
from teamlore_client.errors import TeamloreError
from teamlore_client.private_files import replace

Change = Callable[[dict], None]


class CannotEdit(TeamloreError):
    """A settings file is not as expected, so it was left alone."""


@dataclass(frozen=True)
class Edit:
    """Functions that add and remove Teamlore's entries in a file. Both are idempotent."""

    path: Path
    add: Callable[[str], str]
    remove: Callable[[str], str]

    def preview(self, *, undo: bool = False) -> bytes | None:
        """The file's new content, or None when nothing would be left of it."""
        raw = self.path.read_bytes() if self.path.exists() else b""
        # The file is written back in the same encoding, with its byte-order mark and line ends.
        encoding = json.detect_encoding(raw)
        try:
            text = raw.decode(encoding, "surrogateescape")
            uses_crlf = text.count("\r\n") == text.count("\n") > 0
            text = text.replace("\r\n", "\n") if uses_crlf else text
            changed = self.remove(text) if undo else self.add(text)
        except (ValueError, TypeError, AttributeError) as error:
            raise CannotEdit(
                f"Nothing was changed: {self.path} cannot be merged ({error})."
            ) from None
        if changed == text:
            return raw if self.path.exists() else None
        if not changed:
            return None
        changed = changed.replace("\n", "\r\n") if uses_crlf else changed
        return changed.encode(encoding, "surrogateescape")

    def apply(self, *, undo: bool = False) -> bool:
        """Whether the file changed."""
        content = self.preview(undo=undo)
        # Write to a symlink's target, and keep the link.
        target = self.path.resolve()
        if content == (target.read_bytes() if target.exists() else None):
            return False
        if content is None and not self.path.is_symlink():
            target.unlink()
            return True
        replace(target, content or b"")
        return True


def json_edit(path: Path, *changes: tuple[Change, Change]) -> Edit:
    """Each change is a function that adds entries to the settings, and one that removes them."""

    def rewrite(text: str, steps: list[Change]) -> str:
        original = text if text.strip() else "{}\n"
        settings = json_text.loads(original)
        if not isinstance(settings, dict):
            raise ValueError("it is not a JSON object")
        for step in steps:
            step(settings)
        changed = json_text.updated(original, settings)
        if changed == original:
            return text
        return "" if changed.strip() == "{}" else changed

    adding, removing = ([pair[side] for pair in changes] for side in (0, 1))
    return Edit(path, lambda text: rewrite(text, adding), lambda text: rewrite(text, removing))


def block_edit(path: Path, body: str, *, comment: str = "<!-- {} -->") -> Edit:
    """Manage the lines between two marker comments. A new block goes at the end of the file."""
    begin, end = comment.format("teamlore:begin"), comment.format("teamlore:end")
    block = f"{begin}\n{body.strip()}\n{end}\n"
    # What follows a begin mark that has lost its end mark is the person's own text.
    inside = rf"(?:(?!{re.escape(begin)}).)*?"
    pattern = re.compile(rf"(\n?){re.escape(begin)}{inside}{re.escape(end)}\r?\n?", re.DOTALL)

    def add(text: str) -> str:
        if (begin in text) != (end in text):
            raise ValueError(f"it has only one of the marks {begin} and {end}")
        if begin in text:
            text = pattern.sub(lambda found: found[1] + block, text, count=1)
        else:
            text = f"{text}\n{block}" if text else block
        if path.suffix == ".toml":
            tomllib.loads(text)
        return text

    def remove(text: str) -> str:
        return pattern.sub(lambda found: found[1] if found.end() < len(text) else "", text)

    return Edit(path, add, remove)
