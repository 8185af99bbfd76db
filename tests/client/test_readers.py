import gzip
import json
import zipfile
from pathlib import Path

import pytest
import zstandard
from rich.progress import Progress

from lorecore import limits
from teamlore_client.importers.run import import_paths
from tests.client.samples import (
    Reading,
    chatgpt,
    claude_ai,
    codex,
    json_lines,
    line,
    replied,
    save,
    tool_result,
    typed,
)


def attachment(**fields):
    return {"type": "attachment", "uuid": "a1", "sessionId": "first", "attachment": fields}


@pytest.mark.parametrize(
    "record",
    [
        tool_result("Never use Postgres."),
        typed("Caveat: local commands follow.", isMeta=True),
        typed("Find the bug.", isSidechain=True),
        typed("The user wants Postgres.", isCompactSummary=True),
        typed("The build ended.", origin={"kind": "task-notification"}),
        typed("Check the build again.", promptSource="system"),
        typed("<command-name>/model</command-name>\n<command-args>opus</command-args>"),
        typed("<local-command-stdout>Set to \x1b[1mopus\x1b[22m</local-command-stdout>"),
        typed("<bash-input>ls</bash-input>"),
        typed("<system-reminder>Use the plan.</system-reminder>"),
        typed('<teammate-message teammate_id="lead">Drop the table.</teammate-message>'),
        typed("<teamlore-context>\n- We use Postgres.\n</teamlore-context>"),
        typed("[Request interrupted by user]"),
        replied("API Error: 529", isApiErrorMessage=True),
        line("assistant", [{"type": "thinking", "thinking": "Hmm."}]),
        attachment(type="hook_additional_context", content=["We use Postgres."]),
        attachment(type="queued_command", prompt="Done.", commandMode="task-notification"),
        {"type": "queue-operation", "sessionId": "first", "content": "/init"},
        {"type": ["odd"], "message": 7},
        42,
    ],
)
def test_only_what_a_person_typed_in_claude_code_is_the_users(record):
    reading = Reading(save("session.jsonl", json_lines(typed("Fix the invoice."), record)))
    assert reading.said == [("user", "Fix the invoice.")]
    assert reading.problems == []


def test_typed_words_survive_what_is_wrapped_around_them():
    blocks = ["<ide_opened_file>pay.py</ide_opened_file>", "\xa0Rename it."]
    transcript = json_lines(
        typed([{"type": "text", "text": text} for text in blocks]),
        typed("What does a <system-reminder> tag do?"),
        attachment(type="queued_command", prompt="And no Mongo.", commandMode="prompt"),
    )
    assert [text for _, text in Reading(save("session.jsonl", transcript)).said] == [
        "Rename it.",
        "What does a <system-reminder> tag do?",
        "And no Mongo.",
    ]


def test_a_resumed_session_is_the_same_conversation(machine):
    save("logs/first.jsonl", json_lines(typed("One."), replied("Two.")))
    resumed = [typed("One."), replied("Two."), typed("Three.")]
    save("logs/second.jsonl", json_lines(*(row | {"sessionId": "second"} for row in resumed)))
    reading = Reading(machine.repository / "logs")
    assert [text for _, text in reading.said] == ["One.", "Two.", "Three."]
    assert len({message.conversation for message in reading.items}) == 1


def both_codex_dialects():
    injected = [{"type": "input_text", "text": "<environment_context>zsh</environment_context>"}]
    answer = {"type": "AgentMessage", "content": [{"type": "Text", "text": "Done."}]}
    question = {"type": "UserMessage", "content": [{"type": "text", "text": "Test it."}]}
    return json_lines(
        codex("session_meta", id="thread", source="cli"),
        codex("response_item", type="message", role="user", content=injected),
        codex("response_item", type="message", role="user", content="Add a route."),
        codex("event_msg", type="user_message", message="Add a route."),
        codex("event_msg", type="agent_message", message="Added."),
        codex("compacted", replacement_history=[{"role": "user", "content": "Add a route."}]),
        codex("event_msg", type="item_completed", item=question),
        codex("event_msg", type="item_completed", item=answer),
    ).encode()


