"""Queues requests for the background scribe, starts it, and shows its notices."""

import os
import sys
import time
from contextlib import suppress
from io import BufferedWriter
from pathlib import Path

from teamlore_client.hooks import detached
from teamlore_client.hooks.capture import own_transcript
from teamlore_client.hooks.hook import Hook
from teamlore_client.private_files import read_json, write_json
from teamlore_client.transcripts import digest

DEFAULT_PAUSE_SECONDS = 180.0
_MAX_NOTICES = 4


def read_after_pause(hook: Hook) -> None:
    _request(hook, is_pause=True)


def read_now(hook: Hook) -> None:
    _request(hook, is_pause=False)


def end_pause(hook: Hook) -> None:
    _request_file(hook, is_pause=True).unlink(missing_ok=True)


def show_notices(hook: Hook) -> None:
    if not hook.event.reaches_person:
        return
    for file in sorted(hook.state.glob("notices/*.json"))[:_MAX_NOTICES]:
        text = read_json(file).get("text")
        # If two hooks race, the one that deletes the file shows it.
        with hook.output_lock, suppress(FileNotFoundError):
            file.unlink()
            hook.tell_person(str(text))


def leave_notice(state: Path, text: str) -> None:
    write_json(state / "notices" / f"{time.time_ns():020}.json", {"text": text})


def requests(state: Path) -> dict[Path, dict]:
    return {file: found for file in state.glob("due/*.json") if (found := read_json(file))}


def try_lock(state: Path) -> BufferedWriter | None:
    """The scribe's lock, if it is free. It is held until the file closes or the process dies."""
    file = (state / "scribe.lock").open("ab")
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        file.close()
        return None
    return file


def _request(hook: Hook, *, is_pause: bool) -> None:
    if not hook.scribe_connection or not (transcript := own_transcript(hook)):
        return
    at = time.time() + (_pause_seconds() if is_pause else 0)
    request = {"path": str(transcript.path), "at": at, "is_pause": is_pause}
    write_json(_request_file(hook, is_pause=is_pause), request)
    if not is_pause:
        end_pause(hook)
    if lock := try_lock(hook.state):
        lock.close()
        connection = str(hook.scribe_connection.absolute())
        detached.start("teamlore_client.scribe.background", [connection], hook.state / "scribe.log")


def _request_file(hook: Hook, *, is_pause: bool) -> Path:
    return hook.state / "due" / f"{digest(hook.event.session, is_pause)}.json"


def _pause_seconds() -> float:
    with suppress(KeyError, ValueError):
        if 0 <= (seconds := float(os.environ["TEAMLORE_SCRIBE_PAUSE"])) <= 3600:
            return seconds
    return DEFAULT_PAUSE_SECONDS
