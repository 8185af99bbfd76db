"""The scribe that the hooks start. One runs for a connection, until nothing more is due."""

import re
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

from teamlore_client import Conflict, NotFound, Teamlore, TeamloreError, Unavailable
from teamlore_client.hooks import capture, scribe
from teamlore_client.hooks.hook import Hook, state_of
from teamlore_client.hooks.state import Marks
from teamlore_client.hooks.transcript import Transcript
from teamlore_client.private_files import read_json
from teamlore_client.scribe.allowance import TURNS_PER_CALL, Allowance, daily_calls
from teamlore_client.scribe.answering import read_stretch
from teamlore_client.scribe.process import BadAnswer, ReaderFailed, ending_cleanly
from teamlore_client.scribe.readers import Agent, Reader, agent_reader
from teamlore_client.text import one_line
from teamlore_client.types import Filed, NewReading, Record

# After this long without a line, a conversation counts as over, however it ended.
_OVER_SECONDS = 3600
_NETWORK_SECONDS = 60
_MOST_SHOWN = 8


class _Disconnected(Exception):
    """The person ran `lore connect --undo` or `--no-scribe` meanwhile."""


class Scribe:
    def __init__(self, connection_file: Path) -> None:
        self._file = connection_file
        self._state = state_of(self._connection())

    def serve(self) -> None:
        # A hook that found the lock taken may have left a request just as this was leaving.
        while scribe.requests(self._state) and (lock := scribe.try_lock(self._state)):
            with lock:
                while requests := scribe.requests(self._state):
                    self._connection()
                    if due := {f: r for f, r in requests.items() if r["at"] <= time.time()}:
                        self._take_up(due)
                    else:
                        time.sleep(1)

    def _connection(self) -> dict:
        connection = read_json(self._file)
        if not connection.get("scribe"):
            raise _Disconnected
        return connection

    def _take_up(self, due: dict[Path, dict]) -> None:
        for file in due:
            file.unlink(missing_ok=True)
        connection = self._connection()
        try:
            self._send_last_lines(connection)
            with Teamlore(connection["url"], connection["token"], retries=2) as lore:
                self._read(lore, connection["scope"], self._least_turns(list(due.values())))
        except Unavailable:
            # The hooks tell the person of an outage, and the server keeps what waits.
            return
        except (TeamloreError, OSError) as error:
            self._report(str(error))

    def _send_last_lines(self, connection: dict) -> None:
        """The hook that asked for this reading may have run out of time."""
        url, token, scope = (connection[name] for name in ("url", "token", "scope"))
        hook = Hook({}, url=url, token=token, scope=scope, state=self._state)
        hook.deadline = time.monotonic() + _NETWORK_SECONDS
        capture.catch_up(hook)
        if message := hook.output().get("systemMessage"):
            self._tell(message)

    def _least_turns(self, due: list[dict]) -> dict[str, int]:
        """The conversations that may be read now, each with the unread turns that it needs."""
        urgent = {request["path"] for request in due if not request["is_pause"]}
        paused = {request["path"] for request in due}
        least: dict[str, int] = {}
        for transcript in Transcript.followed(self._state):
            path = str(transcript.path)
            if transcript.key and (path in urgent or _is_over(transcript.path)):
                least[transcript.key] = 1
            elif transcript.key and path in paused:
                least.setdefault(transcript.key, TURNS_PER_CALL)
        return least

    def _read(self, lore: Teamlore, scope: str, least: dict[str, int]) -> None:
        allowance = Allowance()
        set_aside = Marks(self._state, "scribe set aside", allowance.day)
        rows = [row for row in lore.conversations(scope=scope, waiting=True) if row["key"] in least]
        for row in sorted(rows, key=lambda row: -row["waiting_turns"]):
            if row["key"] in set_aside:
                continue
            try:
                self._read_one(lore, row, least[row["key"]], allowance)
            except (Conflict, NotFound):
                # It changed or was erased while it was being read.
                continue
            except BadAnswer as error:
                # Being the longest, it would otherwise use up every call.
                self._report(error.detail)
                set_aside.add(row["key"])

    def _read_one(self, lore: Teamlore, row: Record, least: int, allowance: Allowance) -> None:
        turns = max(row["waiting_turns"], 1)
        while turns >= least:
            if allowance.is_capped():
                self._report_cap(allowance)
            if not allowance.covers(turns):
                return
            if not (outcome := read_stretch(lore, row["id"], self._reader(allowance))):
                return
            self._announce(row["key"], outcome.changes)
            left = lore.conversation(row["id"])["waiting_turns"]
            allowance.note(turns=max(turns - left, 0))
            turns = left

    def _reader(self, allowance: Allowance) -> Reader:
        claude = agent_reader(Agent.CLAUDE)

        def counted(reading: NewReading) -> Record:
            self._connection()
            if allowance.is_capped():
                raise ReaderFailed("Its answer was unusable, and today's calls are used up.")
            allowance.note(calls=1)
            return claude.answer(reading)

        return Reader(claude.name, counted)

    def _announce(self, key: str, changes: Filed) -> None:
        self._connection()
        Marks(self._state, "scribe failures").clear()
        announced = Marks(self._state, "announced", key)
        for memory in changes["added"]:
            announced.add(memory["id"])
        if added := [dict(memory) for memory in changes["added"]]:
            self._tell(capture.receipt(added, "Teamlore's careful reader recorded:"))
        for heading, memories in (
            ("Teamlore's careful reader withdrew or replaced:", changes["ended"]),
            ("Teamlore's careful reader found conflicts to settle:", changes["conflicts"]),
        ):
            lines = [f"- {one_line(m['text'], 200)}\n  {m['url']}" for m in memories[:_MOST_SHOWN]]
            if more := len(memories) - len(lines):
                lines.append(f"- and {more} more, in the dashboard")
            if lines:
                self._tell("\n".join([heading, *lines]))

    def _report(self, cause: str) -> None:
        """Each cause is told once, until a reading succeeds. Ids and times do not make it new."""
        self._connection()
        kind = " ".join(word for word in cause.split() if not re.search(r"\d", word))
        if Marks(self._state, "scribe failures").add(kind):
            self._tell(
                f"Teamlore's careful reader failed. {cause.rstrip('.')}. The conversation still "
                "waits for it. `lore scribe` tries again now."
            )

    def _report_cap(self, allowance: Allowance) -> None:
        if daily_calls() and Marks(self._state, "scribe capped").add(allowance.day):
            self._tell(
                f"Teamlore's careful reader has reached its daily cap of {daily_calls()}, and goes "
                "on tomorrow. `lore scribe` reads what waits now."
            )

    def _tell(self, text: str) -> None:
        self._connection()
        scribe.leave_notice(self._state, text)


def _is_over(transcript: Path) -> bool:
    try:
        return transcript.stat().st_mtime < time.time() - _OVER_SECONDS
    except FileNotFoundError:
        return True


if __name__ == "__main__":
    # The hooks' own HTTP has no time limit.
    socket.setdefaulttimeout(_NETWORK_SECONDS)
    with suppress(_Disconnected), ending_cleanly():
        Scribe(Path(sys.argv[1])).serve()
