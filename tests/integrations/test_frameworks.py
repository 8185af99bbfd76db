"""The chat programs of docs/frameworks.md, on the real packages and a stand-in model."""

import json

import pytest

from tests.client.scripted_model import ScriptedModel
from tests.integrations.programs import blocks, environment, running

pytestmark = pytest.mark.slow
SCOPE = "project:billing"
PROMPTS = ["Which currency is on the invoices?", "And on the credit notes?", "Thank you."]


@pytest.fixture(params=["agents", "pydantic_ai", "vercel"])
def command(request):
    if request.param == "vercel":
        return ["node", request.getfixturevalue("node_project") / "frameworks.js"]
    [code] = [one for one in blocks("frameworks.md", "python") if f"from {request.param} " in one]
    return [request.getfixturevalue("frameworks_python"), "-c", code]


def test_memory_goes_in_and_each_turn_comes_out_once(command, ada, new_agent, tmp_path):
    old = ada.remember("We invoice in dollars.", scope=SCOPE, kind="decision")
    with ScriptedModel() as model, running() as programs:
        settings = {
            "OPENAI_BASE_URL": f"{model.url}/v1",
            "OPENAI_API_KEY": "not-a-key",
            "OPENAI_AGENTS_DISABLE_TRACING": "1",
        }
        programs.start("chat", command, environment(tmp_path, ada.url, new_agent("a"), **settings))
        for number, prompt in enumerate(PROMPTS):
            if number == 1:
                ada.remember(
                    "We invoice in euros.", scope=SCOPE, kind="decision", supersedes=[old["id"]]
                )
            model.otherwise = f"Answer {number}"
            programs.tell("chat", prompt)
            assert programs.hear() == ("chat", model.otherwise)
        programs.processes["chat"].stdin.close()
        assert programs.processes["chat"].wait() == 0

    first, second, third = map(json.dumps, model.requests)
    assert "We invoice in dollars." in first
    assert "We invoice in euros." in second
    assert "was replaced by person:ada" in second
    assert "We invoice in euros." in third
    assert "dollars" not in third
    assert "Answer 0" in third
    for request in (first, second, third):
        assert request.count("<teamlore-context>") == request.count("Help with billing.") == 1

    [conversation] = ada.conversations(scope=SCOPE)
    assert [(one["role"], one["content"]) for one in ada.messages(conversation["id"])] == [
        message
        for number, prompt in enumerate(PROMPTS)
        for message in [("user", prompt), ("assistant", f"Answer {number}")]
    ]
