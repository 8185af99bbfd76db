import json
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from teamlore_client import decoding
from teamlore_client.importers import json_values
from tests.client.samples import (
    Reading,
    chatgpt,
    claude_ai,
    codex,
    json_lines,
    replied,
    save,
    typed,
)

WORDS = "The café in 東京 takes cash \u2028 only 🙂"
FILES = {
    "session.jsonl": json_lines(typed(WORDS), replied("Noted.")),
    "rollout.jsonl": json_lines(codex("event_msg", type="user_message", message=WORDS)),
    "conversations.json": json.dumps([chatgpt("c", ("user", [WORDS]))], ensure_ascii=False),
    "claude.json": json.dumps([claude_ai("c", WORDS)], ensure_ascii=False, indent=1),
    "chat.jsonl": json_lines({"role": "user", "content": WORDS}),
    "MEMORY.md": f"---\ntags: [a]\n---\n## Decisions\n- {WORDS}\n- Ship weekly.\n",
}
SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "no last line end": lambda text: text.rstrip().encode(),
    "stray byte in a word": lambda text: text.encode().replace(b"cash", b"ca\xe9sh"),
    "stray byte at the start": lambda text: b"\xff" + text.encode(),
    "zeros after a crash": lambda text: text.encode() + bytes(100),
}
FUZZ = settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


@pytest.mark.parametrize("name", FILES)
def test_files_as_people_save_them_read_like_clean_ones(name):
    clean = Reading(save(name, FILES[name])).items
    assert WORDS in repr(clean).replace("\\u2028", "\u2028")
    for way, encode in SAVED_AS.items():
        reading = Reading(save(name, encode(FILES[name])))
        assert (way, reading.items, reading.damage) == (way, clean, [])


def test_pasted_markdown_reads_like_typed():
    pasted = "-\xa0The\xa0cafe\u0301 is shut.\n-\xa0Ship weekly.\n"
    texts = [note.text for note in Reading(save("MEMORY.md", pasted)).items]
    assert texts == ["The café is shut.", "Ship weekly."]


@pytest.mark.parametrize("text", ["The till is shut.", "東京のレジ"])
def test_a_stray_byte_is_dropped_and_its_line_is_named(text):
    reading = Reading(save("MEMORY.md", b"- One.\n- \xff" + text.encode()))
    assert [memory.text for memory in reading.items] == ["One.", text]
    assert [(problem.line, problem.damage) for problem in reading.problems] == [(2, False)]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("The café", "cp1252"),
        ("The café’s till", "cp1252"),
        ("Мы выбрали базу", "cp1251"),
        ("我们决定使用数据库", "gbk"),
    ],
)
def test_another_old_encoding_must_be_named(text, encoding):
    path = save("MEMORY.md", f"- {text}\n".encode(encoding))
    refused = Reading(path)
    assert refused.items == []
    assert "line 1 is not UTF-8" in refused.damage[0][1]
    assert "--encoding" in refused.damage[0][1]
    assert Reading(path, encoding=encoding).items[0].text == text


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (b"- The till\x98 is shut.", "cp1251"),
        (b"- The till\xff is shut.", "gbk"),
        ("- The till\ud83d is shut.".encode("utf-16", "surrogatepass"), None),
    ],
)
def test_a_stray_byte_gets_a_notice_in_any_encoding(content, encoding):
    reading = Reading(save("MEMORY.md", content), encoding=encoding)
    assert reading.items[0].text == "The till is shut."
    assert "were dropped" in reading.problems[0].detail


def test_a_torn_last_line_is_not_damage():
    torn = json_lines(typed("One."), typed("東京")).encode()
    reading = Reading(save("session.jsonl", torn[: torn.index("京".encode()) + 1]))
    assert (reading.said, reading.damage) == ([("user", "One.")], [])


@pytest.mark.parametrize("bad", ['{"type": "user", "mess', "garbage", "[" * 100_000])
@pytest.mark.parametrize("place", [0, 1], ids=["first", "middle"])
def test_a_damaged_line_is_named_and_the_rest_is_read(bad, place):
    lines = json_lines(typed("One."), typed("Two.")).splitlines()
    lines.insert(place, bad)
    reading = Reading(save("session.jsonl", "\n".join(lines) + "\n"))
    assert [text for _, text in reading.said] == ["One.", "Two."]
    assert [line for line, _ in reading.damage] == [place + 1]


