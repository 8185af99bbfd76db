"""The daily cap, and who sees what was used."""

import os
import subprocess
import sys
from contextlib import suppress
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
import time_machine
from django.db import connection, transaction
from django.utils import timezone

from lorecore.errors import Forbidden
from memory.inference import llm
from memory.inference.llm import usage
from permissions import people, projects
from permissions.actor import Actor
from tests.language_model import Status

SUMMARY = {"sentences": [{"sources": [1], "text": "A summary."}]}
WORKER = """
import sys, django
django.setup()
from concurrent.futures import ThreadPoolExecutor
from memory.models import Memory
from memory.inference import llm
memory = Memory.objects.select_related("scope").get()
print("ready", flush=True)
sys.stdin.read()
with ThreadPoolExecutor(4) as threads:
    asked = [threads.submit(llm.summarize, scope=memory.scope, sources=[memory]) for _ in range(50)]
print(sum(isinstance(each.exception(), llm.CapReached) for each in asked))
"""


@pytest.fixture
def summarize(language_model, scope, note):
    language_model.script(SUMMARY)
    memory = note("Invoices are PDFs.")
    return lambda: llm.summarize(scope=scope, sources=[memory])


@pytest.mark.django_db(transaction=True)
def test_two_processes_and_100_items_make_3_calls(language_model, summarize, admin, settings):
    settings.TEAMLORE_LLM_DAILY_CALLS = 3
    url = os.environ["DATABASE_URL"]
    name = connection.settings_dict["NAME"]
    environment = os.environ | language_model.environment | {"TEAMLORE_LLM_DAILY_CALLS": "3"}
    environment["DATABASE_URL"] = urlsplit(url)._replace(path=f"/{name}").geturl()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", WORKER]
    with (
        subprocess.Popen(command, env=environment, **pipes) as one,
        subprocess.Popen(command, env=environment, **pipes) as other,
    ):
        assert one.stdout.readline() == other.stdout.readline() == "ready\n"
        one.stdin.close()
        other.stdin.close()
        assert int(one.stdout.read()) + int(other.stdout.read()) == 97
    assert len(language_model.requests) == 3
    status = usage.status(admin)
    assert (status["state"], status["calls"], status["daily_calls"]) == ("capped", 3, 3)


def test_retries_count_against_the_cap(language_model, summarize, settings):
    settings.TEAMLORE_LLM_DAILY_CALLS = 2
    language_model.script("not JSON")
    with pytest.raises(llm.CapReached):
        summarize()
    assert len(language_model.requests) == 2


def test_a_call_stays_counted_when_its_caller_rolls_back(summarize, admin):
    with suppress(RuntimeError), transaction.atomic():
        summarize()
        raise RuntimeError
    assert usage.status(admin)["calls_by_purpose"] == {"summaries": 1}


def test_the_cap_starts_again_at_midnight(summarize, admin, settings):
    settings.TEAMLORE_LLM_DAILY_CALLS = 1
    with time_machine.travel(timezone.now().replace(hour=23, minute=30)):
        summarize()
        with pytest.raises(llm.CapReached) as raised:
            summarize()
        assert raised.value.retry_at - timezone.now() <= timedelta(minutes=30)
    with time_machine.travel(raised.value.retry_at):
        assert usage.status(admin)["state"] == "ready"
        summarize()
        assert [day["calls"] for day in usage.report(admin)["days"]] == [1, 1]


def test_each_organisation_has_a_cap_of_its_own(summarize, note, settings):
    settings.TEAMLORE_LLM_DAILY_CALLS = 1
    summarize()
    other = Actor.of(people.create_organisation(slug="other", username="bo", email="b@o.example"))
    assert usage.status(other)["calls"] == 0
    scope = projects.create(actor=other, slug="billing")
    assert llm.summarize(scope=scope, sources=[note("Receipts are HTML.", scope=scope)])


def test_members_see_the_state_and_only_admins_the_counts(summarize, admin):
    summarize()
    member = Actor.of(people.add(actor=admin, username="bo", email="bo@acme.example"))
    assert usage.status(member) == {"state": "ready", "model": "stand-in"}
    with pytest.raises(Forbidden):
        usage.report(member)
    with pytest.raises(Forbidden):
        usage.try_again(actor=member)


@pytest.mark.django_db(transaction=True)
def test_an_admin_can_end_the_rest_after_a_failure(language_model, summarize, admin):
    language_model.script(Status(401), SUMMARY)
    for _ in range(2):
        with pytest.raises(llm.NoAnswer, match="401"):
            summarize()
    usage.try_again(actor=admin)
    assert summarize()
    assert usage.status(admin)["fallbacks"] == 2
