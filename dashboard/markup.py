"""Untrusted Markdown as safe HTML."""

import re
from collections.abc import Sequence
from typing import Any

import nh3
from django.utils.html import conditional_escape, escape, format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

from memory.search.terms import terms

LONGEST_HIGHLIGHTED_QUERY = 300
# Each may open a link, and the parser looks far ahead for its end. Text with more is shown plain.
MOST_BRACKETS = 1_000
_CODE = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")
_TAGS = {
    *("p", "br", "hr", "strong", "em", "s", "code", "pre", "blockquote", "a", "h3"),
    *("ul", "ol", "li", "table", "thead", "tbody", "tr", "th", "td"),
}
_cleaner = nh3.Cleaner(
    tags=_TAGS,
    attributes={"a": {"href"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
    set_tag_attribute_values={"pre": {"tabindex": "0"}},
)
# Agents read the text as it is stored, so the rules that would drop or change characters are off.
# Without `image`, `![alt](address)` is a link, which loads nothing.
_parser = MarkdownIt("js-default", {"breaks": True}).disable(
    ["image", "reference", "escape", "entity"]
)


def as_html(text: str) -> SafeString:
    if text.count("[") > MOST_BRACKETS:
        return format_html('<p class="verbatim">{}</p>', text)
    return mark_safe(_cleaner.clean(_parser.render(text)))


def with_code(text: str) -> SafeString:
    """Plain text for a link or a list, with what stands in backticks shown as code."""
    return mark_safe(_CODE.sub(r"<code>\1</code>", conditional_escape(text)))


def highlight(text: str, query: str) -> SafeString:
    """Plain text, with the words that match the query's search terms marked."""
    wanted = set(terms(query[:LONGEST_HIGHLIGHTED_QUERY]))
    pieces = [
        f"<mark>{escape(piece)}</mark>" if wanted.intersection(terms(piece)) else escape(piece)
        for piece in re.split(r"(\w+)", text)
    ]
    return mark_safe("".join(pieces))


def _emphasis(renderer: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    """Underscores are far more often part of a name, such as `__init__`, than emphasis."""
    markup = tokens[index].markup
    return markup if "_" in markup else renderer.renderToken(tokens, index, *rest)


def _heading(renderer: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    """Render every heading as h3, so that none can be mistaken for one of the page's own."""
    return "<h3>" if tokens[index].nesting > 0 else "</h3>"


def _link(renderer: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    """Show a link's title as text. Otherwise it could hide words that only agents would read."""
    title = tokens[index].attrs.pop("title", "")
    return (f"({escape(title)}) " if title else "") + renderer.renderToken(tokens, index, *rest)


for _name in ("em_open", "em_close", "strong_open", "strong_close"):
    _parser.add_render_rule(_name, _emphasis)
for _name in ("heading_open", "heading_close"):
    _parser.add_render_rule(_name, _heading)
_parser.add_render_rule("link_open", _link)
