"""The files that list memories as bullets: MEMORY.md, HEARTBEAT.md, topics and daily recaps."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from teamlore_client.importers.notes import is_personal, read_notes
from teamlore_client.importers.outline import split_front_matter
from teamlore_client.sync.entries import (
    Entry,
    Values,
    as_saved,
    hide_comments,
    is_recap,
    show_comments,
    stamp_of,
)
from teamlore_client.text import one_line
from teamlore_client.transcripts import digest

Memory = Mapping[str, Any]
MAIN = Path("MEMORY.md")
HEARTBEAT = Path("HEARTBEAT.md")
FOLDERS = ("contexts", "daily")
# Facts come last, so that a bullet added at the end of a file does not become a rule.
SECTIONS = {
    "constraint": "Constraints",
    "rejection": "Rejections",
    "decision": "Decisions",
    "lesson": "Lessons",
    "question": "Open questions",
    "task": "Tasks",
    "plan": "Plans",
    "preference": "Preferences",
    "skill": "Skills",
    "episode": "Episodes",
    "summary": "Summaries",
    "fact": "Facts",
}
_KINDS = {title: kind for kind, title in SECTIONS.items()}
_HEADING = re.compile(r"^## (.*)", re.MULTILINE)
_OPENING = "<!-- lore sync "
_HEADER = re.compile(rf"{_OPENING}(\S+) (\w+)\. ")
_DATABASE = re.compile(r"~~\. Database (\w+)\. -->")
_ADVICE = "Edit or add bullets, and keep their marks. To archive one, ~~strike it through~~."
_BULLET = re.compile(r"^[-*+] .*(?:\n+[ \t].*)*", re.MULTILINE)
_MARK = re.compile(r" ?<!-- ([\w-]{8,64}) ([0-9a-f]{12}) -->")
# It shows the server's state, so it is never read back.
_CLAIM = re.compile(r"^[ \t]*[-*+] Claimed by (?:agent|person):.*", re.MULTILINE)
_CLAIM_STARTS = ("  - Claimed by agent:", "  - Claimed by person:")
# Nor are these, which are edited in the memory's own file or found by a scan.
_CODE_LABELS = {"paths": "Only for the files", "gone": "Stale, gone from the code"}
_CODE = re.compile(rf"\n[ \t]*[-*+] (?:{'|'.join(_CODE_LABELS.values())}): .*")
_WHY = re.compile(r"\n[ \t]*[-*+] Why: ?(.*)")


def values_of(memory: Memory) -> Values:
    """Return the values that a memory's bullet holds."""
    lines = (line.rstrip() for line in as_saved(memory["text"]).split("\n"))
    reason = " ".join(as_saved(memory.get("reason") or "").split())
    return {"text": show_comments("\n".join(lines)), "reason": show_comments(reason) or None}


def bullet(memory: Memory) -> str:
    values = values_of(memory)
    text = re.sub(r"\n(?=.)", "\n  ", hide_comments(values["text"]))
    why = f"\n  - Why: {hide_comments(values['reason'])}" if values["reason"] else ""
    code = "".join(
        f"\n  - {label}: {hide_comments(one_line(', '.join(memory[name])))}"
        for name, label in _CODE_LABELS.items()
        if memory.get(name)
    )
    return f"- {text} <!-- {memory['id']} {stamp_of(values)} -->{why}{code}"


def _bullet_with_claim(memory: Memory) -> str:
    if not (claim := memory.get("claim")):
        return bullet(memory)
    until = _time(claim["expires_at"]).astimezone(UTC)
    return f"{bullet(memory)}\n  - Claimed by {claim['holder']} until {until:%Y-%m-%d %H:%M} UTC"


def render_all(
    memories: Sequence[Memory], *, scope: str, project: str, database: str = ""
) -> dict[Path, str]:
    """Every page, from memories in the order that they are to be listed."""
    header = f"{_OPENING}{scope} {project}. {_ADVICE} Database {database}. -->"
    days = defaultdict(list)
    for recap in filter(is_recap, memories):
        day = str(recap["provenance"].get("day") or recap["occurred_at"])[:10]
        days[re.sub(r"[^\d-]", "", day)].append(recap)
    listed = [memory for memory in memories if not is_recap(memory)]
    pages = {
        MAIN: _page(header, f"Memory of {scope}", _by_kind(listed)),
        HEARTBEAT: _page(header, f"Priorities of {scope}", _priorities(listed), _bullet_with_claim),
    }
    for path, topic in topic_files(memories).items():
        about = [memory for memory in memories if memory["topic"] == topic]
        pages[path] = _page(header, hide_comments(one_line(topic)), _by_kind(about))
    for day, recaps in days.items():
        pages[Path("daily", f"{day}.md")] = _page(header, day, {"Recap": recaps, "Notes": []})
    return pages


