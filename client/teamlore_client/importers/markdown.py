"""Imports Markdown: each bullet or paragraph becomes one memory."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time
from itertools import zip_longest
from pathlib import PurePath
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from teamlore_client.front_matter import load as load_front_matter
from teamlore_client.importers.records import FileReport, ImportedMemory
from teamlore_client.text import clean
from teamlore_client.transcripts import CONTEXT_TAG, digest

MAX_MEMORY_LENGTH = 4000
# A lead-in is the line that introduces a list. It is repeated before each bullet.
_MAX_LEAD_IN_LENGTH = 1000
_HEADING_KINDS = {
    "rejection": r"rejections?|rejected( \w+)?|ruled out",
    "constraint": r"(\w+ )?(rules|constraints)|don'?ts|never|do not",
    "decision": r"(\w+ )?decisions?",
    "lesson": r"lessons?( learn(ed|t))?|gotchas|pitfalls",
    "preference": r"(\w+ )?preferences?",
    "question": r"(open )?questions",
    "task": r"(open )?tasks|to-? ?dos?|priorities|next steps",
    "plan": r"plans?|roadmap",
    "skill": r"skills",
    "episode": r"episodes",
    "summary": r"summaries",
    "fact": r"(\w+ )?facts|notes|memory|memories|general|misc",
}
_RULE = re.compile(r"\W*(important\W+)?(never|always|do not|don['’]t|(you )?must)\b", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
# Matches Teamlore's own rules block, served context, private text and HTML comments.
_NOT_MEMORY = re.compile(
    r"<!-- teamlore:begin.*?(?:teamlore:end -->|\Z)"
    rf"|^<{CONTEXT_TAG}\b.*?(?:</{CONTEXT_TAG}>|\Z)"
    r"|(?<!`)(?i:<private>.*?(?:</private>|\Z))"
    r"|(?<!`)<!--(?:(?!<!--).)*?-->",
    re.DOTALL | re.MULTILINE,
)
_LIST_MARKER = re.compile(r"\s*(?:[-*+]|\d+[.)])\s*")
_CHECKBOX = re.compile(r"\[([ xX])\]\s+")
_ONLY_A_LINK = re.compile(r"@\S+|\[[^\]]*\]\([^)]*\.md\)")
_NOT_SPACE = re.compile(r"\S")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_CLOCK = re.compile(r"(?:^\W*|\()([01]?\d|2[0-3]):([0-5]\d)\b(?:\s*([ap]m)\b)?", re.IGNORECASE)


def is_memory_file(path: PurePath) -> bool:
    """Whether a Markdown file that was found in a folder is an agent's memory."""
    name = path.name.lower()
    known = name.endswith("memory.md") or name in ("claude.md", "agents.md")
    return known or bool(_DAY.match(name)) or path.parent.name.lower() == "memory"


def read_markdown(text: str, report: FileReport, scope: str) -> Iterator[ImportedMemory]:
    # Pasted text has no-break spaces, and a dash before one does not start a bullet.
    text = _normalised(clean(text)).replace("\xa0", " ")
    front_matter, text = _split_front_matter(text, report)
    if front_matter.get("type") == "user" and not scope.startswith("person:"):
        report.notice(1, "this file is about you, and is only imported into your own scope")
        return
    name = PurePath(report.file).name
    day = _day_of(name)
    tags = front_matter.get("tags")
    tags = tags.split(",") if isinstance(tags, str) else tags
    tags = [str(tag).strip() for tag in tags] if isinstance(tags, list) else []
    metadata = {key: value for key, value in front_matter.items() if key != "tags"}
    for line, headings, body in _blocks(_NOT_MEMORY.sub(_blank, text)):
        kind = _kind_of(body, headings, front_matter, is_log=day is not None)
        fields: dict[str, Any] = {"tags": tags, "metadata": metadata | {"source_file": name}}
        if day:
            fields["occurred_at"] = _entry_time(day, body, *reversed(headings))
        if checkbox := _CHECKBOX.match(body):
            is_open = checkbox[1] == " "
            kind = "task" if is_open else "episode"
            body = ("" if is_open else "Done: ") + body[checkbox.end() :]
        # "Has no `Key`" means nothing without the heading that it stood under.
        subject = headings[-1] if headings and not _heading_kind(headings[-1]) else ""
        for part in _split_text(body):
            full_text = f"{subject}: {part}" if subject else part
            yield ImportedMemory(digest(" ".join(full_text.split())), full_text, kind, line, fields)


def _normalised(text: str) -> str:
    """Normalise to NFC in pieces, because a long run of combining marks takes quadratic time."""
    return re.sub(r".{1,4000}", lambda piece: unicodedata.normalize("NFC", piece[0]), text)


def _blank(match: re.Match[str]) -> str:
    """Keep only a match's newlines, so that later lines keep their numbers."""
    return "\n" * match[0].count("\n")


