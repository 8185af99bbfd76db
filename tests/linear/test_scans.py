"""What reads users' text by hand, or through a library, takes linear time too."""

from contextlib import suppress
from datetime import date
from pathlib import Path

import pytest

from dashboard import diffs, markup
from lorecore import cleaning
from memory.capture import details, pieces, prose
from memory.context import render, salience, tokens
from memory.rules import actions, exceptions, judge_input
from memory.search import passages, query, terms, traits
from memory.search.hints import prompt
from memory.text import dates, periods, served
from memory.text.names import names_in
from memory.upkeep.summarize import sentences
from memory.write import redaction
from memory.write.reconcile import attributes, cues
from teamlore_client import front_matter, transcripts
from teamlore_client import text as client_text
from teamlore_client.hooks import blocks
from teamlore_client.importers import json_values, notes
from teamlore_client.importers.records import FileReport
from teamlore_client.importers.rules.reader import read_rules
from teamlore_client.sync import entries, pages
from tests.linear.attacks import Attack
from tests.linear.growth import is_linear

SIZE = 600
TODAY = date(2026, 1, 1)
RUNS = (
    " ",
    "\n",
    "a",
    "1",
    "`",
    "<",
    "[",
    "*a",
    "\u0301\u0316",
    "中",
    "git ",
    "Aa. ",
    "- a\n",
    "a/",
    "> ",
    "[a](",
    "{",
    "'",
    '"a',
    "a: ",
    "|a",
    "May 3 ",
)


def numbered(template):
    """No two alike, so that nothing learnt from one helps with the next."""
    return lambda size: "".join(template.format(n) for n in range(size // 4))


TEXTS = {
    **{run: Attack("x ", run, "\0x") for run in RUNS},
    **{each: numbered(each) for each in ("<t{}> ", "Word{} ", "# h{}\n", "no {} unless. ")},
}


def whole(read):
    def run(text):
        with suppress(ValueError):
            list(read(text) or ())

    return run


SCANS = {
    "clean": cleaning.clean,
    "redact": redaction.redact,
    "served context": served.without_served_context,
    "own prose": lambda text: list(prose.asserted_blocks(text, longest=len(text))),
    "pieces": lambda text: (pieces.pieces_of(text), pieces.sentences_of(text)),
    "entities": names_in,
    "relation": lambda text: (details.relation_in(text), details.alternatives_in(text)),
    "dates": lambda text: dates.annotate_dates(text, TODAY, ahead=True),
    "prompt": prompt.read_prompt,
    "attributes": attributes.values_in,
    "terms": terms.terms,
    "identifiers": terms.identifiers,
    "passages": passages.passages,
    "traits": lambda text: traits.traits_of("user", text),
    "query": lambda text: query.read_query(text, TODAY),
    "periods": lambda text: periods.mentions_in(text, TODAY),
    "plan": actions.steps_of,
    "command": lambda text: actions.steps_of({"tool": "Bash", "input": {"command": text}}),
    "edit": lambda text: actions.steps_of(
        {"tool": "Edit", "input": {"path": "a", "content": text}}
    ),
    "patch": lambda text: actions.steps_of(
        {"tool": "apply_patch", "input": f"*** Add File: a\n+{text}"}
    ),
    "exceptions": exceptions.split_rule,
    "wording": lambda text: judge_input.as_pair("rejection", text, text),
    "cues": lambda text: (
        cues.details_agree(text, f"{text} b"),
        cues.template(text),
        cues.are_worded_alike(text, f"b {text}"),
        cues.can_both_hold(text, text),
        cues.are_about_different_things(text, text),
    ),
    "sentences": lambda text: (sentences.spans_of(text), sentences.names_in(text)),
    "names": salience.names_in,
    "tokens": tokens.count,
    "inert": render.inert,
    "Markdown as HTML": markup.as_html,
    "highlight": lambda text: markup.highlight(text, "a"),
    "difference": lambda text: diffs.between(text, text[::-1]),
    "private": client_text.without_private,
    "one line": client_text.one_line,
    "block": lambda text: blocks.block(text, []),
    "typed": transcripts.typed_in_claude_code,
    "front matter": whole(lambda text: [front_matter.load(text)]),
    "Markdown file": whole(lambda text: notes.read_notes(text, "a.md", {})),
    "instruction file": whole(lambda text: read_rules(text, all_rules=False, tracks_work=False)),
    "JSON file": whole(
        lambda text: json_values.json_values(iter([text]), FileReport("a.json"), is_record=bool)
    ),
    "synced page": whole(lambda text: pages.parse(Path("a.md"), text, scope="org")),
    "comments": lambda text: entries.show_comments(entries.hide_comments(text)),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SCANS)
def test_a_scan_is_linear(name):
    slow = [run for run, text_of in TEXTS.items() if not is_linear(SCANS[name], text_of, SIZE)]
    assert slow == []