@pytest.mark.parametrize("chunk", [64, decoding.CHUNK])
@pytest.mark.parametrize(
    "build",
    [
        lambda texts: [chatgpt(text, ("user", [text])) for text in texts],
        lambda texts: [claude_ai(text, text) for text in texts],
        lambda texts: {"messages": [{"role": "user", "content": text} for text in texts]},
    ],
)
def test_reading_resumes_after_damage_inside_a_list(build, chunk, monkeypatch):
    monkeypatch.setattr(decoding, "CHUNK", chunk)
    text = json.dumps(build(["One", "Two", "Three"]), indent=1).replace('"Two"', '"Two" ~', 1)
    reading = Reading(save("conversations.json", text))
    assert [text for _, text in reading.said] == ["One", "Three"]
    assert [line for line, _ in reading.damage] == [text[: text.index("~")].count("\n") + 1]


def test_a_download_that_broke_off_gives_its_whole_conversations():
    text = json.dumps([chatgpt("c1", ("user", ["One."])), chatgpt("c2", ("user", ["Two."]))])
    reading = Reading(save("conversations.json", text[:-40]))
    assert (reading.said, len(reading.damage)) == ([("user", "One.")], 1)


def test_a_conversation_too_large_to_hold_is_streamed_to_the_same_result(monkeypatch):
    messages = [{"role": "user", "content": f"Message {number}"} for number in range(50)]
    path = save("chat.json", {"id": "long", "messages": messages})
    whole = Reading(path).items
    monkeypatch.setattr(decoding, "CHUNK", 100)
    monkeypatch.setattr(json_values, "_READ_WHOLE_UP_TO", 100)
    streamed = Reading(path).items
    assert [(m.conversation, m.id) for m in streamed] == [(m.conversation, m.id) for m in whole]
    assert streamed[-1].line > whole[-1].line


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("export.zip", b"PK\x03\x04 cut off", "not a whole zip"),
        ("rollout.jsonl.zst", b"not packed", "cannot be read"),
        ("package.json", b'{"name": "billing"}', "not a transcript"),
        ("chat.json", b'[{"role": "narrator", "content": "Once"}]', "'narrator'"),
    ],
)
def test_what_cannot_be_read_says_why(name, content, cause):
    assert cause in Reading(save(name, content)).damage[-1][1]


@FUZZ
@given(name=st.sampled_from(sorted(FILES)), place=st.integers(0, 400), junk=st.binary(max_size=8))
def test_no_damage_escapes_the_report(name, place, junk):
    content = FILES[name].encode()
    (report,) = Reading(save(name, content[:place] + junk + content[place + 3 :])).reports
    assert report.format or report.problems


@FUZZ
@given(data=st.data(), name=st.sampled_from(sorted(set(FILES) - {"MEMORY.md"})))
def test_a_field_of_the_wrong_type_loses_only_its_own_record(data, name):
    text = FILES[name]
    records = json.loads(text) if name.endswith(".json") else [json.loads(text.split("\n")[0])]
    changed = holder = json.loads(json.dumps(records[0]))
    while True:
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else [0]))
        if not (holder[key] and isinstance(holder[key], dict | list) and data.draw(st.booleans())):
            break
        holder = holder[key]
    holder[key] = data.draw(st.sampled_from([None, 7, "", "x", [], [[]], {}, {"a": []}, True]))
    assert ("user", WORDS) in Reading(save("mixed.jsonl", json_lines(*records, changed))).said


def test_a_folder_that_cannot_be_listed_is_reported(tmp_path, monkeypatch):
    (tmp_path / "closed").mkdir()
    (tmp_path / "chat.jsonl").write_text(FILES["chat.jsonl"], encoding="utf-8")
    scandir = os.scandir

    # Root may list any folder, whatever its mode.
    def refusing(path):
        if str(path).endswith("closed"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    reading = Reading(tmp_path)
    assert reading.damage == [(None, "cannot be read: Permission denied")]
    assert reading.said == [("user", WORDS)]
