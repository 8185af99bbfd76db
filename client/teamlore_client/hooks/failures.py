"""Reads a failed command: whether it is an error at all, and the part that says what went wrong."""

import re

from teamlore_client.hooks.scrubbing import scrubbed, without_keys
from teamlore_client.text import clean, one_line, without_private

_MAX_ERROR_LENGTH = 1500
_MAX_LINE_LENGTH = 400
_MAX_COMMAND_LENGTH = 200
# Scrubbing reads this far past a cut, so that it finds a secret that straddles it.
_MARGIN = 400
_READ_FROM_EACH_END = 50_000
_LAST_LINES = 4
# Ctrl-C, a closed pipe and a request to stop.
_INTERRUPTED = (130, 141, 143)
# These answer a question with their exit status, or only show things.
_QUESTION = (
    r"(?:! )?(?:[ef]?grep|rg|ag|ack|test|\[\[?|diff|cmp|which|type|command -v|pgrep|lsof|false|true"
    r"|ls|cat|head|tail|find|stat|wc|sort|sed -n|cd|echo|printf|sleep"
    r"|git (?:grep|diff|check-ignore|merge-base))(?: |$)"
)
_ERROR_LINE = (
    r"(?i)err(?:or|!)|exception|fatal|fail|panic|denied|refus|reject|invalid|unable|cannot|can't"
    r"|could ?n[o']t|not found|no such|missing|unsupported|timed out|too (?:many|long|large)|^E  "
)
_STACK_FRAME = r"at \S|File \"|[\^~ ]++$"


def is_question(command: str) -> bool:
    return all(re.match(_QUESTION, part) for part in _parts(command))


def is_error(command: str, exit_status: int | None, output: str) -> bool:
    """A `grep` that finds nothing has failed too, but nothing has gone wrong."""
    if not (command.strip() and output.strip()) or exit_status in _INTERRUPTED:
        return False
    if is_question(command):
        return False
    ends_in_a_question = re.match(_QUESTION, _parts(command)[-1])
    return not ends_in_a_question or bool(re.search(_ERROR_LINE, output[-_READ_FROM_EACH_END:]))


def short_command(command: str) -> str:
    """Without a heredoc's text, which is a file's content."""
    start = without_private(without_keys(command)).partition("<<")[0]
    return one_line(scrubbed(start[: _MAX_COMMAND_LENGTH + _MARGIN]), _MAX_COMMAND_LENGTH)


def error_in(output: str, room: int = _MAX_ERROR_LENGTH) -> str:
    """The lines that tell the error, in their order, scrubbed."""
    output = without_private(without_keys(output))
    if len(output) > 2 * _READ_FROM_EACH_END:
        head, tail = output[:_READ_FROM_EACH_END], output[-_READ_FROM_EACH_END:]
        output = head.rpartition("\n")[0] + "\n" + tail.partition("\n")[2]
    # A variable's value in a Kubernetes manifest is on the line after its name.
    output = re.sub(r"\n[ \t]{0,40}+value: ", " value: ", clean(output))
    lines = list(dict.fromkeys(line.strip() for line in output.splitlines()))
    lines = [line for line in lines if line and not re.match(_STACK_FRAME, line)]
    errors = [at for at, line in enumerate(lines) if re.search(_ERROR_LINE, line)]
    last = range(len(lines) - 1, -1, -1)
    # The first error is often the cause, and the last lines are the tool's own account of it.
    wanted = [*errors[:2], *last[:_LAST_LINES], *errors, *(at + 1 for at in errors), *last]
    chosen: dict[int, str] = {}
    for at in (at for at in dict.fromkeys(wanted) if at < len(lines)):
        line = scrubbed(lines[at][: _MAX_LINE_LENGTH + _MARGIN])[:_MAX_LINE_LENGTH]
        if (room := room - len(line) - 1) < 0:
            break
        chosen[at] = line
    return "\n".join(chosen[at] for at in sorted(chosen))


def _parts(command: str) -> list[str]:
    unquoted = re.sub(r"'[^']*+'|\"[^\"]*+\"", "''", command[:5000])
    parts = (part.strip(" \t()") for part in re.split(r"&&|[;|\n]", unquoted))
    return [part for part in parts if part] or [""]
