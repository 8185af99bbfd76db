from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from teamlore_client.sync import memory_file, pages
from tests.client.samples import SCOPE

PIECES = [
    *("a", "é東", " ", "\n", "\r\n", "\t", "\x85", "\u2028", "\x1a", "\xa0", "\\", ":", "'", '"'),
    *("---", "- ", "## Rules", "  - Why: no", "```", "<!-- end -->", "2026-03-02", "null", "1e3"),
    "<!-- 12345678-other 0123456789ab -->",
]
WORDS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


def memory(text, id="11111111-first", **fields):
    empty = dict.fromkeys((*memory_file.FIELDS, "url", "author"))
    usual = {"kind": "fact", "tags": [], "metadata": {}, "importance": 0.5}
    return {**empty, **usual, "id": id, "text": text, **fields}


def main_page(memories):
    return pages.render_all(memories, scope=SCOPE, project="p")[pages.MAIN]


@settings(derandomize=True, suppress_health_check=list(HealthCheck), deadline=None)
@given(before=WORDS, after=WORDS, other=WORDS)
def test_whatever_is_stored_reads_back_as_unedited(before, after, other):
    metadata = {other: [other, 1.5, None], "kind": before}
    stored = memory(f"{before}x{after}", reason=other, body=other, tags=[other], metadata=metadata)
    entry = memory_file.parse(Path("a.md"), memory_file.render(stored, project="p", causes=[]))
    assert (entry.id, entry.edits(), entry.values["metadata"]) == (stored["id"], {}, metadata)
    page = main_page([stored, memory("Next.", "22222222-next")])
    bullets = pages.parse(pages.MAIN, page, scope=SCOPE)
    assert [(b.id, b.edits()) for b in bullets] == [(stored["id"], {}), ("22222222-next", {})]


def test_a_page_cut_anywhere_holds_no_edit():
    memories = [
        memory("No Mongo.\n\nNor its kin.", kind="rejection", reason="We need joins."),
        memory("Paper is A4.", "22222222-next"),
    ]
    page = main_page(memories)
    for length in range(len(page)):
        assert pages.is_ours(page[:length])
        text = pages.without_cut_end(page[:length], memories)
        for entry in pages.parse(pages.MAIN, text, scope=SCOPE):
            assert (length, bool(entry.id), entry.edits()) == (length, True, {})


def test_a_file_cut_anywhere_is_refused_or_known_to_be_cut():
    stored = memory("No Mongo.\n\nNor its kin.", body="One\n---\nTwo")
    file = memory_file.render(stored, project="p", causes=[])
    parsed = 0
    for length in range(len(file) - 1):
        try:
            entry = memory_file.parse(Path("a.md"), file[:length])
        except ValueError:
            continue
        parsed += 1
        assert entry.may_be_cut
        assert entry.edits().keys() <= {"text"}
        assert memory_file.is_start_of(entry.values["text"], stored["text"])
    assert parsed > len(stored["text"])
