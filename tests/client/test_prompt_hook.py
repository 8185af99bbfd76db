from tests.client.samples import SCOPE, json_lines, save, typed
from tests.client.test_hooks import for_model

RULE = "Never deploy the gateway on Fridays."
ASK = {"prompt": "Can we deploy the gateway on Friday?"}


def test_what_the_opening_context_gave_comes_again_only_once_revised(connected, ada):
    rule = ada.remember(RULE, scope=SCOPE, kind="constraint")
    assert RULE in for_model(connected.hook("SessionStart", source="startup"))
    assert connected.hook("UserPromptSubmit", **ASK) == {}
    assert RULE in for_model(connected.hook("UserPromptSubmit", session="second", **ASK))
    ada.revise(rule["id"], version=1, text="Never deploy the gateway on Fridays after noon.")
    assert "after noon" in for_model(connected.hook("UserPromptSubmit", **ASK))


def test_a_conversation_is_not_told_its_own_words(connected, ada):
    path = save("session.jsonl", json_lines(typed(RULE)))
    assert "on Fridays" in connected.hook("Stop", transcript_path=path)["systemMessage"]
    assert not for_model(connected.hook("UserPromptSubmit", transcript_path=path, **ASK))
    assert "on Fridays" in for_model(connected.hook("UserPromptSubmit", session="second", **ASK))


def test_a_passage_comes_again_after_compaction(connected, ada):
    ada.add_document("Runbook", "We never deploy the gateway on Fridays.", scope=SCOPE)
    assert "on Fridays" in for_model(connected.hook("UserPromptSubmit", **ASK))
    assert connected.hook("UserPromptSubmit", **ASK) == {}
    connected.hook("SessionStart", source="compact")
    assert "on Fridays" in for_model(connected.hook("UserPromptSubmit", **ASK))
