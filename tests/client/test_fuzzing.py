"""Whatever a file holds, `lore import` and `lore sync` give a result or name the cause."""

import gzip
import io
import json
import re
import shutil
import zipfile
from pathlib import Path

import pytest
import zstandard
from hypothesis import example, given, settings
from hypothesis import strategies as st

from teamlore_client.importers.notes import MAX_MEMORY_LENGTH
from teamlore_client.importers.records import Message
from teamlore_client.sync import memory_file, pages
from teamlore_client.sync.run import sync
from tests.client.samples import (
    SCOPE,
    TIME,
    Reading,
    chatgpt,
    claude_ai,
    codex,
    json_lines,
    replied,
    save,
    typed,
)
from tests.fuzzing import ODD_JSON, ODD_YAML, corrupted, front_matter, markdown, mutated

pytestmark = pytest.mark.slow
WORDS = "The café takes cash."
RECORDS = {
    "claude-code": [typed(WORDS), replied("Noted.")],
    "codex": [
        codex("session_meta", id="s", source={"cli": {}}),
        codex("event_msg", type="user_message", message=WORDS),
        codex("event_msg", type="item_completed", item={"type": "AgentMessage", "content": ["Ok"]}),
    ],
    "chatgpt": [chatgpt("c", ("user", [WORDS]), ("assistant", ["Noted."]), create_time=TIME)],
    "claude.ai": [claude_ai("c", WORDS, "Noted.")],
    "messages": [
        {"id": "c", "messages": [{"role": "user", "content": WORDS, "at": TIME, "name": "Ada"}]},
        {"role": "ai", "content": [{"type": "text", "text": "Ok"}], "id": 2, "thread_id": "t"},
    ],
}
NAMES = ("chat.json", "chat.jsonl", "MEMORY.md", "chat.zip", "chat.jsonl.gz", "chat.jsonl.zst")
PYTHON_TALK = re.compile(r"Traceback|object has no|sys\.set_|recursion|index out of|: $")
ROOT = Path("memory")
WITH_A_SERVER = settings(max_examples=settings().max_examples // 4)
# Ten lines that stand for a thousand million values.
ALIASES = "a0: &a0 [x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 10)
)


