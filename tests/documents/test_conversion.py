"""What each kind of file becomes, and what is said of one that cannot be read."""

import subprocess
import sys

import psutil
import pytest

from lorecore import limits
from lorecore.errors import Problem, RateLimited
from memory.conversion.service import convert
from memory.text import sections
from tests.documents.files import OLD_WORD, SCAN, archive, pdf, word

RULE = "Rotate the ledger keys every quarter, and after anybody leaves."
TAKE_BOTH_SLOTS = """
import fcntl, sys
slots = [open(f"conversion-{number}.lock", "w") for number in (0, 1)]
for slot in slots:
    fcntl.flock(slot, fcntl.LOCK_EX)
print(flush=True)
sys.stdin.read()
"""


def labels(text, format="markdown"):
    return [section.label for section in sections.sections(text, format)]


def refusal(name, data):
    with pytest.raises(Problem) as raised:
        convert(name, data)
    return raised.value.code, raised.value.detail


def test_a_word_file_keeps_its_headings_and_lists():
    data = word(("Title", "Runbook"), ("Heading 2", "Keys"), ("List Bullet", "Set max_age to 9"))
    assert convert("a.docx", data).text == "# Runbook\n\n## Keys\n\n- Set max_age to 9"


def test_a_web_page_loses_all_but_its_content():
    page = (
        '<html><head><meta charset="iso-8859-1"><title>Caf\xe9</title><script>x()</script></head>'
        "<body><nav>Home</nav><h2>Hours</h2><p>Open <s>daily</s> on <a href='/x'>Mondays</a>."
    )
    converted = convert("page", page.encode("latin-1"))
    assert converted.text == "# Café\n\n## Hours\n\nOpen ~~daily~~ on Mondays."
    assert converted.warnings == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_text_is_the_same_however_it_was_saved(encoding):
    assert convert("a.txt", "Zoë’s\r\n\x1b[32m笔记".encode(encoding)).text == "Zoë’s\n笔记"


def test_a_guessed_encoding_is_named():
    text = "Ключи меняются каждый квартал, и после каждого увольнения. " * 3
    converted = convert("a.txt", text.encode("cp1251"))
    assert converted.text == text
    assert "1251" in converted.warnings[0]


def test_a_pdf_keeps_its_page_numbers_and_names_its_scanned_pages():
    # An empty password only restricts printing and the like.
    converted = convert("a.pdf", pdf("", SCAN, RULE, password=""))
    assert converted.text.split("\f") == ["\n", "\n", RULE]
    assert converted.warnings[0].endswith("were not read: 2.")


@pytest.mark.parametrize(
    ("name", "data", "code", "said"),
    [
        ("a.pdf", pdf(SCAN, SCAN + b" BT /F 9 Tf 9 9 Td (2) Tj ET"), "scanned_file", "OCR"),
        ("a.pdf", pdf(RULE, password="sesame"), "encrypted_file", "password"),
        ("a.pdf", pdf(RULE)[:200], "damaged_file", "cut off"),
        ("a.pdf", b"<html>Sign in to download</html>", "damaged_file", "not the .pdf"),
        ("a.pdf", b"version https://git-lfs.github.com/spec/v1", "unsupported_file", "LFS"),
        ("a.docx", word(("Normal", RULE))[:-900], "damaged_file", "cut off"),
        ("a.docx", OLD_WORD + "EncryptedPackage".encode("utf-16-le"), "encrypted_file", "password"),
        ("a.docx", archive("xl/workbook.xml", "<a/>"), "unsupported_file", "spreadsheet"),
        ("a.docx", archive("word/document.xml", bytes(101 << 20)), "too_large", "when unpacked"),
        ("a.doc", OLD_WORD, "unsupported_file", "Save it as .docx"),
        ("a.txt", b"\x89PNG\r\n\x1a\n" + bytes(50), "unsupported_file", "image"),
        ("a.out", b"\x7fELF" + bytes(range(256)), "unsupported_file", "Markdown, text"),
        ("a.html", b"<div>" * 5000 + b"deep", "damaged_file", "nested too deeply"),
        ("a.md", b" \n", "empty_file", "no text"),
        ("a.md", b"a" * (limits.FILE_BYTES + 1), "too_large", "33,554,432"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_says_why(name, data, code, said):
    found, detail = refusal(name, data)
    assert found == code
    assert said in detail


@pytest.mark.parametrize(
    ("limit", "value", "said"),
    [("CONVERSION_SECONDS", 1, "more than 1 seconds"), ("CONVERSION_BYTES", 100 << 20, "100 MB")],
)
def test_a_small_pdf_that_draws_for_ever_is_stopped(monkeypatch, limit, value, said):
    monkeypatch.setattr(limits, limit, value)
    data = pdf(b"BT /F 9 Tf 9 9 Td (a) Tj ET\n" * 2_000_000)
    assert len(data) < 200_000
    assert said in refusal("a.pdf", data)[1]
    running = [child.cmdline() for child in psutil.Process().children()]
    assert not any("memory.conversion" in command for command in running)


def test_uploads_beyond_the_slots_are_refused_at_once_and_a_failure_frees_its_slot(settings):
    for _ in range(3):
        assert refusal("a.pdf", b"%PDF-")[0] == "damaged_file"
    with subprocess.Popen(
        [sys.executable, "-c", TAKE_BOTH_SLOTS],
        cwd=settings.TEAMLORE_DATA_DIR,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as another_web_process:
        assert another_web_process.stdout.readline()
        with pytest.raises(RateLimited):
            convert("a.pdf", pdf(RULE))
        assert convert("a.md", b"Notes").text == "Notes"
    assert refusal("a.pdf", b"%PDF-")[0] == "damaged_file"


def test_a_section_is_named_by_the_headings_above_it():
    text = (
        "---\ntags: x\n---\n# Runbook\nIntro\n## Don'ts\n### [Money](#m) ###\nFloats\n"
        "```sh\n# a comment\n```\n\nKeys\n----\nRotate\n\nText\nover two lines\n---\n"
    )
    assert labels(text) == ["Runbook", "Don'ts > Money", "Keys"]
    assert labels("# a comment\nx\n\nUsage\n~~~~~\nRun it", "text") == ["Usage"]


def test_the_sections_of_one_document_are_bounded():
    found = labels("## a\nb\n" * 3 * sections.MOST_SECTIONS)
    assert (len(found), found[-1]) == (sections.MOST_SECTIONS + 1, "")
