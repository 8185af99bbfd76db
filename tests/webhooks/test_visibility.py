"""What a webhook may send, and what is kept of it."""

import json
import logging
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from lorecore.reports import Report
from memory import access
from tests.cast import BILLING, Caller
from webhooks import event_types
from webhooks.models import Delivery


def test_nothing_restricted_private_or_a_subjects_is_sent(cast, subscribe):
    ada = cast.ada
    hook = subscribe(events=event_types.known())
    secret = ada.remember("Hidden", restricted=True)
    ada.remember("Hidden of Pat's", subject="pat")
    ada.say("mine", "Hidden", extract=False)
    ada.say("pats", "Hidden", subject="pat", shared=True, extract=False)
    ada.post("/documents", {"scope": BILLING, "title": "T", "text": "Hidden", "subject": "pat"})
    ada.get(f"/subjects/pat?scope={BILLING}")
    ada.remember("Open", caused_by=[secret["id"]])
    ada.say("ours", "Hello", shared=True, extract=False)
    bodies = hook.take()
    types = [body["type"] for body in bodies]
    assert types == ["webhook.created", "memory.created", "conversation.updated"]
    assert secret["id"] not in json.dumps(bodies)


def test_a_proposal_is_sent_since_its_owner_may_approve_it(cast, subscribe):
    hook = subscribe(format="slack")
    cast.cleo.remember("Perhaps")
    [message] = hook.take()
    assert message["text"].endswith("Perhaps\nIt waits for approval.")


@pytest.mark.parametrize("is_retry", [False, True], ids=["redelivery", "retry"])
def test_each_attempt_passes_the_gate_again(cast, subscribe, is_retry):
    hook = subscribe()
    hook.answer(500 if is_retry else 204)
    memory = cast.ada.remember("Open at first")
    hook.take()
    cast.ada.patch(f"/memories/{memory['id']}", {"version": 1, "restricted": True})
    hook.redeliver(hook.log()[0])
    assert hook.take() == []
    assert [row["state"] for row in hook.log()] == ["skipped"]
    assert cast.ada.get(hook.route)["state"] == "active"


def test_the_log_keeps_no_words_so_an_erased_memory_is_not_sent_again(cast, subscribe):
    hook = subscribe(events=["memory.created"])
    hook.answer(400, body=b"Cannot take Zanzibar")
    memory = cast.ada.remember("Zanzibar")
    assert hook.texts() == ["Zanzibar"]
    assert "Zanzibar" not in str(list(Delivery.objects.values()))
    cast.ada.post(f"/memories/{memory['id']}/erase")
    hook.redeliver(hook.log()[0])
    assert hook.texts() == [""]


@pytest.mark.parametrize("loss", ["demoted", "removed", "revoked", "expired"])
def test_it_stops_with_its_owners_rights_and_another_admin_can_take_over(cast, subscribe, loss):
    cast.ada.grant(cast.bob.actor.label, "admin")
    issued = cast.bob.post("/tokens", {"expires_at": str(timezone.now() + timedelta(minutes=1))})
    hook = subscribe(Caller(issued["token"]))
    cast.ada.remember("One")
    assert hook.texts() == ["One"]
    hook.redeliver(hook.log()[0])
    hook.caller = cast.ada
    cast.ada.remember("Two")
    with time_machine.travel(timezone.now()) as clock:
        {
            "demoted": lambda: cast.ada.grant("person:bob", "writer"),
            "removed": lambda: cast.ada.delete("/people/bob"),
            "revoked": lambda: cast.bob.delete(f"/tokens/{issued['id']}"),
            "expired": lambda: clock.shift(120),
        }[loss]()
        assert hook.take() == []
        assert cast.ada.get(hook.route)["pause_reason"] == "access"
        hook.redeliver(hook.log()[0], status=409)
        assert cast.ada.post(f"{hook.route}/resume")["owner"] == "person:ada"
        assert hook.texts() == ["Two"]


def test_an_organisations_admin_can_stop_a_webhook_but_not_redirect_it(cast, subscribe):
    hook = subscribe(cast.eve, scope="project:search")
    cast.ada.patch(hook.route, {"url": hook.host.url}, status=403)
    cast.ada.get(f"{hook.route}/deliveries", status=403)
    assert cast.ada.post(f"{hook.route}/pause")["state"] == "paused"
    for action in ("resume", "rotate", "ping"):
        cast.ada.post(f"{hook.route}/{action}", status=403)
    cast.triage.post("/webhooks", {"scope": BILLING, "url": hook.host.url}, status=403)
    cast.ada.delete(hook.route)


def test_the_secret_and_the_url_cannot_be_read_back(cast, subscribe, caplog):
    caplog.set_level(logging.DEBUG)
    hook = subscribe()
    hook.answer(500)
    cast.ada.remember("One")
    hook.take()
    once = {"Idempotency-Key": "rotation"}
    rotated = cast.ada.post(f"{hook.route}/rotate", headers=once)["secret"]
    assert "secret" not in cast.ada.post(f"{hook.route}/rotate", headers=once)
    paths = ["/webhooks", hook.route, f"{hook.route}/deliveries", "/events?limit=200"]
    replies = [cast.ada.send("GET", path) for path in [*paths, f"/export?scope={BILLING}"]]
    shown = caplog.text + "".join(reply.getvalue().decode() for reply in replies)
    assert hook.host.url in shown
    assert [word for word in (hook.secret, rotated, hook.path) if word in shown] == []


def weeks_memories(*, actor, scope, since, until):
    found = access.memories(actor).filter(scope=scope, created_at__range=(since, until))
    texts = [memory.text for memory in found]
    return Report({"texts": texts}, "The week", {"New": texts}, "http://x") if texts else None


def test_a_weekly_report_is_built_at_delivery_from_open_records(cast, subscribe, settings):
    settings.WEEKLY_REPORTS = {"test.weekly": f"{__name__}.weeks_memories"}
    plain, slack = (subscribe(events=["test.weekly"], format=name) for name in ("json", "slack"))
    other = subscribe(events=["grant.*"])
    cast.ada.remember("Open")
    cast.ada.remember("Hidden", restricted=True)
    assert plain.take() == []
    cast.ada.post(f"{plain.route}/ping", {"report": "test.weekly"})
    assert [body["data"] for body in plain.take()] == [{"texts": ["Open"]}]
    with time_machine.travel(timezone.now() + timedelta(days=14)):
        [body] = plain.take()
        assert (body["type"], body["data"]) == ("test.weekly", {"texts": ["Open"]})
        assert [body["text"] for body in slack.take()] == ["The week\n\nNew\nOpen"]
        assert other.take() == plain.take() == []
    assert [row["state"] for row in plain.log()] == ["skipped", "delivered", "delivered"]