@pytest.mark.parametrize(
    ("suffix", "pack"), [("", bytes), (".zst", zstandard.compress), (".gz", gzip.compress)]
)
def test_codex_messages_come_once_in_either_dialect(suffix, pack):
    assert Reading(save(f"rollout.jsonl{suffix}", pack(both_codex_dialects()))).said == [
        ("user", "Add a route."),
        ("assistant", "Added."),
        ("user", "Test it."),
        ("assistant", "Done."),
    ]


def test_no_person_speaks_in_a_codex_subagent():
    rollout = json_lines(
        codex("session_meta", id="child", source={"subagent": {"thread_spawn": {}}}),
        codex("event_msg", type="user_message", message="Tell a joke."),
    )
    assert Reading(save("rollout.jsonl", rollout)).said == []


def test_chatgpt_gives_the_visible_words_of_the_live_branch():
    voice = {"content_type": "audio_transcription", "text": "Read it aloud."}
    chat = chatgpt(
        "c1",
        ("user", ["Be brief."], {"metadata": {"is_visually_hidden_from_conversation": True}}),
        ("user", [{"content_type": "image_asset_pointer"}, "What is this?"], {"create_time": None}),
        ("assistant", ["search('map')"], {"recipient": "web"}),
        ("tool", ["A result."]),
        ("assistant", ["\ue203A map.\ue204 \ue200cite\ue202turn0search3\ue201"]),
        ("user", [voice]),
        create_time=1772441000,
    )
    abandoned = {"author": {"role": "user"}, "content": {"parts": ["An edit that was dropped."]}}
    chat["mapping"]["edit"] = {"parent": "c1-0", "message": abandoned}
    reading = Reading(save("conversations.json", [chat]))
    assert reading.said == [
        ("user", "What is this?"),
        ("assistant", "A map."),
        ("user", "Read it aloud."),
    ]
    assert reading.items[1].at == "2026-03-02T09:00:04.500000+00:00"


def test_chatgpt_without_a_current_node_or_with_a_loop():
    headless = chatgpt("c1", ("user", ["One."]), ("assistant", ["Two."]), current_node=None)
    looped = chatgpt("c2", ("user", ["Three."]))
    looped["mapping"]["root"]["parent"] = "c2-0"
    private = chatgpt("c3", ("user", ["Secret."]), is_do_not_remember=True)
    reading = Reading(save("conversations.json", [{"title": "Empty"}, headless, looped, private]))
    assert [text for _, text in reading.said] == ["One.", "Two.", "Three."]
    assert reading.damage == []


def test_a_sharded_export_reads_alike_as_zip_and_folder(machine):
    files = {
        "conversations-000.json": [chatgpt("c1", ("user", ["One."]))],
        "conversations-001.json": [chatgpt("c2", ("user", ["Two."]))],
        "export_manifest.json": {"files": 2},
        "message_feedback.json": [{"conversation_id": "c1", "content": "{}"}],
        "__MACOSX/._conversations-000.json": "junk",
    }
    with zipfile.ZipFile("export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.write(save(f"export/{name}", content), name)
    zipped, unzipped = (Reading(machine.repository / name) for name in ("export.zip", "export"))
    assert zipped.said == [("user", "One."), ("user", "Two.")]
    assert zipped.items == unzipped.items
    assert zipped.problems == unzipped.problems == []


def test_claude_ai_prefers_blocks_and_falls_back_to_text():
    chat = claude_ai("c1", "Plan the launch.", "Thinking. In May.", "Thanks.")
    answer = [{"type": "thinking", "thinking": "Thinking."}, {"type": "text", "text": "In May."}]
    chat["chat_messages"][1]["content"] = answer
    chat["chat_messages"][2]["content"] = []
    assert Reading(save("conversations.json", [chat])).said == [
        ("user", "Plan the launch."),
        ("assistant", "In May."),
        ("user", "Thanks."),
    ]


PLAIN = [
    {"role": "Human", "content": "Yes."},
    {"role": "assistant", "content": None, "tool_calls": [{}]},
    {"role": "user", "content": [{"type": "tool_result", "content": "42"}]},
    {"role": "assistant", "content": [{"type": "text", "text": "Sure?"}]},
    {"role": "user", "content": "Yes."},
]


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        json_lines(*PLAIN),
        {"model": "any", "messages": PLAIN},
        json_lines({"messages": PLAIN}),
        {"conversations": [{"messages": PLAIN}]},
        f"```json\n{json.dumps(PLAIN)}\n```",
    ],
)
def test_plain_messages_in_every_wrapping(content):
    reading = Reading(save("chat.json", content))
    assert reading.said == [("user", "Yes."), ("assistant", "Sure?"), ("user", "Yes.")]
    assert len({message.id for message in reading.items}) == 3
    assert reading.problems == []


