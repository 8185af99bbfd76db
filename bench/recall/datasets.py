"""Read LoCoMo and BEAM into one shape: chats of dated conversations, with questions."""

import argparse
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

# Only the first chats of each set are ever tuned on.
TUNING_CHATS = 5
BEAM_MARKER = re.compile(r"\s*->->[^\n]*\s*$")


@dataclass(frozen=True)
class Question:
    text: str
    evidence: frozenset[str]
    category: str


@dataclass(frozen=True)
class Chat:
    name: str
    conversations: list[list[dict[str, str]]]  # Messages, as the API takes them.
    questions: list[Question]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--locomo", type=Path, help="data/locomo10.json of github.com/snap-research/locomo"
    )
    parser.add_argument(
        "--beam", type=Path, help="chats/100K of github.com/mohammadtavakoli78/BEAM"
    )


def read(
    parser: argparse.ArgumentParser, arguments: argparse.Namespace
) -> tuple[list[Chat], list[Chat]]:
    """Give the LoCoMo and the BEAM chats that the arguments name."""
    try:
        locomo = read_locomo(arguments.locomo) if arguments.locomo else []
        beam = read_beam(arguments.beam) if arguments.beam else []
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"the data cannot be read: {error!r}")
    if not locomo and not beam:
        parser.error("no chats were found: give --locomo, --beam or both")
    return locomo, beam


def read_locomo(file: Path) -> list[Chat]:
    file = file / "locomo10.json" if file.is_dir() else file
    samples = json.loads(file.read_bytes())
    return [_locomo_chat(sample, number) for number, sample in enumerate(samples, start=1)]


def read_beam(folder: Path) -> list[Chat]:
    """Read N.chat.json and N.q.json, or the repository's own N/chat.json and its questions."""
    files = {int(file.name.split(".")[0]): file for file in folder.glob("[0-9]*.chat.json")}
    files |= {int(file.parent.name): file for file in folder.glob("[0-9]*/chat.json")}
    return [_beam_chat(file, number) for number, file in sorted(files.items())]


def _locomo_chat(sample: dict[str, Any], number: int) -> Chat:
    sittings = sample["conversation"]
    conversations = []
    for key in sittings:
        if re.fullmatch(r"session_\d+", key):
            at = _utc(sittings[f"{key}_date_time"], "%I:%M %p on %d %B, %Y")
            conversations.append([_locomo_message(turn, at) for turn in sittings[key]])
    questions = []
    for item in sample["qa"]:
        evidence = frozenset(re.findall(r"D\d+:\d+", " ".join(item.get("evidence", []))))
        if evidence and item["category"] != 5:
            questions.append(Question(item["question"], evidence, str(item["category"])))
    return Chat(f"locomo-{number}", conversations, questions)


def _locomo_message(turn: dict[str, str], at: str) -> dict[str, str]:
    content = f"{turn['text']} {turn.get('blip_caption', '')}".strip()
    speaker = turn["speaker"]
    return {"id": turn["dia_id"], "role": "user", "name": speaker, "content": content, "at": at}


def _beam_chat(file: Path, number: int) -> Chat:
    conversations = []
    for batch in json.loads(file.read_bytes()):
        turns = [turn for exchange in batch["turns"] for turn in exchange]
        anchor = next(each["time_anchor"] for each in [batch, *turns] if each.get("time_anchor"))
        conversations.append([_beam_message(turn, _utc(anchor, "%B-%d-%Y")) for turn in turns])
    questions_file = file.with_name(f"{number}.q.json")
    if not questions_file.exists():
        questions_file = file.parent / "probing_questions" / "probing_questions.json"
    questions = [
        Question(item["question"], evidence, category)
        for category, items in json.loads(questions_file.read_bytes()).items()
        for item in items
        if (evidence := frozenset(_ids_under(item.get("source_chat_ids"))))
    ]
    return Chat(f"beam-{number}", conversations, questions)


def _beam_message(turn: dict[str, Any], at: str) -> dict[str, str]:
    content = BEAM_MARKER.sub("", turn["content"])
    return {"id": str(turn["id"]), "role": turn["role"], "content": content, "at": at}


def _ids_under(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _ids_under(each)
    elif value is not None:
        yield str(value)


def _utc(text: str, layout: str) -> str:
    return datetime.strptime(text, layout).replace(tzinfo=UTC).isoformat()
