"""Read the model-labelled chats in this folder. README.md describes their format."""

from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(__file__).with_name("chats")
ROLES = ("user", "assistant")


@dataclass
class Chat:
    # Each as its speaker's name, which is empty for a bare role, and its content.
    messages: list[tuple[str, str]] = field(default_factory=list)
    # Each with the places of its evidence among the messages.
    questions: list[tuple[str, list[int]]] = field(default_factory=list)


def headed(name: str, content: str) -> str:
    """A message as the models read it."""
    return f"{name}: {content}" if name else content


def read() -> list[Chat]:
    chats: list[Chat] = []
    places: dict[str, int] = {}
    for file in sorted(FOLDER.glob("*.txt")):
        for line in filter(None, file.read_text(encoding="utf-8").splitlines()):
            mark, _, rest = line.partition(" ")
            if mark == "#":
                chats.append(Chat())
                places = {}
            elif mark == "?":
                question, _, numbers = rest.rpartition(" > ")
                chats[-1].questions.append((question, [places[each] for each in numbers.split()]))
            else:
                speaker, _, content = rest.partition(": ")
                places[mark] = len(chats[-1].messages)
                chats[-1].messages.append(("" if speaker in ROLES else speaker, content))
    return chats
