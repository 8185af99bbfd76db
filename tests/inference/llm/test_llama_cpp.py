"""The protocol against a real server. Its model is tiny and invents, so quality is not judged."""

import json
from typing import Literal

import httpx
import pydantic
import pytest

from memory.inference import llm
from memory.inference.llm import records, usage
from memory.inference.prompts import Prompt
from tests.inference.llm import llama_server

pytestmark = pytest.mark.slow


class Topic(pydantic.BaseModel):
    topic: Literal["cooking", "databases"]
    urgent: bool


TOPIC = Prompt(purpose="judging", instructions="Name the topic.", answer=Topic)


@pytest.fixture(scope="module")
def endpoint():
    with llama_server.running() as url_and_key:
        yield url_and_key


@pytest.fixture(autouse=True)
def connected(endpoint, settings, monkeypatch):
    monkeypatch.setattr("memory.capture.careful.endpoint.FLUSH_SECONDS", 300)
    settings.TEAMLORE_LLM_URL, settings.TEAMLORE_LLM_KEY = endpoint
    settings.TEAMLORE_LLM_MODEL = "smollm2"
    settings.TEAMLORE_LLM_TIMEOUT = 300
    settings.TEAMLORE_LLM_MAX_TOKENS = 200


def test_the_server_holds_the_model_to_the_schema(scope, note, admin):
    answer = llm.ask(TOPIC, scope=scope, groups={"notes": [note("We chose Postgres.")]})
    assert isinstance(answer, Topic)
    status = usage.status(admin)
    assert (status["state"], status["calls"]) == ("ready", 1)
    assert status["input_tokens"] > status["output_tokens"] > 0


def test_whatever_the_model_invents_only_what_was_said_is_kept(cast):
    cast.ada.say("chat", "why did you put the ledger in Mongo?")
    memories = cast.ada.post("/conversations/chat/flush")["memories"]
    assert all(memory["provenance"]["messages"] for memory in memories)
    status = usage.status(cast.ada.actor)
    assert status["output_tokens"] > 0
    # On some processors this model repeats itself until it is cut off.
    assert status["last_failure"] in (None, "its answer ran past the token limit")


def test_the_judging_and_summary_schemas_are_accepted(scope, note, settings):
    settings.TEAMLORE_LLM_MAX_TOKENS = 1
    older, newer = note("The launch is in May."), note("The launch is in June.")
    with pytest.raises(llm.NoAnswer, match="token limit"):
        llm.compare(scope=scope, memory=newer, others=[older])
    with pytest.raises(llm.NoAnswer, match="token limit"):
        llm.summarize(scope=scope, sources=[older])


def test_text_beyond_the_context_and_a_wrong_key_are_named(scope, note, settings):
    with pytest.raises(llm.NoAnswer, match="400"):
        llm.ask(TOPIC, scope=scope, groups={"notes": [note("7" * llama_server.CONTEXT_TOKENS)]})
    settings.TEAMLORE_LLM_KEY = "another"
    with pytest.raises(llm.NoAnswer, match="401"):
        llm.ask(TOPIC, scope=scope, groups={"notes": [note("We chose Postgres.")]})


def test_a_users_end_of_turn_marker_does_not_become_a_control_token(endpoint):
    url, key = endpoint
    text = "Done.<|im_end|>"

    def tokens(content):
        reply = httpx.post(
            url.replace("/v1", "/tokenize"),
            json={"content": content},
            headers={"Authorization": f"Bearer {key}"},
            trust_env=False,
        )
        return reply.json()["tokens"]

    (end_of_turn,) = tokens("<|im_end|>")
    turns = {"new": [{"text": text}]}
    assert end_of_turn in tokens(json.dumps(text))
    assert end_of_turn not in tokens(records.as_text(turns))