def archive(files, method=zipfile.ZIP_STORED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as file:
        for name, content in files.items():
            file.writestr(zipfile.ZipInfo(name), content, method)
    return packed.getvalue()


def read_soundly(name, content):
    reading = Reading(save(name, content))
    for problem in reading.problems:
        assert 10 < len(problem.detail) < 400
        assert not PYTHON_TALK.search(problem.detail)
    for item in reading.items:
        text = item.content if isinstance(item, Message) else item.text
        assert text.strip().encode()
        assert "\0" not in text
    return reading


@given(name=st.sampled_from(NAMES), content=st.binary(max_size=200))
def test_random_bytes(name, content):
    (report,) = read_soundly(name, content).reports
    assert report.format or report.problems


@pytest.mark.parametrize("format", RECORDS)
@given(data=st.data(), as_lines=st.booleans())
def test_mutated_records_spoil_no_other(format, data, as_lines):
    sound = [json.dumps(record) for record in RECORDS[format]]
    records = data.draw(mutated(RECORDS[format]))
    name, layout = ("a.jsonl", "\n".join) if as_lines else ("a.json", lambda r: f"[{','.join(r)}]")
    (report,) = read_soundly(name, layout(records)).reports
    assert report.format or report.problems
    assert ("user", WORDS) in read_soundly(name, layout(sound + records)).said


@pytest.mark.parametrize("field", ["role", "at", "id", "thread_id"])
def test_every_odd_value_loses_only_its_own_message(field):
    lines = [f'{{"role": "user", "content": "x", "{field}": {odd}}}\n' for odd in ODD_JSON]
    sound = json_lines({"role": "user", "content": WORDS})
    assert read_soundly("a.jsonl", "".join([sound, *lines, sound])).said[-1] == ("user", WORDS)


def test_no_depth_of_nesting_is_too_deep_to_report():
    nested = ("[" * depth + "]" * depth for depth in range(800, 1000))
    lines = [f'{{"role": "user", "content": "x", "id": {id}}}\n' for id in ("1", *nested)]
    assert "nested" in read_soundly("a.jsonl", "".join(lines)).damage[0][1]


@example(parents=[1, 2, 3, 4, 0], current=5)
@given(parents=st.lists(st.integers(0, 5), min_size=5, max_size=5), current=st.integers(0, 5))
def test_a_chatgpt_mapping_in_any_tangle_gives_no_message_twice(parents, current):
    chat = chatgpt("c", *(("user", [f"Turn {n}"]) for n in range(5)), current_node=f"c-{current}")
    for number, parent in enumerate(parents):
        chat["mapping"][f"c-{number}"]["parent"] = f"c-{parent}"
    reading = read_soundly("conversations.json", [chat])
    assert len(set(reading.said)) == len(reading.said)
    assert reading.said


CHAT = json_lines(*RECORDS["claude-code"]).encode()
PACKED = {
    "stored.zip": archive({"é.jsonl": CHAT[:60], "MEMORY.md": "- a"}),
    "deflated.zip": archive({"a.jsonl": CHAT}, zipfile.ZIP_DEFLATED),
    "bzip2.zip": archive({"a.jsonl": CHAT}, zipfile.ZIP_BZIP2),
    "lzma.zip": archive({"a.jsonl": CHAT}, zipfile.ZIP_LZMA),
    "nested.zip": archive({"inner.zip": archive({"MEMORY.md": "- a"})}),
    "a.jsonl.gz": gzip.compress(CHAT, mtime=0),
    "a.jsonl.zst": zstandard.compress(CHAT),
}


@pytest.mark.parametrize("name", PACKED)
@given(data=st.data())
def test_damaged_archives(name, data):
    assert read_soundly(name, PACKED[name]).items
    read_soundly(name, data.draw(corrupted(PACKED[name])))


@given(
    name=st.sampled_from(["MEMORY.md", "2026-03-02.md", "0001-01-01.md", "9999-12-31.md"]),
    front=st.just("") | front_matter("tags", "type", "a").map("---\n{}---\n".format),
    body=markdown,
)
def test_markdown_to_import(name, front, body):
    reading = read_soundly(name, f"{front}- 00:00 {WORDS}\n\n{body}")
    assert reading.problems or any(WORDS in note.text for note in reading.items)
    assert all(json.dumps(note.fields, allow_nan=False) for note in reading.items)


@given(front=front_matter(*memory_file.FIELDS, "id", "teamlore", "metadata"), body=markdown)
def test_markdown_to_sync(front, body):
    for entry in pages.parse(pages.MAIN, pages.without_cut_end(body, []), scope=SCOPE):
        assert entry.id or entry.values["text"]
    try:
        entry = memory_file.parse(Path("a.md"), f"---\n{front}---\n{WORDS}\n{body}")
    except ValueError as error:
        assert "front matter" in str(error)
        assert not PYTHON_TALK.search(str(error))
    else:
        assert entry.values["text"].startswith(WORDS)


def test_every_odd_value_in_front_matter_is_read_or_named():
    for odd in ODD_YAML:
        assert read_soundly("MEMORY.md", f"---\na: {odd}\n---\n{WORDS}").items[0].text == WORDS


def test_aliases_in_front_matter_are_not_multiplied_out():
    file = f"---\n{ALIASES}---\n{WORDS}"
    assert "aliases" in read_soundly("MEMORY.md", file).problems[0].detail
    with pytest.raises(ValueError, match="aliases"):
        memory_file.parse(Path("a.md"), file)
    shared = "---\nteam: &team [a, b]\ntags: *team\n---\nx"
    assert read_soundly("MEMORY.md", shared).items[0].fields["tags"][:2] == ["a", "b"]


def test_a_long_line_before_a_list_is_not_repeated_for_each_bullet():
    notes = read_soundly("MEMORY.md", "word " * MAX_MEMORY_LENGTH + ":\n" + "- a\n" * 100).items
    assert [note.text for note in notes[-100:]] == ["a"] * 100


def test_the_server_refusing_one_files_notes_stops_no_other_file(signed_in, ada):
    bullets = "".join(f"- {number}\n" for number in range(120))
    save("notes/a/MEMORY.md", f"---\na: {'x' * 300_000}\n---\n{bullets}")
    save("notes/b/MEMORY.md", f"---\na: {'[' * 63}{']' * 63}\n---\n- Deep.\n")
    save("notes/c/MEMORY.md", WORDS)
    result = signed_in.json("import", "notes", "--scope", SCOPE, expect=1)
    counts = [(file["added"], file["damaged"]) for file in result["files"]]
    assert counts == [(0, 1), (0, 1), (1, 0)]


def test_mutated_files_reach_a_real_server(signed_in, ada):
    @WITH_A_SERVER
    @given(records=st.sampled_from(list(RECORDS.values())).flatmap(mutated))
    def check(records):
        sound = save("sound.jsonl", json_lines(typed(WORDS)))
        files = (save("odd.jsonl", "\n".join(records)), sound)
        result = signed_in.json("import", *files, "--scope", SCOPE, "--no-extract", expect=None)
        last = result["files"][-1]
        assert (last["file"], last["added"] + last["skipped"]) == (str(sound), 1)

    check()


def test_a_sync_sends_an_odd_file_or_names_it_and_leaves_it(ada):
    memory = ada.remember(WORDS, scope=SCOPE)
    sync(ada, ROOT, scope=SCOPE)
    ours = ROOT / "memories" / f"{memory['id']}.md"
    written = ours.read_text()

    def check(front, is_new):
        shutil.rmtree(ROOT)
        # Of two lines with one name, the later one counts.
        edited = written.replace("teamlore:\n", f"{front}teamlore:\n").replace("cash", "cards")
        text = f"---\n{front}---\nNew.\n" if is_new else edited
        path = save(ROOT / "memories" / "new.md" if is_new else ours, text)
        report = sync(ada, ROOT, scope=SCOPE)
        assert (ROOT / pages.MAIN).exists()
        for problem in report.problems:
            assert path.name in problem
            assert not PYTHON_TALK.search(problem)
            assert path.read_text() == text

    # From here on each edit is also a conflict.
    ada.revise(memory["id"], version=1, text="The café is shut.")
    for front in ("tags: 7", r'id: "\ud83d"', "id: archive", f"id: {'x' * 70_000}"):
        check(f"{front}\n", is_new=False)
    check(f"a: {'[' * 63}{']' * 63}\n", is_new=True)
    fronts = front_matter(*memory_file.FIELDS, "id", "metadata", "mine")
    WITH_A_SERVER(given(front=fronts, is_new=st.booleans())(check))()
