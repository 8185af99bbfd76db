"""Reads Markdown as a tree, in which a heading or a lead-in line owns the blocks under it."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from teamlore_client.front_matter import load as load_front_matter
from teamlore_client.importers.records import FileReport
from teamlore_client.importers.rules import wording
from teamlore_client.importers.rules.labels import read_label
from teamlore_client.text import clean
from teamlore_client.transcripts import CONTEXT_TAG

# A lead-in is the line that introduces a list. It is repeated before each bullet.
_MAX_LEAD_IN_LENGTH = 1000
_MAX_HEADING_LENGTH = 200
# A line this short did not end because it was wrapped.
_SHORT_LINE = 55
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
# Teamlore's own rules block, served context, private text, and HTML and Obsidian comments.
_HIDDEN = re.compile(
    r"<!-- teamlore:begin.*?(?:teamlore:end -->|\Z)"
    rf"|^<{CONTEXT_TAG}\b.*?(?:</{CONTEXT_TAG}>|\Z)"
    r"|(?<!`)(?i:<private>.*?(?:</private>|\Z))"
    r"|(?<!`)<!--(?:(?!<!--).)*?-->"
    r"|(?<!\S)%%(?:(?!%%|```).)*%%(?!\S)",
    re.DOTALL | re.MULTILINE,
)
_CODE_OR_STRUCK = re.compile(
    r"(`[^`\n]{1,300}`)|(?<!~)~~(?!~)(?:(?!~~).){1,2000}~~ ?|<(del|s|strike)>[^<]{0,2000}</\2> ?",
    re.DOTALL,
)
# Obsidian's embeds, the marks of its callouts, and its Templater's commands.
_OBSIDIAN = re.compile(r"!\[\[[^\[\]\n]{1,300}\]\]|^\[![\w-]{1,30}\][+-]?|<% ?tp\.[^%]{1,300}%>")
_STRUCK = "~~"
_CHECKBOX = re.compile(r"\[([ xX])\]\s+")
_ONLY_A_LINK = re.compile(r"@\S+|!?\[[^\]]*\]\([^)]*\.(?:md|png|svg|jpg|gif)\)")
_TAG_LINE = re.compile(r" *<(/?)([A-Za-z][\w-]{0,60})(?: [^<>]{0,200})?>")
_HTML_TAGS = frozenset({"a", "br", "details", "div", "img", "p", "picture", "summary", "table"})
_BOLD = re.compile(r"\W{0,4}(\*\*|__)[^*]{1,200}\1")
_OWN_LINE = re.compile(r"[•·▪] |\*\*[^*]{1,80}(?::\*\*|\*\*:)|[A-Z][\w ]{0,30}: ")
# Fenced blocks that an editor runs. They hold a query, not a statement.
_QUERIES = frozenset({"base", "dataview", "dataviewjs", "query", "tasks"})


@dataclass
class Node:
    type: Literal["heading", "lead-in", "paragraph", "item", "code", "table"]
    # Its own Markdown, without its children's.
    text: str
    line: int
    last_line: int
    children: list["Node"] = field(default_factory=list)
    level: int = 0
    # Whether an item's checkbox is ticked. None if it has none.
    ticked: bool | None = None
    # A table's lines and cells, the header first.
    rows: list[tuple[int, list[str]]] = field(default_factory=list)

    def descendants(self) -> Iterator["Node"]:
        for child in self.children:
            yield child
            yield from child.descendants()

    @property
    def end(self) -> int:
        return max(self.last_line, self.children[-1].end if self.children else 0)


def split_front_matter(text: str, report: FileReport | None) -> tuple[dict[str, Any], str]:
    """Return the front matter, and the visible text with each line in its place."""
    # Pasted text has no-break spaces, and a dash before one does not start a bullet.
    text = _normalised(clean(text)).replace("\xa0", " ")
    found = _FRONT_MATTER.match(text)
    fields: Any = {}
    if found and re.match(r"\s*(?:[\w-]+:|# [^\n]*\n[\w-]+:)", found[1]):
        text = _blank(found) + text[found.end() :]
        try:
            fields = load_front_matter(found[1])
        except ValueError as error:
            # Agents write `description: a: b`, and Cursor `globs: *.ts`, which YAML refuses.
            pairs = re.findall(r"^([\w-]+):(.*(?:\n *- .*)*)", found[1], re.MULTILINE)
            fields = {name: value.strip() for name, value in pairs}
            if report:
                report.notice(1, f"{error}, and was read line by line")
    return fields if isinstance(fields, dict) else {}, _HIDDEN.sub(_blank, text)


def outline(text: str, *, by_line: bool = False) -> list[Node]:
    """With `by_line`, lines that were typed one under another are separate paragraphs."""
    # Plain rule files indent freely, and wrap lists in tags.
    parser = MarkdownIt("commonmark").enable("table").disable(["inline", "code", "html_block"])
    blocks = SyntaxTreeNode(parser.parse("\n".join(_with_tags_as_headings(text)))).children
    return _under_headings(_nodes(blocks, by_line))


def title_of(nodes: list[Node]) -> Node | None:
    """The only first-level heading, if there is just one."""
    titles = [node for node in nodes if node.level == 1]
    return titles[0] if len(titles) == 1 else None


def as_markdown(node: Node, depth: int = 0) -> str:
    """A block with all that is nested in it."""
    lines = [node.text]
    for child in node.children:
        box = {None: "", True: "[x] ", False: "[ ] "}[child.ticked]
        marker = f"- {box}" if child.type == "item" else ""
        lines.append("  " * (depth + 1) + marker + as_markdown(child, depth + 1))
    return "\n".join(lines)


def _normalised(text: str) -> str:
    """Normalise to NFC in pieces, because a long run of combining marks takes quadratic time."""
    return re.sub(r".{1,4000}", lambda piece: unicodedata.normalize("NFC", piece[0]), text)


def _blank(match: re.Match[str]) -> str:
    """Keep only a match's newlines, so that later lines keep their numbers."""
    return "\n" * match[0].count("\n")


