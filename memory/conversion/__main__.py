"""The child process. It reads a file on standard input, and writes its text or a refusal."""

import json
import os
import resource
import sys
from contextlib import suppress
from dataclasses import asdict

from lorecore import limits
from lorecore.errors import Problem
from memory.conversion.types import OUT_OF_MEMORY, Converted, refusal


def main(file_type: str, seconds: int, memory: int) -> None:
    # Other requests get the processor first.
    os.nice(5)
    # The parent watches time and memory too. These limits hold even if it is killed.
    for limit, value in (
        (resource.RLIMIT_CPU, seconds + 1),
        (resource.RLIMIT_AS, 2 * memory),
        (resource.RLIMIT_CORE, 0),
    ):
        # macOS refuses a limit on the address space.
        with suppress(ValueError, OSError):
            resource.setrlimit(limit, (value, value))
    try:
        reply = asdict(_converted(file_type, sys.stdin.buffer.read()))
    except MemoryError:
        sys.exit(OUT_OF_MEMORY)
    except Problem as problem:
        reply = {"detail": problem.detail, "code": problem.code}
    json.dump(reply, sys.stdout)


def _converted(file_type: str, data: bytes) -> Converted:
    """Only the reader that is needed is imported, since each takes a tenth of a second."""
    if file_type == "pdf":
        from memory.conversion.pdf import read_pdf as read
    elif file_type == "docx":
        from memory.conversion.markup import read_docx as read
    elif file_type == "html":
        from memory.conversion.markup import read_html as read
    else:
        from memory.conversion.plain import read_text

        return _within_limit(read_text(data, file_type))
    try:
        return _within_limit(read(data))
    except (Problem, MemoryError):
        raise
    except RecursionError:
        raise refusal("damaged_file", "its elements are nested too deeply to read.") from None
    except Exception:
        # Parsers raise errors of almost any class when their input is damaged.
        raise refusal("damaged_file", "it is damaged or cut off, and cannot be read.") from None


def _within_limit(converted: Converted) -> Converted:
    limits.check_size("file", len(converted.text), limits.DOCUMENT)
    return converted


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