def _split_front_matter(text: str, report: FileReport) -> tuple[dict, str]:
    found = _FRONT_MATTER.match(text)
    if not found or not re.match(r"\s*[\w-]+:", found[1]):
        return {}, text
    try:
        fields = load_front_matter(found[1])
    except ValueError as error:
        # Agents write `description: a: b`, which YAML refuses.
        pairs = re.findall(r"^([\w-]+):(.*)", found[1], re.MULTILINE)
        fields = {name: value.strip() for name, value in pairs}
        report.notice(1, f"{error}, and was read line by line")
    return fields if isinstance(fields, dict) else {}, _blank(found) + text[found.end() :]


def _blocks(text: str) -> Iterator[tuple[int, list[str], str]]:
    """Yield each block's line number, its headings (without the title) and its Markdown."""
    lines = [line.rstrip() for line in text.split("\n")]
    tokens = MarkdownIt("commonmark").enable("table").disable("inline").parse("\n".join(lines))
    nodes = SyntaxTreeNode(tokens).children
    has_one_title = sum(node.tag == "h1" for node in nodes) == 1
    headings: dict[str, str] = {}
    lead_in = None
    # `next_sibling` would search the whole list each time.
    for node, following in zip_longest(nodes, nodes[1:]):
        if node.type == "heading":
            title = " ".join(node.children[0].content.split())[:200]
            headings = {level: text for level, text in headings.items() if level < node.tag}
            if node.tag != "h1" or not has_one_title or _heading_kind(title):
                headings[node.tag] = title
            continue
        for item in node.children if node.type.endswith("_list") else [node]:
            start, end = item.map or (0, 0)
            body = _source(item, lines[start:end])
            if _introduces(item, body, following):
                lead_in = body
            elif any(map(str.isalnum, body)) and not _ONLY_A_LINK.fullmatch(body):
                joint = " " if item.type == "list_item" else "\n"
                yield start + 1, list(headings.values()), joint.join(filter(None, [lead_in, body]))
        if node.type != "paragraph":
            lead_in = None


def _source(node: SyntaxTreeNode, lines: list[str]) -> str:
    text = "\n".join(lines).strip()
    if node.type == "list_item" and (marker := _LIST_MARKER.match(text)):
        text = text[marker.end() :]
    blocks = node.children if node.type == "list_item" else [node]
    is_prose = [block.type for block in blocks] == ["paragraph"]
    return re.sub(r"\n\s*", " ", text) if is_prose else text


def _introduces(node: SyntaxTreeNode, body: str, following: SyntaxTreeNode | None) -> bool:
    """Whether this is a lead-in such as "Never do these:", which the next block depends on."""
    if node.type != "paragraph" or following is None or len(body) > _MAX_LEAD_IN_LENGTH:
        return False
    continues = following.type in ("bullet_list", "ordered_list", "fence", "code_block", "table")
    return continues and body.rstrip("*_ ").endswith((":", "："))


def _heading_kind(heading: str) -> str | None:
    words = re.sub(r"^\W+|(?<=\w)\W+$", "", heading).lower()
    return next(
        (kind for kind, names in _HEADING_KINDS.items() if re.fullmatch(names, words)), None
    )


def _kind_of(body: str, headings: list[str], front_matter: dict, *, is_log: bool) -> str:
    for heading in reversed(headings):
        if (kind := _heading_kind(heading)) and kind != "fact":
            return kind
    if is_log:
        return "episode"
    if _RULE.match(body):
        return "constraint"
    return "preference" if front_matter.get("type") == "feedback" else "fact"


def _day_of(name: str) -> date | None:
    try:
        return date.fromisoformat(name[:10]) if _DAY.match(name) else None
    except ValueError:
        return None


def _entry_time(day: date, *texts: str) -> str:
    """Return the local time in an entry or its heading, or else noon UTC of its day."""
    moment = datetime.combine(day, time(12), UTC)
    if clock := next(filter(None, (_CLOCK.search(text.split("\n")[0]) for text in texts)), None):
        hour = int(clock[1])
        if clock[3]:
            hour = hour % 12 + (12 if clock[3].lower() == "pm" else 0)
        # A day at either end of the calendar has no local time.
        with suppress(ValueError, OverflowError, OSError):
            moment = datetime.combine(day, time(hour, int(clock[2]))).astimezone(UTC)
    return min(moment, datetime.now(UTC)).isoformat()


def _split_text(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > MAX_MEMORY_LENGTH:
        last = start + MAX_MEMORY_LENGTH
        middle = last - MAX_MEMORY_LENGTH // 2
        breaks = (text.rfind(mark, middle, last) for mark in ("\n", ". ", " "))
        end = next((place + 1 for place in breaks if place > 0), last)
        yield text[start:end].strip()
        start = word.start() if (word := _NOT_SPACE.search(text, end)) else len(text)
    yield text[start:]
