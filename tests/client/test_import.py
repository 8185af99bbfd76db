import pytest

from teamlore_client import transcripts
from tests.client.samples import SCOPE, chatgpt, json_lines, replied, save, tool_result, typed


@pytest.fixture
def run(signed_in):
    def run(path, *options, scope=SCOPE, expect=0):
        arguments = ("import", path, "--scope", scope, "--no-extract", *options)
        return signed_in.json(*arguments, expect=expect)

    return run


def stored(lore):
    return [message for row in lore.conversations() for message in lore.messages(row["id"])]


def test_a_transcript_keeps_its_speakers_and_times(run, ada):
    lines = [typed("Fix it."), tool_result("Done"), typed("Caveat", isMeta=True), replied("Fixed.")]
    assert run(save("session.jsonl", json_lines(*lines)))["human_messages"] == 1
    assert [(m["role"], m["content"], m["at"]) for m in stored(ada)] == [
        ("user", "Fix it.", "2026-03-02T09:00:00Z"),
        ("assistant", "Fixed.", "2026-03-02T09:00:00Z"),
    ]


def test_a_dry_run_sends_nothing(run, ada):
    report = run(save("session.jsonl", json_lines(typed("Fix it."))), "--dry-run")
    assert (report["messages"], report["added"], stored(ada)) == (1, 0, [])


@pytest.mark.parametrize(
    "build",
    [
        lambda texts: [chatgpt("c", *(("user", [text]) for text in texts), title=texts[-1])],
        lambda texts: [{"role": "user", "content": text} for text in texts],
        lambda texts: json_lines(*(typed(text, uuid=f"u{n}") for n, text in enumerate(texts))),
    ],
)
def test_a_newer_renamed_export_adds_only_what_is_new(run, ada, build):
    texts = ["Yes.", "Go on.", "Yes.", "Stop."]
    assert run(save("march.json", build(texts[:2])))["added"] == 2
    assert run(save("april.json", build(texts)))["added"] == 2
    assert run("april.json")["added"] == 0
    assert [message["content"] for message in stored(ada)] == texts


def test_one_file_goes_into_two_projects(run, ada):
    ada.create_project("search")
    path = save("session.jsonl", json_lines(typed("Fix it.")))
    assert [run(path, scope=scope)["added"] for scope in (SCOPE, "project:search")] == [1, 1]


def test_damage_and_refusals_name_their_lines_and_the_rest_goes_in(signed_in, ada):
    future = typed("From the future.", timestamp="2999-01-01T00:00:00Z")
    half_an_emoji = '{"type": "user", "message": {"content": "ok \\ud83d\\u0000"}}\n'
    content = json_lines(typed("One.")) + "{broken\n" + json_lines(future) + half_an_emoji
    path = save("session.jsonl", content)
    errors = signed_in.lore("import", path, "--scope", SCOPE, "--no-extract", expect=1).stderr
    assert f"{path}:2: not valid JSON" in errors
    assert f"{path}:3: the server refused" in errors
    assert [message["content"] for message in stored(ada)] == ["One.", "ok"]


def test_many_messages_and_a_very_long_one_arrive_whole(run, ada, monkeypatch):
    monkeypatch.setattr(transcripts, "MAX_MESSAGE_LENGTH", 2000)
    texts = [*(f"Line {number}." for number in range(250)), "word " * 1000 + "end"]
    run(save("session.jsonl", json_lines(*map(typed, texts))))
    assert "".join(message["content"] for message in stored(ada)) == "".join(texts)


def test_markdown_does_not_bring_back_what_was_changed_since(run, ada):
    path = save("MEMORY.md", "## Decisions\n- Use Postgres.\n- Ship weekly.\n- Ann is on call.\n")
    assert run(path)["added"] == 3
    memories = {memory["text"]: memory for memory in ada.memories(scope=SCOPE, kind="decision")}
    ada.revise(memories["Use Postgres."]["id"], version=1, text="Use Postgres 18.")
    ada.forget(memories["Ship weekly."]["id"])
    ada.erase(memories["Ann is on call."]["id"])
    assert run(path)["added"] == 0
    assert [memory["text"] for memory in ada.memories(scope=SCOPE)] == ["Use Postgres 18."]


def test_a_note_that_a_linked_project_has_is_imported_all_the_same(run, ada):
    ada.create_project("search")
    ada.accept_link(ada.offer_link("project:search", SCOPE)["id"])
    path = save("CLAUDE.md", "- Never push to main.\n")
    assert [run(path, scope=scope)["added"] for scope in ("project:search", SCOPE)] == [1, 1]


def test_a_wrong_scope_or_folder_is_named(signed_in):
    path = save("session.jsonl", json_lines(typed("Fix it.")))
    assert SCOPE in signed_in.lore("import", path, "--scope", "project:biling", expect=1).stderr
    empty = save("photos/list.json", {"photos": []}).parent
    assert "Found no" in signed_in.lore("import", empty, "--scope", SCOPE, expect=1).stderr


def test_what_the_hooks_sent_is_not_imported_again(connected, run):
    path = save("session.jsonl", json_lines(typed("Hello."), replied("Hi.")))
    connected.hook("SessionEnd", transcript_path=path)
    report = run(path)
    assert (report["added"], report["skipped"]) == (0, 2)
