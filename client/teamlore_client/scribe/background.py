"""The background process that the hooks start, one per connection. It exits when idle."""

import re
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

from teamlore_client import Conflict, NotFound, Teamlore, TeamloreError, Unavailable
from teamlore_client.hooks import capture, scribe
from teamlore_client.hooks.events import Event, Kind
from teamlore_client.hooks.hook import Hook, state_of
from teamlore_client.hooks.state import DiskSet
from teamlore_client.hooks.transcript import Transcript
from teamlore_client.private_files import read_json
from teamlore_client.scribe.process import BadAnswer, ReaderFailed, exit_on_termination
from teamlore_client.scribe.quota import TURNS_PER_CALL, DailyQuota, daily_calls
from teamlore_client.scribe.readers import AGENTS, Reader, agent_reader
from teamlore_client.scribe.readings import answer_reading
from teamlore_client.text import one_line
from teamlore_client.types import Filed, NewReading, Record

# A conversation counts as ended after this long without a new line.
_IDLE_SECONDS = 3600
_NETWORK_SECONDS = 60
_MAX_SHOWN = 8


class _Disconnected(Exception):
    """The person ran `lore connect --undo` or `--no-scribe` meanwhile."""


class Scribe:
    def __init__(self, connection_file: Path) -> None:
        self._file = connection_file
        self._tool = connection_file.stem.rpartition("-")[0]
        self._state = state_of(self._connection())

    def serve(self) -> None:
        # Check again after unlocking: a hook may have queued a request while the lock was held.
        while scribe.requests(self._state) and (lock := scribe.try_lock(self._state)):
            with lock:
                while requests := scribe.requests(self._state):
                    self._connection()
                    if due := {f: r for f, r in requests.items() if r["at"] <= time.time()}:
                        self._handle(due)
                    else:
                        time.sleep(1)

    def _connection(self) -> dict:
        connection = read_json(self._file)
        if not connection.get("scribe"):
            raise _Disconnected
        return connection

    def _handle(self, due: dict[Path, dict]) -> None:
        for file in due:
            file.unlink(missing_ok=True)
        connection = self._connection()
        try:
            self._send_last_lines(connection)
            with Teamlore(connection["url"], connection["token"], retries=2) as lore:
                self._read(lore, connection["scope"], self._minimum_turns(list(due.values())))
        except Unavailable:
            # The hooks report outages, and the conversation stays unread on the server.
            return
        except (TeamloreError, OSError) as error:
            self._report(str(error))

    def _send_last_lines(self, connection: dict) -> None:
        """Send any unsent lines, since the hook that queued this request may have timed out."""
        url, token, scope = (connection[name] for name in ("url", "token", "scope"))
        hook = Hook(
            self._tool, Event(Kind.END), url=url, token=token, scope=scope, state=self._state
        )
        hook.deadline = time.monotonic() + _NETWORK_SECONDS
        capture.catch_up(hook)
        if message := hook.answer().message:
            self._notify(message)

    def _minimum_turns(self, due: list[dict]) -> dict[str, int]:
        """Map each conversation that may be read now to the unread turns it must have."""
        urgent = {request["path"] for request in due if not request["is_pause"]}
        paused = {request["path"] for request in due}
        minimum: dict[str, int] = {}
        for transcript in Transcript.followed(self._state):
            path = str(transcript.path)
            if transcript.key and (path in urgent or _is_idle(transcript.path)):
                minimum[transcript.key] = 1
            elif transcript.key and path in paused:
                minimum.setdefault(transcript.key, TURNS_PER_CALL)
        return minimum

    def _read(self, lore: Teamlore, scope: str, minimum: dict[str, int]) -> None:
        quota = DailyQuota()
        skipped = DiskSet(self._state, "scribe set aside", quota.day)
        unread = lore.conversations(scope=scope, waiting=True)
        rows = [row for row in unread if row["key"] in minimum]
        for row in sorted(rows, key=lambda row: -row["waiting_turns"]):
            if row["key"] in skipped:
                continue
            try:
                self._read_one(lore, row, minimum[row["key"]], quota)
            except (Conflict, NotFound):
                # It changed or was erased while it was being read.
                continue
            except BadAnswer as error:
                # Skip it for today. It sorts first, so retrying it would use up the quota.
                self._report(error.detail)
                skipped.add(row["key"])

    def _read_one(self, lore: Teamlore, row: Record, minimum: int, quota: DailyQuota) -> None:
        turns = max(row["waiting_turns"], 1)
        while turns >= minimum:
            if quota.is_used_up():
                self._report_cap(quota)
            if not quota.allows(turns):
                return
            if not (outcome := answer_reading(lore, row["id"], self._reader(quota))):
                return
            self._announce(row["key"], outcome.changes)
            left = lore.conversation(row["id"])["waiting_turns"]
            quota.record(turns=max(turns - left, 0))
            turns = left

    def _reader(self, quota: DailyQuota) -> Reader:
        reader = agent_reader(AGENTS[self._tool])

        def counted(reading: NewReading) -> Record:
            self._connection()
            if quota.is_used_up():
                raise ReaderFailed("Its answer was unusable, and today's calls are used up.")
            quota.record(calls=1)
            return reader.answer(reading)

        return Reader(reader.name, counted)

    def _announce(self, key: str, changes: Filed) -> None:
        self._connection()
        DiskSet(self._state, "scribe failures").clear()
        announced = DiskSet(self._state, "announced", key)
        for memory in changes["added"]:
            announced.add(memory["id"])
        if added := [dict(memory) for memory in changes["added"]]:
            self._notify(capture.describe_recorded(added, "Teamlore's careful reader recorded:"))
        for heading, memories in (
            ("Teamlore's careful reader withdrew or replaced:", changes["ended"]),
            ("Teamlore's careful reader found conflicts to settle:", changes["conflicts"]),
        ):
            lines = [f"- {one_line(m['text'], 200)}\n  {m['url']}" for m in memories[:_MAX_SHOWN]]
            if more := len(memories) - len(lines):
                lines.append(f"- and {more} more, in the dashboard")
            if lines:
                self._notify("\n".join([heading, *lines]))

    def _report(self, cause: str) -> None:
        """Report each error once until a reading succeeds, ignoring ids and times in it."""
        self._connection()
        kind = " ".join(word for word in cause.split() if not re.search(r"\d", word))
        if DiskSet(self._state, "scribe failures").add(kind):
            self._notify(
                f"Teamlore's careful reader failed. {cause.rstrip('.')}. The conversation still "
                "waits for it. `lore scribe` tries again now."
            )

    def _report_cap(self, quota: DailyQuota) -> None:
        if daily_calls() and DiskSet(self._state, "scribe capped").add(quota.day):
            self._notify(
                f"Teamlore's careful reader has reached its daily cap of {daily_calls()}, and goes "
                "on tomorrow. Run `lore scribe` to read the rest now."
            )

    def _notify(self, text: str) -> None:
        self._connection()
        scribe.leave_notice(self._state, text)


def _is_idle(transcript: Path) -> bool:
    try:
        return transcript.stat().st_mtime < time.time() - _IDLE_SECONDS
    except FileNotFoundError:
        return True


if __name__ == "__main__":
    # `hooks.api` sets no timeout of its own.
    socket.setdefaulttimeout(_NETWORK_SECONDS)
    with suppress(_Disconnected), exit_on_termination():
        Scribe(Path(sys.argv[1])).serve()
