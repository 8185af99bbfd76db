"""Messages for Slack's incoming webhooks and their imitators. Users' text stays text."""

import html
import re
from collections.abc import Sequence
from typing import Any

from lorecore.reports import Report

# Slack refuses a block of over 3,000 characters, and a message of over 50 blocks.
BLOCK_CHARACTERS = 2_900
MOST_SECTIONS = 12
# Escaped, a line is at most five times as long, and still fits a block.
LINE_CHARACTERS = 500
# Where a mention, a bare address or a Markdown link would be recognised.
MARKUP = re.compile(r"(?<=[@#~\]])(?=\S)|(?<=:)(?=\S)|(?<=\.)(?=\w)")
ZERO_WIDTH_SPACE = "\u200b"


def message(report: Report) -> dict[str, Any]:
    sections = [[heading, *lines] for heading, lines in report.sections.items() if lines]
    texts = [_block_text(lines) for lines in [[report.title], *sections[:MOST_SECTIONS]]]
    link = {"type": "mrkdwn", "text": f"<{_escaped(report.url)}|Open in Teamlore>"}
    return {
        # Notifications show this, and so do services that have no blocks. Some parse it regardless.
        "text": MARKUP.sub(ZERO_WIDTH_SPACE, "\n\n".join(texts)),
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
        "blocks": [
            *(
                {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}}
                for text in texts
            ),
            {"type": "context", "elements": [link]},
        ],
    }


def _block_text(lines: Sequence[str]) -> str:
    kept: list[str] = []
    room = BLOCK_CHARACTERS
    for line in filter(None, map(_one_line, lines)):
        room -= len(line.encode("utf-16-le")) // 2 + 1
        if room < 0:
            kept.append("…")
            break
        kept.append(line)
    return "\n".join(kept) or "…"


def _one_line(text: str) -> str:
    """A line break would let a memory pass for another entry."""
    line = " ".join(text.split())
    return _escaped(line if len(line) <= LINE_CHARACTERS else line[: LINE_CHARACTERS - 1] + "…")


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)
