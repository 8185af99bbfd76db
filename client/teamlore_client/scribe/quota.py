"""The daily limit on the careful-reader calls that hooks make, across all repositories."""

import os
import shutil
import time
from contextlib import suppress

from teamlore_client.private_files import read_json, state_folder, write_json

TURNS_PER_CALL = 10
DEFAULT_DAILY_CALLS = 20
# Calls allowed each day before any turns are counted, so that short conversations are read too.
SPARE_CALLS = 2


def daily_calls() -> int:
    with suppress(KeyError, ValueError):
        return max(int(os.environ["TEAMLORE_SCRIBE_DAILY_CALLS"]), 0)
    return DEFAULT_DAILY_CALLS


class DailyQuota:
    """Today's usage. Each entry is a file, because several scribes may write at once."""

    def __init__(self) -> None:
        self.day = time.strftime("%Y-%m-%d")
        self._folder = state_folder() / "scribe" / self.day

    def used(self, what: str) -> int:
        return sum(read_json(file).get(what, 0) for file in self._folder.glob("*.json"))

    def is_used_up(self) -> bool:
        return self.used("calls") >= daily_calls()

    def allows(self, turns: int) -> bool:
        """Whether one more call may be spent on this many user turns."""
        earned = SPARE_CALLS + (self.used("turns") + turns) // TURNS_PER_CALL
        return self.used("calls") < earned and not self.is_used_up()

    def record(self, *, calls: int = 0, turns: int = 0) -> None:
        name = f"{time.time_ns()}-{os.getpid()}.json"
        write_json(self._folder / name, {"calls": calls, "turns": turns})
        for folder in self._folder.parent.iterdir():
            if folder.name < self.day:
                shutil.rmtree(folder, ignore_errors=True)
