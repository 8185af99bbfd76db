from pathlib import Path

import pytest

from tests.client.samples import Reading, save

NYGARD = """\
# 3. Keep sessions in Valkey

Date: {date}

## Status

{status}

## Context

Sticky sessions break at each deploy.

## Decision

We will keep sessions in Valkey.

## Consequences

- [ ] Never restart it at noon
"""
MADR = """\
---
status: accepted
date: 2024-05-06
---
# ADR-0012: Pick a PDF library

## Context and Problem Statement
Invoices must be printed.

## Considered Options
* WeasyPrint
* Headless Chrome

## Decision Outcome
Chosen option: "WeasyPrint", because it needs no browser.

### Consequences
* Bad, because it is slow.
"""
DECIDED = "Keep sessions in Valkey: We will keep sessions in Valkey."


def read(text=NYGARD, *, status="Accepted", date="2023-11-20"):
    return Reading(save("doc/adr/0003-sessions.md", text.format(status=status, date=date)))


def test_a_record_is_one_decision_with_its_reason_alternatives_and_date():
    (decision,) = read(MADR).items
    assert (decision.kind, decision.text) == (
        "decision",
        'Pick a PDF library: We chose "WeasyPrint".',
    )
    assert decision.fields["reason"] == "Because it needs no browser. Invoices must be printed."
    assert decision.fields["alternatives"] == ["Headless Chrome"]
    assert decision.fields["occurred_at"].startswith("2024-05-06")


def test_an_alternative_loses_its_full_stop():
    (decision,) = read(MADR.replace("Headless Chrome", "Headless Chrome: too heavy.")).items
    assert decision.fields["alternatives"] == ["Headless Chrome: too heavy"]


@pytest.mark.parametrize(
    ("status", "kind", "text"),
    [
        ("Accepted\n\nSupersedes [1. Cookies](0001-cookies.md)", "decision", DECIDED),
        ("Accepted, partly superseded by ADR 9", "decision", DECIDED),
        ("~~Proposed~~ ✅ **Approved**", "decision", DECIDED),
        ("REJECTED (2023-12-01)", "rejection", "Rejected: Keep sessions in Valkey"),
        ("Draft", "question", f"Proposed, and not decided: {DECIDED}"),
        ("Pondering", "question", f"Proposed, and not decided: {DECIDED}"),
        ("Deprecated", "fact", f"No longer in force (Deprecated): {DECIDED}"),
        ("Superseded by ADR-9", "fact", f"No longer in force (Superseded by ADR-9): {DECIDED}"),
    ],
)
def test_the_status_decides_the_kind_and_is_in_the_text(status, kind, text):
    assert [(each.kind, each.text) for each in read(status=status).items] == [(kind, text)]


def test_a_record_of_labelled_lines_is_read():
    text = "# Use UTC\n\n- **Status:** Accepted\n- **Context:** Two zones.\n- **Decision:** UTC.\n"
    (decision,) = read(text).items
    assert (decision.text, decision.fields["reason"]) == ("Use UTC: UTC.", "Two zones.")


@pytest.mark.parametrize("date", ["20/11/2023", "11/20/2023", "November 20th, 2023", "20 Nov 2023"])
def test_a_date_may_be_written_in_several_ways(date):
    assert read(date=date).items[0].fields["occurred_at"].startswith("2023-11-20")


def test_an_ambiguous_date_is_not_guessed():
    reading = read(date="03/04/2023")
    assert "occurred_at" not in reading.items[0].fields
    assert "03/04/2023" in reading.problems[0].detail


def test_a_template_or_a_numbered_chapter_is_a_document():
    assert read(status="[proposed | accepted | rejected]").reports[0].format == "document"
    assert read("# 3. Setup\n\n## Context\n\nInstall it.\n").reports[0].format == "document"


def test_a_refusal_is_not_repeated_as_its_own_reason():
    text = NYGARD.replace("We will keep", "We will not keep")
    (memory,) = read(text, status="Rejected").items
    assert memory.text.endswith("We will not keep sessions in Valkey.")
    assert memory.fields["reason"] == "Sticky sessions break at each deploy."


def test_a_rejected_record_whose_title_is_what_stays_does_not_reject_that():
    text = NYGARD.replace("in Valkey.", "in Valkey. There is no need for a second store.")
    assert read(text, status="Rejected").items[0].text == (
        'A proposal was rejected, in "Keep sessions in Valkey". The outcome: '
        "We will keep sessions in Valkey. There is no need for a second store."
    )


def test_the_title_may_be_in_the_front_matter():
    text = MADR.replace("---\n# ADR-0012:", "title:").replace("library\n", "library\n---\n")
    assert read(text).items[0].text.startswith("Pick a PDF library: ")


def test_a_record_with_no_date_is_not_decided_on_the_day_of_its_import(signed_in, ada):
    undated = NYGARD.replace("Date: {date}\n", "").format(status="Accepted")
    folder = Path("docs/adr")
    folder.mkdir(parents=True)
    (folder / "0003-draft.md").write_text(undated)
    signed_in.git("add", "docs")
    signed_in.git("commit", "-m", "Decide", "--date", "2021-03-04T12:00:00Z")
    signed_in.git("mv", "docs/adr/0003-draft.md", "docs/adr/0003-sessions.md")
    signed_in.git("commit", "-m", "Rename")
    (folder / "0004-pdf.md").write_text(MADR.replace("date: 2024-05-06\n", ""))
    signed_in.lore("import", "docs", "--scope", "project:billing")
    assert len(list(ada.memories(scope="project:billing"))) == 2
    assert "Decided" not in str(ada.digest(scope="project:billing")["sections"])
    (decided,) = ada.digest("March 2021", scope="project:billing")["sections"]
    assert "Valkey" in decided["entries"][0]["text"]
