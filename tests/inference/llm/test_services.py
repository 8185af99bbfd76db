"""Every prompt, and the embedder, against a strict mock of each service that the docs name."""

import importlib
import pkgutil

import numpy as np
import pytest

from memory.inference import llm, prompts
from memory.inference.embedder import RemoteEmbedder
from memory.inference.llm import usage
from teamlore.operations import model_health
from tests.inference.llm import services
from tests.inference.llm.services import KEY

EMBEDDING = [
    services.Gemini,
    services.Azure,
    services.AzureDeployment,
    services.OldAzureDeployment,
    services.Ollama,
]


def every_prompt():
    for found in pkgutil.iter_modules(prompts.__path__, f"{prompts.__name__}."):
        for value in vars(importlib.import_module(found.name)).values():
            for each in value.values() if isinstance(value, dict) else [value]:
                if isinstance(each, prompts.Prompt):
                    yield each


@pytest.fixture
def service(request, settings):
    with request.param() as running:
        settings.TEAMLORE_LLM_URL, settings.TEAMLORE_LLM_MODEL = running.url, "notes"
        settings.TEAMLORE_LLM_KEY = KEY
        yield running


@pytest.mark.parametrize("service", [services.Claude, *EMBEDDING], indirect=True)
def test_every_prompt_is_answered_for_one_call_of_the_cap(service, scope, note, admin):
    groups, asked = {"sources": [note("Invoices are PDFs.")]}, list(every_prompt())
    assert len({prompt.purpose for prompt in asked}) >= 3
    for prompt in asked:
        assert isinstance(llm.ask(prompt, scope=scope, groups=groups), prompt.answer)
    status = usage.status(admin)
    assert (status["state"], status["calls"], status["failed_calls"]) == ("ready", len(asked), 0)

    # What was refused once is not sent again, and the schema is still enforced where it can be.
    service.requests.clear()
    for prompt in asked:
        llm.ask(prompt, scope=scope, groups=groups)
    enforced = "json_object" if isinstance(service, services.OldAzureDeployment) else "json_schema"
    formats = [request.body["response_format"]["type"] for request in service.requests]
    assert formats == [enforced] * len(asked)


@pytest.mark.parametrize(
    "service", [services.Claude, services.Gemini, services.AzureDeployment], indirect=True
)
def test_a_wrong_key_is_named_and_not_tried_again_at_once(service, scope, note, settings):
    settings.TEAMLORE_LLM_KEY = "wrong"
    for _ in range(2):
        with pytest.raises(llm.NoAnswer, match="TEAMLORE_LLM_KEY"):
            llm.summarize(scope=scope, sources=[note("Invoices are PDFs.")])
    assert len(service.requests) == 1


@pytest.mark.parametrize("service", EMBEDDING, indirect=True)
def test_each_text_gets_its_own_vector(service, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "ambient")
    embedder = RemoteEmbedder("vectors", service.url.replace("chat/completions", "embeddings"), KEY)
    for urgent in (False, True):
        vectors = embedder.embed([str(number) for number in range(130)], urgent=urgent)
        assert np.array_equal(vectors, np.eye(256)[:130])
    assert embedder.embed_query("7").argmax() == 7
    assert "ambient" not in str(service.requests[0].headers)


@pytest.mark.parametrize("service", [services.Gemini], indirect=True)
@pytest.mark.parametrize(("key", "verdict"), [(KEY, "ok"), ("wrong", "FAIL")])
def test_doctor_tries_both_endpoints(service, settings, monkeypatch, key, verdict):
    monkeypatch.setattr(model_health, "TEXT", "1")
    monkeypatch.setattr("memory.inference.models_in_use", list)
    settings.TEAMLORE_EMBEDDER_URL = service.url
    settings.TEAMLORE_LLM_KEY = settings.TEAMLORE_EMBEDDER_KEY = key
    found = {result.part: result.status for result in model_health.run_checks()}
    assert (found["embedder"], found["llm"]) == (verdict, verdict)