def _with_tags_as_headings(text: str) -> Iterator[str]:
    """Prompts mark their sections with tags such as `<never>`, each on a line of its own."""
    is_code = False
    for line in map(str.rstrip, text.split("\n")):
        is_code ^= line.lstrip().startswith(("```", "~~~")) and line.count("```") < 2
        if is_code or not (tag := _TAG_LINE.fullmatch(line)):
            yield line
        elif tag[2].lower() in _HTML_TAGS:
            yield ""
        else:
            yield "###### " + ("" if tag[1] else re.sub("[_-]", " ", tag[2]).capitalize())


def _nodes(blocks: list[SyntaxTreeNode], by_line: bool) -> list[Node]:
    return _under_lead_ins([node for block in blocks for node in _read(block, by_line)])


def _read(block: SyntaxTreeNode, by_line: bool) -> Iterator[Node]:
    start, end = block.map or (0, 0)
    if block.type == "heading":
        written = " ".join(block.children[0].content.split())[:_MAX_HEADING_LENGTH]
        title = _in_force(written)
        # A heading that is struck through takes its section with it.
        title = _STRUCK if written and not title else title
        yield Node("heading", title, start + 1, end, level=int(block.tag[1]))
    elif block.type == "paragraph":
        yield from _paragraphs(block.children[0].content, start + 1, by_line)
    elif block.type == "list_item":
        yield from _item(block, by_line)
    elif block.type == "fence":
        if block.content.strip() and block.info.strip().lower() not in _QUERIES:
            yield Node("code", f"```{block.info}\n{block.content.rstrip()}\n```", start + 1, end)
    elif block.type == "table":
        rows = [
            (row.map[0] + 1, [_in_force(cell.children[0].content) for cell in row.children])
            for part in block.children
            for row in part.children
            if row.map and not row.children[0].children[0].content.startswith("~~")
        ]
        text = "\n".join(f"| {' | '.join(cells)} |" for _, cells in rows)
        if len(rows) > 1:
            yield Node("table", text, start + 1, end, rows=rows)
    else:
        for child in block.children:
            yield from _read(child, by_line)


