"""Overviews and digests as replies, and the digest as a webhook's weekly report."""

from datetime import datetime

from typing_extensions import TypedDict

from lorecore.reports import Report
from memory.api.schema import fill
from memory.briefings.digest import Digest, digest
from memory.briefings.entries import Entry, Section
from permissions.actor import Actor
from permissions.models import Scope

# A chat message is read at a glance, so it lists fewer than the JSON does.
LINES_IN_A_MESSAGE = 5


class BriefingEntryShape(TypedDict):
    id: str
    url: str
    # A memory's kind, or "document".
    kind: str
    text: str
    reason: str | None
    replaced: str | None
    paths: list[str]
    scope: str
    author: str
    acting_for: str | None
    at: datetime
    due_at: datetime | None
    warnings: list[str]


class BriefingSectionShape(TypedDict):
    heading: str
    entries: list[BriefingEntryShape]
    # With those that were left out.
    total: int
    url: str


class DigestShape(TypedDict):
    scope: str
    title: str
    since: datetime
    until: datetime
    url: str
    sections: list[BriefingSectionShape]


def present_entry(entry: Entry) -> BriefingEntryShape:
    return fill(BriefingEntryShape, entry, warnings=list(entry.warnings))


def present_section(section: Section) -> BriefingSectionShape:
    return fill(BriefingSectionShape, section, entries=list(map(present_entry, section.entries)))


def present_digest(made: Digest) -> DigestShape:
    return fill(DigestShape, made, sections=list(map(present_section, made.sections)))


def weekly_digest(*, actor: Actor, scope: Scope, since: datetime, until: datetime) -> Report | None:
    """None for a week in which nothing changed and nothing waits."""
    made = digest(actor=actor, scope=scope.label, since=since, until=until)
    if not made.sections:
        return None
    sections = {section.heading: _lines(section) for section in made.sections}
    return Report(data=present_digest(made), title=made.title, sections=sections, url=made.url)


def _lines(section: Section) -> list[str]:
    lines = [entry.in_words for entry in section.entries[:LINES_IN_A_MESSAGE]]
    more = section.total - len(lines)
    return [*lines, f"And {more:,} more."] if more else lines
