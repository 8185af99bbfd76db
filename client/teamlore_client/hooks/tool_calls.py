"""A tool call, with the command that it runs and the files that it reads or edits."""

import re
from pathlib import Path

from teamlore_client.transcripts import as_object

SHELL_TOOLS = ("Bash", "PowerShell", "Monitor")
EDITING_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit", "Delete", "apply_patch")
_PATH_FIELDS = ("file_path", "filePath", "path", "notebook_path", "target_file")
_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(\S(?:.*\S)?)"
_VIEWERS = ("cat", "sed", "head", "tail", "nl", "less", "bat")
_MAX_SCANNED_COMMAND = 2000


class ToolCall:
    def __init__(self, name: str, input: object, folder: Path) -> None:
        # Claude Code's name for such a tool: Bash, Read, Edit, Write, mcp__SERVER__TOOL and so on.
        self.name = name
        self.input = input
        # The folder that relative paths start from.
        self.folder = folder
        # After the call. The status is None if it was no command, or if the tool does not say.
        self.exit_status: int | None = None
        # What a command printed, or why a call failed.
        self.output = ""

    @property
    def command(self) -> str:
        command = as_object(self.input).get("command") if self.name in SHELL_TOOLS else ""
        return command if isinstance(command, str) else ""

    @property
    def files_read(self) -> list[Path]:
        return self._named_files() if self.name == "Read" else self._viewed_files()

    @property
    def files_edited(self) -> list[Path]:
        if self.name not in EDITING_TOOLS:
            return []
        texts = self.input.values() if isinstance(self.input, dict) else [self.input]
        patch = "\n".join(text for text in texts if isinstance(text, str))
        return self._named_files() or [self.folder / n for n in re.findall(_PATCHED_FILE, patch)]

    def _named_files(self) -> list[Path]:
        names = (as_object(self.input).get(field) for field in _PATH_FIELDS)
        return [self.folder / name for name in names if name and isinstance(name, str)][:1]

    def _viewed_files(self) -> list[Path]:
        """The files that a command prints. Codex has no other way to read one."""
        files: list[Path] = []
        folder = self.folder
        for part in re.split(r"[;&|\n]", self.command[:_MAX_SCANNED_COMMAND]):
            words = ["".join(word) for word in re.findall(r"""'([^']*)'|"([^"]*)"|(\S+)""", part)]
            if len(words) == 2 and words[0] == "cd":
                folder /= words[1]
            elif words and words[0] in _VIEWERS:
                files += filter(_is_file, (folder / word for word in words[1:]))
        return files


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:
        # A word such as a sed script can be too long for a name.
        return False


def mcp_name(server: object, tool: object) -> str:
    return f"mcp__{server}__{tool}"


def exit_status_in(output: str, pattern: str) -> int | None:
    """The last match counts, since the tool's own line follows what the command printed."""
    found = re.findall(pattern, output)
    return int(found[-1]) if found else None