def _item(block: SyntaxTreeNode, by_line: bool) -> Iterator[Node]:
    start, end = block.map or (0, 0)
    blocks = block.children
    if not blocks or blocks[0].type not in ("paragraph", "heading"):
        yield from _nodes(blocks, by_line)
        return
    written = blocks[0].children[0].content
    checkbox = _CHECKBOX.match(written)
    text = _in_force(re.sub(r"\n\s*", " ", written[checkbox.end() if checkbox else 0 :]))
    if _says_something(text) or (text and blocks[1:]):
        end = blocks[0].map[1] if blocks[0].map else end
        ticked = checkbox[1] != " " if checkbox else None
        children = _nodes(blocks[1:], by_line)
        yield Node("item", text, start + 1, end, children, ticked=ticked)


def _paragraphs(content: str, line: int, by_line: bool) -> Iterator[Node]:
    groups: list[list[str]] = []
    for text in map(str.strip, content.split("\n")):
        if groups and not (by_line and _starts_anew(groups[-1][-1], text)):
            groups[-1].append(text)
        else:
            groups.append([text])
    for group in groups:
        text = _in_force(" ".join(group))
        is_bullet = text.startswith(("• ", "· ", "▪ ")) or (by_line and wording.mark_of(text)[0])
        if _says_something(text):
            text = text.lstrip("•·▪ ")
            yield Node("item" if is_bullet else "paragraph", text, line, line + len(group) - 1)
        line += len(group)


def _starts_anew(before: str, line: str) -> bool:
    if wording.mark_of(line)[0] or _OWN_LINE.match(line) or _BOLD.fullmatch(before):
        return True
    if before.rstrip("*").endswith((":", "：", "。")):
        return True
    if not line.lstrip("*")[:1].isupper() or wording.is_unfinished(before):
        return False
    return len(before) < _SHORT_LINE or line.endswith(":") or wording.opens_with_an_order(line)


def _in_force(text: str) -> str:
    """Remove what is struck through. A mere remark on it, such as "(dropped)", goes too."""
    rest = _CODE_OR_STRUCK.sub(lambda found: found[1] or "", text)
    if rest != text and text.lstrip("*_ ❌✅").startswith(("~~", "<del>", "<s>", "<strike>")):
        rest = rest.strip(" -–—:→>")
        if not wording.opens_with_an_order(rest):
            return ""
    return _OBSIDIAN.sub("", rest).strip()


def _says_something(text: str) -> bool:
    return any(map(str.isalnum, text)) and not _ONLY_A_LINK.fullmatch(text)


def _may_lead(node: Node) -> bool:
    if node.children or len(node.text) > _MAX_LEAD_IN_LENGTH:
        return False
    if node.type == "item":
        # In a flat list, a bullet that says only "Don't:" heads those after it.
        return read_label(node.text).is_bare
    is_label = node.text.rstrip("*_ ").endswith((":", "：")) or _BOLD.fullmatch(node.text)
    return node.type == "paragraph" and bool(is_label or read_label(node.text).introduces)


def _under_lead_ins(nodes: list[Node]) -> list[Node]:
    top: list[Node] = []
    # A lead-in that is followed at once by another one covers it and those after it.
    outer = lead = None
    for node in nodes:
        if _may_lead(node):
            if read_label(node.text).polarity:
                outer = None
            elif lead and not lead.children:
                outer = outer or lead
            (outer.children if outer else top).append(node)
            lead = node
        elif lead and _belongs(node, lead):
            lead.children.append(node)
            for each in filter(None, (lead, outer)):
                each.type = "lead-in"
        else:
            outer = lead = None
            top.append(node)
    return top


def _belongs(node: Node, lead: Node) -> bool:
    before = lead.children[-1] if lead.children else lead
    if node.type == "heading":
        return False
    if node.line == before.last_line + 1 or (before is lead and node.type != "paragraph"):
        return True
    if node.type != "paragraph":
        return node.type == before.type
    is_a_line = before.type == "paragraph" and not node.text.endswith(".")
    return read_label(lead.text).is_bare and (before is lead or is_a_line)


def _under_headings(nodes: list[Node]) -> list[Node]:
    path = [Node("heading", "", 0, 0)]
    for node in nodes:
        while node.type == "heading" and path[-1].level >= node.level:
            path.pop()
        if node.text != _STRUCK:
            path[-1].children.append(node)
        if node.type == "heading":
            path.append(node)
    return path[0].children