def topic_files(memories: Sequence[Memory]) -> dict[Path, str]:
    files: dict[Path, str] = {}
    for topic in dict.fromkeys(memory["topic"] for memory in memories if memory["topic"]):
        name = "-".join(re.findall(r"\w+", topic.lower()))[:50]
        if not name or Path("contexts", f"{name}.md") in files:
            name = f"{name}-{digest(topic)[:6]}".lstrip("-")
        files[Path("contexts", f"{name}.md")] = topic
    return files


def _by_kind(memories: Sequence[Memory]) -> dict[str, list[Memory]]:
    sections: dict[str, list[Memory]] = {title: [] for title in SECTIONS.values()}
    for memory in memories:
        sections[SECTIONS.get(memory["kind"], "Facts")].append(memory)
    return sections


def _priorities(memories: Sequence[Memory]) -> dict[str, list[Memory]]:
    now = datetime.now(UTC)
    current = [memory for memory in memories if _time(memory["valid_until"]) > now]
    sections = _by_kind(sorted(current, key=lambda m: (_time(m["due_at"]), -m["importance"])))
    return {title: sections[title] for title in ("Plans", "Open questions", "Tasks")}


def _time(text: str | None) -> datetime:
    return datetime.fromisoformat(text) if text else datetime.max.replace(tzinfo=UTC)


def _page(
    header: str,
    title: str,
    sections: dict[str, list[Memory]],
    render: Callable[[Memory], str] = bullet,
) -> str:
    """Omit empty sections except the last, under which appended bullets land."""
    blocks = [header, f"# {title}"]
    for heading, memories in sections.items():
        if memories or heading == next(reversed(sections)):
            blocks += [f"## {heading}", "\n".join(map(render, memories))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def origin(text: str) -> tuple[str, str] | None:
    """The scope and project that a page was written from."""
    found = _HEADER.search(text)
    return (found[1], found[2]) if found else None


def is_ours(text: str) -> bool:
    start = text.strip()[: len(_OPENING)]
    return _OPENING.startswith(start) or bool(origin(text) or _MARK.search(text))


def parse(path: Path, text: str, *, scope: str) -> Iterator[Entry]:
    """Yield the bullets that have ids, then new text, parsed as `lore import` parses it."""
    project = (origin(text) or (None, None))[1]
    database = named[1] if (named := _DATABASE.search(text)) else ""
    unmarked = []
    position = 0
    line = 1
    kind = "fact"
    for found in _BULLET.finditer(text):
        if not (mark := _MARK.search(found[0])):
            continue
        line += text.count("\n", position, found.start())
        after = _CODE.sub("", _CLAIM.sub("", found[0][mark.end() :]))
        why = _WHY.search(after)
        words = found[0][2 : mark.start()] + _WHY.sub("", after, count=1)
        values = values_of({"text": re.sub(r"\n {1,2}", "\n", words), "reason": why and why[1]})
        for heading in _HEADING.findall(text, position, found.start()):
            kind = _KINDS.get(heading.strip(), "fact")
        yield Entry(path, values, mark[1], mark[2], project, line, kind=kind, database=database)
        unmarked += [text[position : found.start()], "\n" * found[0].count("\n")]
        line += found[0].count("\n")
        position = found.end()
    rest = _CLAIM.sub("", "".join([*unmarked, text[position:]]))
    front_matter, rest = split_front_matter(rest, None)
    if is_personal(front_matter) and not scope.startswith("person:"):
        return
    # A page's title is Teamlore's own, and names no subject.
    for new in read_notes(rest, path.name, front_matter, with_title=False):
        words, _, reason = new.text.partition("\n  - Why: ")
        values = {"text": words, "reason": reason or None, "kind": new.kind}
        yield Entry(path, values | {"occurred_at": new.fields.get("occurred_at")}, line=new.line)


def without_cut_end(text: str, memories: Sequence[Memory]) -> str:
    """Drop a truncated last bullet, so that it is not mistaken for an edit."""
    if text.lstrip().startswith("<") and "-->" not in text:
        return ""
    start = max(text.rfind("\n- "), text.rfind("\n#")) + 1
    last = text[start:].rstrip()
    if not start:
        return text
    for memory in memories:
        whole = bullet(memory)
        # Text that ends with a newline was typed, not truncated, unless the bullet has more lines.
        is_start = whole.startswith(last + "\n" if text.endswith("\n") else last)
        if is_start and last != whole and memory["id"] not in text[:start]:
            return text[:start]
    last_line = text.rpartition("\n")[2]
    is_cut_claim = any(whole.startswith(last_line) for whole in _CLAIM_STARTS)
    return text.removesuffix(last_line) if is_cut_claim else text
