"""Recent commit messages, as one document for each month.

A month's log only grows at its end, so a second import leaves only the new commits to be read.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from teamlore_client.importers.checkout import git
from teamlore_client.importers.records import Document
from teamlore_client.text import clean, one_line

MONTHS = 3
MOST_COMMITS = 5_000
LONGEST_BODY = 4_000
_TRAILER = re.compile(r"(?im)^(?:[a-z-]{2,30}-by|change-id|cc): .*")
# A line that would start a heading or a block of code, and so hide the next commit's heading.
_MARKUP = re.compile(r"(?m)^ {0,3}(?=#|```|~~~|===|---)")


def commit_logs(folder: Path) -> Iterator[Document]:
    """The latest months in which the default branch has commits, oldest first."""
    months: dict[str, list[str]] = defaultdict(list)
    commits = _commits(folder)
    for id, day, author, subject, body in reversed(commits):
        if not author.endswith("[bot]"):
            words = _MARKUP.sub(r"\\", _TRAILER.sub("", clean(body))).strip()[:LONGEST_BODY]
            heading = f"## {day} {id[:10]} {one_line(subject, 300)}"
            months[day[:7]].append(f"{heading}\n\n{words}\n\n" if words else f"{heading}\n\n")
    # The oldest month of a log that was cut short would lose commits at each import.
    whole = sorted(months)[len(commits) == MOST_COMMITS and len(months) > 1 :]
    # Several repositories may share a project, and the first commit tells them apart.
    origin = (git(folder, "rev-list", "--max-parents=0", "--first-parent", "HEAD") or "")[:10]
    for month in whole[-MONTHS:]:
        text = f"# Commits of {month}\n\n{''.join(months[month])}"
        yield Document(f"commits-{month}.md", text.encode(), key=f"git:{origin}/{month}")


def _commits(folder: Path) -> list[list[str]]:
    options = ["--no-merges", "--no-show-signature", "--encoding=UTF-8", f"-{MOST_COMMITS}", "-z"]
    for branch in ("origin/HEAD", "origin/main", "origin/master", "HEAD"):
        log = git(folder, "log", *options, "--format=%H%n%cs%n%an%n%s%n%b", branch, "--")
        if log is not None:
            return [entry.split("\n", 4) for entry in log.split("\0") if entry]
    return []
