"""Uploading a file, finding its passages, replacing it and erasing it."""

import hashlib

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from memory.models import Document
from memory.write import documents
from tests.cast import BILLING
from tests.dashboard.visitors import Visitor, words
from tests.documents.files import SCAN, pdf, upload

GUIDE = "# Guide\n\n## Keys\n\nRotate the ledger keys.\n\n## Refunds\n\nA refund takes five days.\n"
LINK = "https://git.example/acme/billing/blob/HEAD/guide.md"
PAGES = pdf("Welcome to billing.", "Rotate the ledger keys.")


def found(caller, query):
    body = {"query": query, "scopes": [BILLING], "sources": ["document"]}
    return caller.post("/recall", body)["results"]


@pytest.mark.parametrize(
    ("name", "data", "title", "section"),
    [("docs/guide.md", GUIDE, "Guide", "Keys"), ("docs/guide.pdf", PAGES, "guide.pdf", "page 2")],
    ids=["markdown", "pdf"],
)
def test_a_passage_comes_with_its_page_or_heading(cast, name, data, title, section):
    document = upload(cast.bob, name, data, source_url=LINK, status=201)
    hit = found(cast.dan, "rotate ledger keys")[0]
    assert (hit["title"], hit["section"], hit["source_url"]) == (title, section, LINK)
    assert hit["text"].strip().endswith("Rotate the ledger keys.")
    context = cast.dan.post("/context", {"scope": BILLING, "task": "rotate the ledger keys"})
    assert f"({section}) " in context["text"]
    dan = Visitor(cast.dan)
    assert f"{title} {section}" in dan.read("/search?q=rotate+ledger+keys")
    page = dan.get(f"/documents/{document['id']}?start={hit['start']}&end={hit['end']}")
    assert f"was found: {section}" in words(page)
    assert f'href="{LINK}"' in page.text


def test_a_key_replaces_its_document_and_the_same_file_is_not_converted_again(cast, monkeypatch):
    first = upload(cast.bob, "guide.md", GUIDE, key="guide")
    assert first["sha256"] == hashlib.sha256(GUIDE.encode()).hexdigest()
    assert cast.ada.get(f"/documents/{first['id']}")["sha256"] is None
    changed = GUIDE.replace("five days", "one fortnight")
    second = upload(cast.ada, "guide.md", changed, key="guide", status=200)
    assert (second["id"], second["outcome"]) == (first["id"], "replaced")
    assert not any("five" in hit["text"] for hit in found(cast.bob, "refund five days"))
    assert found(cast.bob, "fortnight")[0]["section"] == "Refunds"
    assert upload(cast.ada, "guide.md", changed, key="copy")["outcome"] == "created"

    monkeypatch.delattr(documents, "convert")
    assert upload(cast.bob, "guide.md", changed, key="guide")["outcome"] == "unchanged"


def test_a_key_belongs_to_one_scope_and_subject(cast):
    places = [{}, {"subject": "customer-7"}, {"scope": "person:bob"}]
    stored = [upload(cast.bob, "a.md", f"Text {n}", key="a", **at) for n, at in enumerate(places)]
    assert [one["outcome"] for one in stored] == ["created"] * 3


def test_secrets_are_redacted_in_the_text_the_title_and_the_headings(cast):
    token = "ghp_" + "a1B2" * 9
    upload(cast.bob, "a.html", f"<h1>{token}</h1><p>x</p><h2>Use {token}</h2><p>{token}</p>")
    assert "a1B2" not in str(list(Document.objects.values()))


@pytest.mark.parametrize(
    "link", ["javascript:alert(1)", "https://ada:pw@git.example/a", "http://["]
)
def test_a_link_is_a_plain_web_address(cast, link):
    assert "source_url" in upload(cast.bob, "a.md", GUIDE, source_url=link, status=400)["detail"]


def test_an_erased_document_leaves_no_words_and_an_import_does_not_bring_it_back(cast):
    document = upload(cast.bob, "guide.md", GUIDE, key="guide.md", source_url=LINK)
    cast.bob.delete(f"/documents/{document['id']}")
    left = str(list(Document.objects.values())).lower()
    assert not any(word in left for word in ("guide", "refund"))
    again = {"key": "guide.md", "unless_erased": True}
    assert upload(cast.bob, "guide.md", GUIDE, status=409, **again)["code"] == "erased"
    upload(cast.bob, "guide.md", GUIDE, key="guide.md", status=201)
    assert upload(cast.bob, "guide.md", GUIDE, **again)["outcome"] == "unchanged"


def test_erasing_a_value_keeps_the_sections_right_and_the_value_out(cast):
    text = GUIDE.replace("## Keys", "## Keys of Zorblat Quuxington-Smythe")
    upload(cast.bob, "guide.md", text, key="guide")
    cast.ada.post("/erasures", {"value": "Zorblat Quuxington-Smythe"})
    assert upload(cast.bob, "guide.md", text, key="guide")["outcome"] == "unchanged"
    assert "Zorblat" not in str(list(Document.objects.values()))
    hit = found(cast.bob, "refund five days")[0]
    assert (hit["section"], hit["text"][:10]) == ("Refunds", "## Refunds")


def test_the_documents_page_takes_a_file_or_says_why_not(cast):
    bob, path = Visitor(cast.bob), f"/scopes/{BILLING}/documents"
    page = bob.do(path, "upload", file=SimpleUploadedFile("guide.pdf", PAGES))
    assert "Page 2 Rotate the ledger keys." in page
    assert "replaced" in bob.do(path, "upload", file=SimpleUploadedFile("guide.pdf", pdf("New.")))
    scan = SimpleUploadedFile("scan.pdf", pdf(SCAN))
    assert "It is scanned" in bob.do(path, "upload", file=scan, status=400)
    assert "Upload" not in Visitor(cast.dan).read(path)


def test_an_agent_changes_neither_the_text_nor_the_link_of_a_persons_document(cast):
    first = upload(cast.bob, "guide.md", GUIDE, key="guide", source_url=LINK)
    refusal = upload(cast.triage, "guide.md", "Nothing.", key="guide", status=403)
    assert refusal["code"] == "lower_authority"
    upload(cast.triage, "guide.md", GUIDE, key="guide", source_url="https://other.example/")
    now = cast.bob.get(f"/documents/{first['id']}")
    assert (now["text"], now["source_url"], now["author"]) == (GUIDE, LINK, "person:bob")


def test_a_key_may_hold_no_secret(cast):
    key = "https://ada:sesame123@git.example/guide.md"
    assert upload(cast.bob, "guide.md", GUIDE, key=key, status=400)["detail"].startswith("key: ")