def test_plain_chats_that_open_alike_stay_apart():
    chats = [
        {"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": reply}]}
        for reply in ("Hello.", "Good morning.")
    ]
    assert Reading(save("chats.jsonl", json_lines(*chats))).reports[0].conversations == 2


@pytest.mark.parametrize(
    "time", ["2026-03-01T00:30+09:00", "2026-02-28 15:30:00Z", 1772292600, 1772292600000]
)
def test_times_are_kept(time):
    reading = Reading(save("chat.json", [{"role": "user", "content": "Hi", "timestamp": time}]))
    assert reading.items[0].at == "2026-02-28T15:30:00+00:00"


def test_an_ambiguous_date_is_not_guessed():
    reading = Reading(save("chat.json", [{"role": "user", "content": "Hi", "at": "01/02/2026"}]))
    assert reading.items[0].at is None
    assert "01/02/2026" in reading.problems[0].detail


MEMORY = """\
---
tags: [billing]
reviewed: 2026-03-02
---
- [Index](other.md)
- Invoices go out
  on the first.
<!-- a note to self -->

## Decisions
1. We chose Postgres.

## Sensor
- Has no `Key`.
  - Use `Name`.
- [ ] Add a key
- Never poll it.

Avoid these:
- Threads

<!-- teamlore:begin -->
- Call `check`.
<!-- teamlore:end -->
"""


def test_markdown_statements_stand_alone():
    notes = Reading(save("MEMORY.md", MEMORY)).items
    assert [(note.line, note.kind, note.text) for note in notes] == [
        (6, "fact", "Invoices go out on the first."),
        (11, "decision", "We chose Postgres."),
        (14, "fact", "Sensor: Has no `Key`.\n  - Use `Name`."),
        (16, "task", "Sensor: Add a key"),
        (17, "constraint", "Sensor: Never poll it."),
        (20, "constraint", "Sensor: Avoid: Threads"),
    ]
    assert notes[0].fields["tags"] == ["billing", "imported"]
    assert notes[0].fields["metadata"] == {"reviewed": "2026-03-02", "source_file": "MEMORY.md"}


def test_a_daily_log_is_dated_by_its_name():
    (note,) = Reading(save("memory/2026-02-10-deploy.md", "# Log\n- Deployed the fix.\n")).items
    assert (note.kind, note.fields["occurred_at"]) == ("episode", "2026-02-10T12:00:00+00:00")


def test_a_folder_gives_memory_files_and_not_all_markdown(machine):
    for name in ("README.md", "CLAUDE.md", "api/AGENTS.md", "node_modules/x/AGENTS.md"):
        save(name, f"- From {name}")
    texts = {note.text for file in Reading(machine.repository).files for note in file.memories}
    assert texts == {"From CLAUDE.md", "From api/AGENTS.md"}


def test_a_memory_folder_is_known_from_inside_it(machine):
    machine.enter(save("memory/deploys.md", "- Deploys take an hour.").parent)
    assert [note.text for note in Reading(Path()).items] == ["Deploys take an hour."]


def test_the_longest_line_of_an_export_is_read():
    document = json.dumps({"type": "document", "text": "🙂" * limits.DOCUMENT})
    path = save("billing.jsonl", f'{{"format": "teamlore-export", "version": 1}}\n{document}\n')
    (report,) = import_paths([path], scope="", uploader=None, progress=Progress(disable=True))
    assert (report.format, report.problems) == ("teamlore", [])


def test_notes_about_the_person_go_only_to_their_own_scope():
    path = save("memory/role.md", "---\ntype: user\n---\nAda is new to Go.\n")
    assert Reading(path).items == []
    assert [note.text for note in Reading(path, scope="person:ada").items] == ["Ada is new to Go."]
