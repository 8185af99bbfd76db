"""Reads an architecture decision record, in Nygard's form or MADR's, as one memory."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from teamlore_client.importers.checkout import first_committed
from teamlore_client.importers.outline import Node, outline
from teamlore_client.importers.records import FileReport, ImportedMemory
from teamlore_client.importers.rules import wording
from teamlore_client.importers.rules.labels import without_number
from teamlore_client.text import one_line

_OUTCOME_LENGTH = 600
_REASON_LENGTH = 1200
_ALTERNATIVE_LENGTH = 200
_LABEL_LENGTH = 30
_MOST_ALTERNATIVES = 20
# A record's status and date are in its first lines, or under headings of their own.
_HEADER_LINES = 25
_FOLDERS = re.compile(r"adrs?|(?:[a-z]+[-_]){0,2}decisions?(?:[-_](?:records?|log))?")
_NAME = re.compile(r"(?:adr[-_ ]?)?(\d{1,8})(?!\d)")
_NUMBERED = re.compile(
    r"\[?(?:adr[-_ #]{0,2}\d[\d-]{0,10}|\d{1,5}(?=[.:)]| [-–—])|0\d{2,4}|adr(?=:))\W*"
)
_SECTIONS = {
    "decision": r"(?:the |final |our |proposed )?(?:decisions?(?: outcomes?| made| taken)?|outcome"
    r"|resolution|chosen (?:option|solution|approach))(?: (?:and|&) \w+| ?[:(].*)?",
    "proposal": r"proposal|(?:proposed )?solution(?::.*)?|conclusion|recommendation",
    "context": r"(?:context|background|problem|issue|motivation)\b.*",
    "reason": r"(?:decision )?(?:rationale|justification|reasons?|reasoning|argument)\b.*|why",
    "options": r"(?:(?:considered|rejected|other) )?(?:options|alternatives)(?: \w+)?",
}
_STATUSES = {
    "superseded": r"super[sc]eded|replaced by|obsoleted by",
    "rejected": r"rejected|declined|withdrawn|abandoned|not accepted|won['’]t do|refused",
    "deprecated": r"deprecated|obsolete|retired|reverted|revoked",
    "proposed": r"proposed|proposal|draft|pending|(?:in|under) (?:review|discussion)|open|rfc|wip"
    r"|deferred|postponed|on hold|not (?:yet )?(?:decided|approved)|undecided",
    "accepted": r"accepted|approved|adopted|decided|implemented|active|final|done|agreed|amended",
}
_IS_SUPERSEDED = re.compile(
    r"\W*(?:(?:accepted|status|this \w+ (?:is|was|has been)|now|and|\d{4}-\d\d-\d\d)\W+)*"
    rf"(?:{_STATUSES['superseded']})"
)
_BY_NONE = re.compile(r"by\W{0,9}(?:n/a|none|-|—)\W{0,9}$")
_IN_PART = re.compile(r"\b(?:part(?:ial)?ly|in part|partial)\b")
_REFUSES = re.compile(r"\b(?:reject|declin|not\b|against\b)|n['’]t", re.IGNORECASE)
_ARGUES_AGAINST = re.compile(
    r"\b(?:reject|declin|against\b|not worth|no (?:\w{1,12} )?(?:advantage|benefit|need|reason)"
    r"|will (?:stay|continue|stick)|status quo)",
    re.IGNORECASE,
)
_LINK = re.compile(r"!?\[([^\[\]]{0,300})\]\(([^()\s]{0,500})[^()]{0,200}\)")
_CHOSEN = re.compile(r"chosen (?:option|alternative)s?(?: is|:) ?", re.IGNORECASE)
_OPTION = re.compile(r"(?:option|alternative) (\w{1,2})\b\W{0,4}", re.IGNORECASE)
_BECAUSE = re.compile(r",? because:? ")
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    r"|\d\d? [A-Za-z]{3,9},? \d{4}|[A-Za-z]{3,9} \d\d?,? \d{4}"
)
_DATE_FORMATS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")


def may_be_adr(path: Path) -> bool:
    """By its place or its name. `read_adr` goes by the content."""
    name = path.stem.lower()
    if "template" in name or name in ("readme", "index"):
        return False
    is_filed = any(_FOLDERS.fullmatch(part.lower()) for part in path.parts[-3:-1])
    return is_filed or bool(_NAME.match(name)) or name.startswith("adr")


def read_adr(
    path: Path, text: str, front_matter: dict[str, Any], report: FileReport
) -> ImportedMemory | None:
    """None if the file is not one decision record."""
    nodes = outline(text, by_line=True)
    sections = _sections(nodes)
    decided = sections["decision"] or sections["proposal"]
    stated = _field("status", text, front_matter, nodes)
    if later := front_matter.get("superseded_by") or front_matter.get("superseded-by"):
        stated = f"Superseded by {later}"
    status = _status(stated, text)
    # A log of many records, a template, or a numbered chapter of a manual.
    is_a_record = sections["decision"] and (sections["context"] or sections["options"] or stated)
    if len(sections["context"]) > 2 < len(decided) or _is_template(stated):
        return None
    if not is_a_record and not (decided and status):
        return None
    if stated and not status:
        report.notice(None, f"its status, {one_line(stated, 40)!r}, is unknown: read as proposed")
    status = status or ("proposed" if stated else "accepted")
    title = _title(path, front_matter, nodes)
    options = [option for section in sections["options"] for option in _options(section)]
    outcome, because = _outcome(decided[0], options)
    reasons = [because, *map(_prose, sections["reason"][:1] or sections["context"][:1])]
    fields: dict[str, Any] = {
        "alternatives": _not_chosen(options, outcome),
        "tags": ["adr"],
        "metadata": {"adr_status": status},
    }
    if day := _day(_field("date", text, front_matter, nodes) or stated, report):
        fields["metadata"]["adr_date"] = day.isoformat()
    kind, statement = "decision", f"{title}: {outcome}" if outcome else title
    successor = _successor(path, stated, text) if status == "superseded" else None
    if successor:
        fields["successor"] = successor
    elif status == "rejected":
        kind, statement = "rejection", _rejection(title, outcome)
        if outcome not in statement:
            reasons.insert(0, f"The rejected record says: {outcome}")
    elif status == "proposed":
        kind, statement = "question", f"Proposed, and not decided: {statement}"
    elif status != "accepted":
        # With no successor to serve instead, this is all that is known of the matter.
        how = one_line(_words(stated), 150) if _status(stated, "") == status else status
        kind, statement = "fact", f"No longer in force ({how}): {statement}"
    # The other kinds fade, and would be archived at once with an old date.
    if day and kind in ("decision", "rejection") and day < datetime.now(UTC).date():
        fields["occurred_at"] = datetime.combine(day, time(12), UTC).isoformat()
    elif not day and kind in ("decision", "rejection") and (written := first_committed(path)):
        fields["occurred_at"] = fields["metadata"]["adr_committed"] = written
    fields["reason"] = _shortened(" ".join(filter(None, reasons)), _REASON_LENGTH)
    return ImportedMemory(statement, kind, decided[0].line, decided[0].end, status, fields)


def _rejection(title: str, outcome: str) -> str:
    """The outcome of a rejected record is either the proposal or the refusal of it."""
    first = one_line(wording.sentences(outcome)[0], 180)
    if _REFUSES.search(first):
        return f"Rejected: {title}. {first}"
    if _ARGUES_AGAINST.search(outcome):
        # It says what is done instead, and the title may name that, and not what was rejected.
        return f'A proposal was rejected, in "{title}". The outcome: {_shortened(outcome, 250)}'
    if not first or wording.starts_with_a_verb(title) or wording.is_gerund(title):
        return f"Rejected: {title}"
    return f"Rejected: {title}. The proposal that was turned down: {first}"


def _words(markdown: str) -> str:
    return wording.plain(_LINK.sub(r"\1", markdown))


def _everything(nodes: list[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        yield from node.descendants()


def _name(node: Node) -> str:
    return without_number(_words(node.text)).strip(":*_ ").lower()


def _sections(nodes: list[Node]) -> dict[str, list[Node]]:
    heads = [(_name(n), n) for n in _everything(nodes) if n.type in ("heading", "lead-in")]
    heads.sort(key=lambda head: head[1].type != "heading")
    # Short records have only labels, as in "**Decision:** use Postgres".
    for node in (node for node in _everything(nodes) if node.type in ("paragraph", "item")):
        name, colon, rest = _words(node.text).partition(":")
        if (
            colon
            and len(name) < _LABEL_LENGTH
            and not any(name.lower() == h for h, _ in heads[:50])
        ):
            first = [replace(node, type="paragraph", text=rest, children=[])] if rest else []
            heads.append((name.lower(), replace(node, text=name, children=first + node.children)))
    # The first heading is the title, even if it begins with "Decision:".
    return {
        section: [
            node
            for name, node in heads
            if re.fullmatch(pattern, name) and (node is not nodes[0] or " " not in name)
        ]
        for section, pattern in _SECTIONS.items()
    }


def _field(name: str, text: str, front_matter: dict[str, Any], nodes: list[Node]) -> str:
    """A value from the front matter, a section, a `Status: …` line or a table."""
    if value := next((v for key, v in front_matter.items() if key.lower() == name and v), None):
        return " ".join(map(str, value)) if isinstance(value, list) else str(value)
    for node in _everything(nodes):
        if node.type == "heading" and _name(node) == name and node.children:
            return "\n".join(each.text for each in node.descendants())[:2000]
        if node.type == "table" and node.line < _HEADER_LINES:
            names = [cell.strip("*: ").lower() for cell in node.rows[0][1]]
            if name in names and len(names) > 2:
                return "".join(node.rows[1][1][names.index(name) :][:1])
    line = re.compile(
        rf"(?:^\W{{0,8}}|[|·] \W{{0,3}}){name}[*_ ]{{0,20}}[:|][*_ ]{{0,20}}(.*)", re.I
    )
    found = (line.search(each) for each in text.strip().split("\n")[:_HEADER_LINES])
    return next((re.sub(r"~~[^~]*~~", "", each[1]).strip("| ") for each in found if each), "")


def _status(stated: str, text: str) -> str | None:
    """Tools append "Superseded by" to a status, and people put it in a banner."""
    banner = text.strip().split("\n## ")[0].split("\n")[:_HEADER_LINES]
    for line in (*stated.split("\n"), *banner):
        words = _LINK.sub(r"link \1", line[:500]).lower()
        if _IS_SUPERSEDED.match(words) and not (_IN_PART.search(words) or _BY_NONE.search(words)):
            return "superseded"
    # In a list of changes the last line is the present, and in a line the first word.
    for line in reversed(stated.lower().split("\n")):
        opening = re.sub(r"^[\W\d]+", "", _words(line))
        for status, pattern in _STATUSES.items():
            if status != "superseded" and re.match(rf"(?:{pattern})\b", opening):
                return status
    lower = _words(stated).lower()
    if _IN_PART.search(lower):
        return "accepted"
    found = [
        (m.start(), s) for s, p in _STATUSES.items() if (m := re.search(rf"\b(?:{p})\b", lower))
    ]
    return min(found)[1] if found else None


def _is_template(stated: str) -> bool:
    choices = re.split(r"[|/,]", stated.split("\n")[0].lower())
    return sum(bool(_status(choice, "")) for choice in choices[:10]) > 2


def _title(path: Path, front_matter: dict[str, Any], nodes: list[Node]) -> str:
    first = next((node for node in nodes if node.type == "heading"), None)
    is_a_section = first and re.match(
        r"(?:context(?: and .*)?|status|decision|date|summary)$", _name(first)
    )
    written = first.text if first and not is_a_section else front_matter.get("title")
    title = _words(str(written or re.sub(r"^[\d\W]+|[-_]", " ", path.stem)))
    found = _NUMBERED.match(title.lower())
    return one_line(title[found.end() if found else 0 :].rstrip(".") or title or path.name, 200)


def _prose(section: Node) -> str:
    """A section's own text on one line, or its subsections' if it has too little."""
    own = [node for node in section.children if node.type != "heading"]
    is_enough = own and not own[-1].text.endswith(":") and len(own[0].text) > 20
    parts = []
    for node in _everything(own if is_enough else section.children):
        if node.type != "code" and (words := _words(node.text)):
            ending = ":" if node.type == "heading" else ";" if node.type == "item" else ""
            parts.append(words if words[-1] in ".:;!?," else words + ending)
    return " ".join(parts).rstrip(";")


def _outcome(section: Node, options: list[str]) -> tuple[str, str]:
    """What was decided, and the reason that is given with it."""
    text = _prose(section) or _words(section.text).partition(":")[2].strip()
    because = ""
    if chosen := _CHOSEN.match(text):
        text, *rest = _BECAUSE.split(text[chosen.end() :], maxsplit=1)
        text, because = f"We chose {text.rstrip('.')}.", f"Because {rest[0]}" if rest else ""
    # "Option 2" says nothing by itself.
    if (named := _OPTION.search(text[:80])) and len(text) < 80:
        numbers = [m[1] if (m := _OPTION.match(o)) else str(n + 1) for n, o in enumerate(options)]
        if named[1] in numbers:
            option = _OPTION.sub("", options[numbers.index(named[1])], count=1)
            text = text if option in text else f"{text.rstrip('.')} ({option})."
    return _shortened(text, _OUTCOME_LENGTH), because


def _options(section: Node) -> list[str]:
    headings = [node for node in section.children if node.type == "heading"]
    blocks = [
        child
        for node in section.children
        for child in (node.children if node.text.endswith(":") else [node])
    ]
    tables = [cells[0] for node in blocks for _, cells in node.rows[1:]]
    listed = headings or [node for node in blocks if node.type in ("item", "lead-in")]
    names = [node.text for node in listed] or tables or [n.text for n in blocks if n.type != "code"]
    return [one_line(without_number(_words(name)), _ALTERNATIVE_LENGTH) for name in names if name]


def _not_chosen(options: list[str], outcome: str) -> list[str]:
    def words(text: str) -> set[str]:
        return set(re.findall(r"\w+", text.lower()))

    said = words(wording.sentences(outcome)[0])
    names = {
        option: words(re.split(r" \(|: | [-–—] ", _OPTION.sub("", option))[0]) for option in options
    }
    named = [option for option in options if {"chosen", "selected"} & words(option)] or [
        option for option, name in names.items() if name and len(name & said) >= 0.8 * len(name)
    ]
    # "We use A instead of B" names both, the chosen one first.
    lower = outcome.lower()
    chosen = min(
        named, key=lambda o: (min(map(lower.find, names[o] & said), default=0), -len(o)), default=""
    )
    # They are shown in one line, with semicolons between them.
    return [option.removesuffix(".") for option in names if option != chosen][:_MOST_ALTERNATIVES]


def _shortened(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    end = max(text.rfind(". ", 0, length), text.rfind("; ", 0, length))
    return text[:end] + "." if end > length // 3 else one_line(text, length)


def _day(written: str, report: FileReport) -> date | None:
    if not (found := _DATE.search(re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", written[:200]))):
        return None
    days = set()
    for form in _DATE_FORMATS:
        with suppress(ValueError):
            days.add(datetime.strptime(re.sub(r"\W+", " ", found[0]) + " Z", f"{form} %z").date())
    if len(days) > 1:
        report.notice(None, f"the date {found[0]} is ambiguous, and was left out; use YYYY-MM-DD")
    return day if len(days) == 1 and (day := days.pop()).year > 1970 else None


def _successor(path: Path, stated: str, text: str) -> Path | None:
    """The record that a "Superseded by" names, by a link or by its number."""
    found = re.search(
        rf"(?:{_STATUSES['superseded']})(.{{0,400}})", f"{stated} {text}", re.I | re.S
    )
    line = found[1].strip().split("\n")[0] if found else ""
    link = _LINK.search(line)
    name = unquote(link[2]).partition("#")[0].rpartition("/")[2] if link else ""
    number = re.search(r"(?<![\d-])\d{1,5}(?![\d-])|(?<=adr-)\d{1,5}", _words(line).lower())
    with suppress(OSError):
        others = sorted(each.name for each in path.parent.iterdir() if each != path)
        for other in [each for each in others if each == name] or others:
            numbered = _NAME.match(other.lower()) if other.endswith(".md") else None
            if other == name or (number and numbered and int(numbered[1]) == int(number[0])):
                return path.parent / other
    return None
