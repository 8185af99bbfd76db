"""The protocol, and each way in which an endpoint can fail."""

import time
from datetime import timedelta
from itertools import count
from types import SimpleNamespace

import pytest
import time_machine
from django.core.exceptions import ImproperlyConfigured
from django.utils import timezone

from memory.inference import llm
from memory.inference.llm import transport, usage
from teamlore import addresses
from tests.language_model import Body, Drop, Hang, StandIn, Status, Trickle, completion

REPLACES = {"comparisons": [{"number": 1, "relation": "replaces", "sure": True}]}
PASSING_FAULTS = {
    "hang": (Hang(), "did not answer in time"),
    "trickle": (Trickle(), "did not end"),
    "drop": (Drop(), "could not be reached"),
    "429": (Status(429), "answered 429"),
    "503": (Status(503), "answered 503"),
    "page": (Body(b"<html>Gateway</html>"), "not a chat completion"),
    "no choices": (Body(b'{"choices": []}'), "not a chat completion"),
    "endless": (Body(b" " * 3_000_000), "did not end"),
    "nothing": (completion(None), "not the JSON"),
    "prose": ("Certainly!", "not the JSON"),
    "half": ('{"comparisons": [{"number": 1', "not the JSON"),
    "wrong value": ({"comparisons": [{"number": 1, "relation": "delete"}]}, "not the JSON"),
    "deep": ('{"comparisons":' + "[" * 5000 + "]" * 5000 + "}", "not the JSON"),
}


@pytest.fixture
def compare(scope, note):
    older, newer = note("The launch is in May."), note("The launch moved to June.")
    return lambda: llm.compare(scope=scope, memory=newer, others=[older])


def test_with_no_endpoint_nothing_is_called(compare, scope, admin, monkeypatch):
    with StandIn() as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        monkeypatch.setenv("OPENAI_API_KEY", "meant-for-another-program")
        with pytest.raises(llm.Withheld, match="No language model"):
            compare()
    assert not other.requests
    assert not llm.usable(scope)
    assert usage.status(admin) == {"state": "off"}


@pytest.mark.parametrize(
    ("url", "model"), [("localhost:8080", "m"), ("http://localhost:8080", ""), ("", "m")]
)
def test_half_a_configuration_is_named_at_start(url, model):
    with pytest.raises(ImproperlyConfigured, match="TEAMLORE_LLM_URL"):
        addresses.model_endpoint(url, model)


def test_a_request_asks_for_strict_structured_output(language_model, compare, settings):
    settings.TEAMLORE_LLM_KEY = "the-key"
    language_model.script(REPLACES)
    assert compare() == [llm.Comparison("replaces", sure=True)]
    (request,) = language_model.requests
    assert request.path == "/v1/chat/completions"
    assert request.headers["authorization"] == "Bearer the-key"
    assert request.body["model"] == "stand-in"
    assert request.body["response_format"]["json_schema"]["strict"] is True
    assert request.records["statement"][0]["text"] == "The launch moved to June."


def test_another_programs_key_is_not_sent(language_model, compare, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "ambient")
    language_model.script(REPLACES)
    compare()
    assert "ambient" not in str(language_model.requests[0].headers)


def test_a_redirect_is_not_followed(language_model, compare):
    with StandIn() as other:
        language_model.script(Status(307, headers={"Location": f"{other.url}/chat/completions"}))
        with pytest.raises(llm.NoAnswer, match="307"):
            compare()
    assert not other.requests


@pytest.mark.parametrize("name", PASSING_FAULTS)
def test_a_fault_is_retried_and_then_reported(
    language_model, compare, admin, settings, monkeypatch, name
):
    fault, cause = PASSING_FAULTS[name]
    settings.TEAMLORE_LLM_TIMEOUT = 0.2 if name == "hang" else 30
    if name == "trickle":
        # Each piece seems to take ten seconds, so the deadline comes before any read times out.
        monkeypatch.setattr(transport, "time", SimpleNamespace(monotonic=count(step=10).__next__))
    language_model.script(fault)
    with pytest.raises(llm.NoAnswer, match=cause):
        compare()
    status = usage.status(admin)
    assert (status["state"], status["calls"], status["fallbacks"]) == ("failing", 3, 1)
    assert cause in status["last_failure"]


def test_429_then_nothing_then_an_answer(language_model, compare, admin):
    language_model.script(Status(429), "", REPLACES)
    assert compare()[0].relation == "replaces"
    status = usage.status(admin)
    assert (status["state"], status["calls"], status["failed_calls"]) == ("ready", 3, 2)
    assert (status["input_tokens"], status["output_tokens"]) == (200, 20)


