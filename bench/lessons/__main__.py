"""How often a failed command gets its lesson, a wrong one, or one where there is none.

    python -m bench.lessons [development|test]

Each failure goes the hook's way: it is shortened and scrubbed, and then looked up through the API.
The lessons and the failures are model-written. Tune on the development set only.
"""

import argparse
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from bench.stack import in_process
from teamlore_client.hooks import failures

DATA = Path(__file__).with_name("data")
WITHOUT_A_LESSON = {"near": "near misses", "none": "ordinary failures"}


def read_lessons() -> list[list[str]]:
    lines = (DATA / "lessons.txt").read_text().splitlines()
    return [line.split(" | ", 1) for line in lines if not line.startswith("#")]


def read_failures(split: str) -> Iterator[tuple[str, str, str]]:
    for entry in (DATA / f"failures.{split}.txt").read_text().split("\n=== ")[1:]:
        heading, output = entry.split("\n", 1)
        label, command = heading.split(" $ ", 1)
        yield label, command, output


def measure(splits: list[str]) -> None:
    from bench.context.team import Team

    team, lessons = Team("lessons"), read_lessons()
    scope = team.project("code")
    team.post(
        "/memories", [{"scope": scope, "kind": "lesson", "text": text} for _, text in lessons]
    )
    team.embed()
    label_of = {text: label for label, text in lessons}
    for split in splits:
        counts: Counter[tuple[str, str]] = Counter()
        seconds = []
        for label, command, output in read_failures(split):
            lesson = None
            if failures.is_error(command, 1, output):
                body = {
                    "command": failures.short_command(command),
                    "output": failures.error_in(output),
                }
                started = time.perf_counter()
                lesson = team.post("/context/lesson", {"scope": scope, **body})["lesson"]
                seconds.append(time.perf_counter() - started)
            is_right = lesson and label_of[lesson["text"]] == label
            outcome = "right" if is_right else "wrong" if lesson else "silent"
            counts[WITHOUT_A_LESSON.get(label, "with a lesson"), outcome] += 1
            if outcome == "wrong" or (outcome == "silent" and label not in WITHOUT_A_LESSON):
                print(f"  {outcome}: {label}, {command}: {lesson['text'][:70] if lesson else ''}")
        print(f"{split}: {len(lessons)} lessons, median {statistics.median(seconds) * 1000:.0f} ms")
        for group in ("with a lesson", *WITHOUT_A_LESSON.values()):
            outcomes = (f"{counts[group, each]} {each}" for each in ("right", "wrong", "silent"))
            print(f"  {group}: {', '.join(outcomes)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.lessons", description=__doc__)
    parser.add_argument("sets", nargs="*", default=["development"], help="development or test")
    sets = parser.parse_args().sets
    with in_process():
        measure(sets)
