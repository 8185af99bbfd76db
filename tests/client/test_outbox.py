import os

from teamlore_client.hooks.state import prune
from teamlore_client.private_files import state_folder
from tests.client.samples import SCOPE, json_lines, save, typed


def test_what_waits_outlasts_an_outage_of_any_length(machine, ada, organisation, relay):
    machine.export(TEAMLORE_URL=relay.url, TEAMLORE_TOKEN=organisation.token, TEAMLORE_SCOPE=SCOPE)
    relay.stop()
    path = save("session.jsonl", json_lines(typed("Hello. <private>I am ill.</private>")))
    machine.hook("Stop", transcript_path=path)
    path.unlink()
    (state,) = state_folder().glob("hooks/*")
    for file in state.rglob("*"):
        assert file.is_dir() or b"am ill" not in file.read_bytes()
        os.utime(file, (1e9, 1e9))
    assert "kept here" in machine.hook("SessionStart", session="second")["systemMessage"]
    prune(state)
    relay.start()
    machine.hook("SessionStart", session="third")
    (conversation,) = ada.conversations()
    assert [message["content"] for message in ada.messages(conversation["id"])] == [
        "Hello. [private]"
    ]


def test_the_sdk_keeps_private_text_off_the_network(ada, organisation, relay):
    messages = [{"role": "user", "content": text} for text in ("Hi<private>ill", "<private>ill")]
    with type(ada)(relay.url, organisation.token) as lore:
        lore.add_messages("chat", messages, scope=SCOPE)
    assert (b'"Hi[private]"' in relay.sent, b">ill" in relay.sent) == (True, False)