def test_a_short_retry_after_is_waited_out(language_model, compare):
    language_model.script(Status(429, headers={"Retry-After": "0.3"}), REPLACES)
    began = time.monotonic()
    compare()
    assert time.monotonic() - began >= 0.3


def test_a_failed_endpoint_rests_and_comes_back(language_model, compare, admin):
    noon = timezone.now().replace(hour=12)
    language_model.script(Status(429, headers={"Retry-After": "600"}), REPLACES)
    for minutes in (0, 9):
        later = noon + timedelta(minutes=minutes)
        with time_machine.travel(later), pytest.raises(llm.NoAnswer, match="429"):
            compare()
    assert len(language_model.requests) == 1
    with time_machine.travel(noon + timedelta(minutes=11)):
        assert compare()[0].sure
        assert usage.status(admin)["state"] == "ready"


@pytest.mark.parametrize(
    "fault",
    [
        Status(400),
        completion("{", finish_reason="length"),
        completion(None, finish_reason="content_filter"),
    ],
)
def test_one_bad_input_is_not_repeated_and_holds_up_no_other(language_model, compare, fault):
    language_model.script(fault, REPLACES)
    with pytest.raises(llm.NoAnswer):
        compare()
    assert compare()[0].sure
    assert len(language_model.requests) == 2


def test_a_servers_complaint_is_not_repeated(language_model, compare, admin, caplog):
    language_model.script(Status(401, "Bad key for: The launch is in May."))
    with pytest.raises(llm.NoAnswer) as raised:
        compare()
    assert len(language_model.requests) == 1
    assert "401" in caplog.text
    assert "launch" not in f"{raised.value} {usage.report(admin)} {caplog.text}"


def test_options_that_an_endpoint_refuses_are_given_up(language_model, compare):
    language_model.script(
        Status(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'."),
        Status(400, "Unsupported value: 'temperature' does not support 0 with this model."),
        Status(400, "This response_format type is unavailable now"),
        REPLACES,
    )
    assert compare() == compare() == [llm.Comparison("replaces", sure=True)]
    assert len(language_model.requests) == 5
    body = language_model.requests[-1].body
    assert body.keys() == {"model", "messages", "response_format", "max_completion_tokens"}
    assert body["response_format"] == {"type": "json_object"}


def test_a_refused_option_costs_nothing_of_the_cap(language_model, compare, admin, settings):
    settings.TEAMLORE_LLM_DAILY_CALLS = 1
    language_model.script(
        Status(400, "`temperature` is deprecated for this model."),
        *[Status(400, "Unrecognized request argument supplied: response_format")] * 2,
        REPLACES,
    )
    assert compare()[0].sure
    assert language_model.requests[-1].body.keys() == {"model", "messages", "max_tokens"}
    status = usage.status(admin)
    assert (status["calls"], status["failed_calls"]) == (1, 0)


def test_a_complaint_that_quotes_the_input_changes_no_later_request(language_model, compare):
    quoting = Status(400, "Not allowed: 'the temperature is in the schema, with max_tokens'")
    language_model.script(quoting)
    with pytest.raises(llm.NoAnswer, match="400"):
        compare()
    language_model.script(REPLACES)
    compare()
    assert language_model.requests[-1].body == language_model.requests[0].body


def test_a_list_past_its_bound_is_cut(language_model, scope, note):
    language_model.script({"sentences": [{"sources": [1], "text": "Invoices are PDFs."}] * 13})
    assert len(llm.summarize(scope=scope, sources=[note("Invoices are PDFs.")])) == 12


def test_thinking_and_fences_round_an_answer_are_ignored(language_model, compare):
    language_model.script('<think>{maybe}</think>\n```json\n{"comparisons": []}\n```')
    assert compare() == [llm.Comparison("compatible", sure=False)]


def test_a_summary_keeps_only_sentences_that_cite_real_sources(language_model, scope, note):
    sources = [note("Invoices go out on Mondays."), note("Invoices are PDFs.")]
    sentences = [
        {"sources": [2, 1, 2], "text": "PDF invoices\0 go out on Mondays."},
        {"sources": [], "text": "Invoices are never late."},
        {"sources": [1, 7], "text": "Invoices are signed."},
        {"sources": [1], "text": "Some 7500 invoices go out on Mondays."},
        {"sources": [2], "text": "Invoices are PDFs. " * 40},
    ]
    language_model.script({"sentences": sentences}, {"sentences": sentences[1:]})
    assert llm.summarize(scope=scope, sources=sources) == [
        llm.Sentence("PDF invoices go out on Mondays.", tuple(sources))
    ]
    with pytest.raises(llm.NoAnswer, match="cites"):
        llm.summarize(scope=scope, sources=sources)
