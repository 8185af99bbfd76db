"""Converts a file in a child process, so that no file can exhaust or crash the server."""

import json
import logging
import os
import subprocess
import sys
import tempfile
import time
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import psutil
from django.conf import settings
from filelock import FileLock, Timeout

from lorecore import limits, long_work
from lorecore.errors import Invalid, RateLimited, TooLarge, Unavailable
from lorecore.long_work import Line
from memory.conversion.detection import file_type
from memory.conversion.plain import read_text
from memory.conversion.types import OUT_OF_MEMORY, Converted, FileType, refusal

logger = logging.getLogger(__name__)

# Each conversion may take a core and a gigabyte, so more than this are refused.
SLOTS = 2
RETRY_SECONDS = 5
POLL_SECONDS = 0.02
# Decoding this much text takes less time than starting a process.
LARGEST_INLINE = 256 * 1024
# The child gets none of the server's secrets.
_VARIABLES = ("PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH")


def convert(name: str, data: bytes) -> Converted:
    limits.check_size("file", len(data), limits.FILE_BYTES, "bytes")
    found = file_type(name, data)
    is_quick = found in ("markdown", "text") and len(data) <= LARGEST_INLINE
    long_work.move_if(Line.WRITE, lambda: not is_quick)
    if is_quick:
        converted = read_text(data, found)
    else:
        with _take_slot():
            converted = _in_child(found, data)
    if not converted.text.strip():
        advice = " If it is scanned or holds only pictures, run it through OCR."
        raise refusal("empty_file", "it holds no text." + advice * (found in ("pdf", "docx")))
    return converted


def _take_slot() -> AbstractContextManager[object]:
    """Slots are file locks, so all of a server's processes share them, and a crash frees one."""
    for number in range(SLOTS):
        slot = FileLock(Path(settings.TEAMLORE_DATA_DIR, f"conversion-{number}.lock"))
        with suppress(Timeout):
            return slot.acquire(blocking=False)
    raise RateLimited(
        "The server is converting other files. Try again shortly.", retry_after=RETRY_SECONDS
    )


def _in_child(found: FileType, data: bytes) -> Converted:
    bounds = (str(limits.CONVERSION_SECONDS), str(limits.CONVERSION_BYTES))
    command = [sys.executable, "-P", "-m", "memory.conversion", found, *bounds]
    environment = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as result:
        given.write(data)
        given.seek(0)
        # A parser's complaints may quote the file, so they stay out of the log.
        with psutil.Popen(
            command, stdin=given, stdout=result, stderr=subprocess.DEVNULL, env=environment
        ) as child:
            try:
                _check_exit(_wait(child))
            finally:
                with suppress(psutil.NoSuchProcess):
                    child.kill()
        result.seek(0)
        reply = json.load(result)
    if "detail" in reply:
        raise (TooLarge if reply["code"] == TooLarge.code else Invalid)(**reply)
    return Converted(**reply)


def _wait(child: psutil.Popen) -> int:
    deadline = time.monotonic() + limits.CONVERSION_SECONDS
    while (status := child.poll()) is None:
        if time.monotonic() > deadline:
            raise TooLarge(
                f"file: reading it took more than {limits.CONVERSION_SECONDS} seconds. Split it."
            )
        with suppress(psutil.NoSuchProcess):
            if child.memory_info().rss > limits.CONVERSION_BYTES:
                return OUT_OF_MEMORY
        time.sleep(POLL_SECONDS)
    return status


def _check_exit(status: int) -> None:
    megabytes = limits.CONVERSION_BYTES >> 20
    if status == OUT_OF_MEMORY:
        raise TooLarge(f"file: reading it needs more than {megabytes:,} MB of memory. Split it.")
    if status < 0:
        # PDFium aborts when it is refused memory.
        advice = f"it is damaged, or reading it needs more than {megabytes:,} MB of memory."
        raise refusal("damaged_file", advice)
    if status:
        logger.error("`python -m memory.conversion` exited with status %s.", status)
        raise Unavailable("The server could not start its file converter.")
