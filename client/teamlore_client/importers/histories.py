"""Where coding tools keep their chat histories."""

from pathlib import PurePath


def is_history(path: PurePath) -> bool:
    """By the path alone. The reader goes by the content."""
    folders = path.parts[:-1]
    return (
        path.name == ".aider.chat.history.md"
        or (folders[-2:] == (".specstory", "history") and path.suffix == ".md")
        or ("agent-transcripts" in folders and path.suffix in (".jsonl", ".txt"))
        or (folders[-1:] == ("chats",) and path.match("session-*.json*"))
    )
