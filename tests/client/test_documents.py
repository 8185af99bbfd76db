"""`lore import` of documents and commit messages, and `lore scribe` on them."""

import pytest

from teamlore_client.importers import checkout
from tests.client.samples import SCOPE, save
from tests.documents.files import OLD_WORD, SCAN, pdf, word


def run(machine, *arguments, expect=0):
    return machine.json("import", *arguments, "--scope", SCOPE, expect=expect)


def test_files_become_documents_and_are_replaced_when_they_change(signed_in, ada):
    files = [
        save("docs/a.pdf", pdf("Welcome.", "Rotate the ledger keys.")),
        save("docs/b.docx", word(("Heading 1", "Refunds"), ("Normal", "They take five days."))),
        save("NOTES", "[1] Plain text, with no suffix."),
    ]
    assert run(signed_in, *files)["added"] == 3
    keys = {row["key"].partition("/")[2]: row["key"] for row in ada.documents()}
    assert sorted(keys) == ["NOTES", "docs/a.pdf", "docs/b.docx"]
    assert "a.pdf · page 2" in signed_in.lore("recall", "ledger keys", "--scope", SCOPE).stdout
    save("NOTES", "Other words.")
    again = run(signed_in, *files)
    assert (again["added"], again["skipped"], len(list(ada.documents()))) == (1, 2, 3)
    assert list(ada.memories(scope=SCOPE)) == []

    ada.erase_document(ada.upload_document(files[0], key=keys["docs/a.pdf"], scope=SCOPE)["id"])
    assert run(signed_in, *files)["added"] == 0


def test_a_file_that_cannot_be_read_is_named_and_the_rest_go_in(signed_in, ada):
    files = [save("a.pdf", pdf(SCAN)), save("b.doc", OLD_WORD), save("c.txt", "Notes")]
    result = signed_in.lore("import", *files, "--scope", SCOPE, expect=1)
    said = " ".join(result.stderr.split())
    assert "a.pdf: it is scanned" in said and "b.doc: it is an old Office file" in said
    assert [row["title"] for row in ada.documents()] == ["c.txt"]


@pytest.mark.parametrize(
    "remote",
    [
        "git@git.example:acme/billing.git",
        "https://ada:sesame@git.example/acme/billing",
        "ssh://git@git.example:2222/acme/billing.git",
    ],
)
def test_a_tracked_file_links_to_its_page(machine, remote):
    tracked, untracked = save("docs/a b.md", "A"), save("b.md", "B")
    machine.git("remote", "add", "origin", remote)
    machine.git("add", "docs")
    assert checkout.file_link(tracked) == "https://git.example/acme/billing/blob/HEAD/docs/a%20b.md"
    assert checkout.file_link(untracked) is None


def test_commit_messages_are_read_once_and_only_by_a_reader_that_is_named(
    signed_in, stand_ins, ada
):
    body = "```\nRedis changed its licence.\n\nSigned-off-by: Ada <ada@example.com>"
    signed_in.git("commit", "--allow-empty", "-m", "Replace Redis with Valkey", "-m", body)
    signed_in.git("commit", "--allow-empty", "-m", "Fix a typo")
    commit = signed_in.git("rev-parse", "HEAD~")[:10]
    evidence = [{"message": 1, "quote": "Replace Redis with Valkey"}]
    note = {"kind": "decision", "text": "Valkey replaces Redis.", "evidence": evidence}
    stand_ins.play({"answer": {"notes": [note | {"sure": True}]}})
    assert "lore scribe" in signed_in.lore("import", ".", "--read", "--scope", SCOPE).stdout
    assert signed_in.json("scribe")["documents_left"] == 1
    assert stand_ins.calls == []

    assert signed_in.json("scribe", "--command", "own-reader")["added"] == 1
    (memory,) = ada.memories(scope=SCOPE)
    (source,) = memory["provenance"]["documents"]
    assert source["section"].endswith(f"{commit} Replace Redis with Valkey")
    assert "ada@example.com" not in ada.document(source["id"])["text"]
    assert run(signed_in, ".", "--read")["waiting"] == 0

    signed_in.git("commit", "--allow-empty", "-m", "Drop the cache")
    run(signed_in, ".", "--read")
    (passage,) = ada.lease_document_reading(source["id"])["input"]["passages"]
    assert passage["section"].endswith("Drop the cache")


def test_a_document_goes_with_its_file_and_comes_back_with_it(signed_in, ada):
    def titles():
        run(signed_in, ".")
        return sorted(row["title"] for row in ada.documents())

    guide, _ = save("docs/guide.md", "# Guide\n\nOne."), save("README.md", "# Shop\n\nTwo.")
    signed_in.git("add", "docs", "README.md")
    signed_in.git("commit", "-m", "Add docs")
    assert titles() == ["Guide", "Shop"]
    # A colleague's newer file, which this clone has never had.
    key = next(iter(ada.documents()))["key"].partition("/")[0] + "/docs/newer.md"
    ada.add_document("Newer", "Three.", key=key, scope=SCOPE)
    guide.unlink()
    assert titles() == ["Newer", "Shop"]
    signed_in.git("checkout", "docs")
    assert titles() == ["Guide", "Newer", "Shop"]
