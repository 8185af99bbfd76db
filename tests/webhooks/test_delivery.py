"""Order, signatures, retries and the log."""

import json
from datetime import timedelta

import pytest
import time_machine
from django.db import connection, connections
from django.utils import timezone
from django.utils.dateparse import parse_datetime
from standardwebhooks import Webhook as Verifier
from standardwebhooks import WebhookVerificationError

from lorecore import safe_http
from tests.cast import BILLING
from tests.webhooks.receiver import send_all
from webhooks import deliveries, sender, subscriptions, tasks
from webhooks.models import Webhook
from webhooks.threads import SharedThreads


def later(**span):
    return time_machine.travel(timezone.now() + timedelta(**span))


@pytest.fixture
def long_back_off(monkeypatch):
    """So that no retry falls due while the test runs."""
    monkeypatch.setattr(sender, "FIRST_RETRY_SECONDS", 500)


def test_events_arrive_signed_and_in_order_from_the_moment_of_subscribing(cast, subscribe):
    cast.ada.remember("Before")
    hook = subscribe()
    first = cast.ada.remember("Use Zürich’s bank", kind="decision")
    second = cast.helper.remember("Use Oslo's bank", kind="task")
    cast.ada.delete(f"/memories/{first['id']}")
    cast.eve.remember("Elsewhere", scope="project:search")
    bodies = hook.take()
    assert [(body["type"], body["data"]["object"]) for body in bodies] == [
        ("memory.created", first["id"]),
        ("memory.created", second["id"]),
        ("memory.archived", first["id"]),
    ]
    assert bodies[1]["data"]["memory"] == cast.ada.read(second)
    assert bodies[1]["data"]["acting_for"] == "person:bob"
    assert [row["id"] for row in reversed(hook.log())] == [
        request.headers["webhook-id"] for request in hook.requests
    ]
    assert hook.take() == []
    assert not sender.due().exists()


def test_types_and_kinds_choose_the_events(cast, subscribe, monkeypatch):
    monkeypatch.setattr(sender, "SCANNED_EVENTS", 2)
    hook = subscribe(events=["memory.created", "grant.*"], kinds=["decision"])
    for number in range(5):
        cast.ada.remember(f"Fact {number}")
    cast.ada.delete(f"/memories/{cast.ada.remember('Chosen', kind='decision')['id']}")
    assert cast.bob
    assert [body["type"] for body in hook.take()] == ["memory.created", "grant.created"]


def test_a_failure_backs_off_and_holds_up_only_its_own_webhook(cast, subscribe, long_back_off):
    dead, live = subscribe(), subscribe()
    dead.answer(500)
    for text in ("One", "Two"):
        cast.ada.remember(text)
    assert live.texts() == ["One", "Two"]
    for least in (500, 1000, 2000):
        assert dead.texts() == ["One"]
        assert dead.take() == []
        state = cast.ada.get(dead.route)
        wait = parse_datetime(state["next_attempt_at"]) - parse_datetime(
            dead.log()[0]["attempted_at"]
        )
        assert state["state"] == "failing"
        assert least <= wait.total_seconds() < least * 1.2 + 60
        Webhook.objects.update(next_attempt_at=timezone.now())
    dead.answer(200)
    assert dead.texts() == ["One", "Two"]
    assert len({request.headers["webhook-id"] for request in dead.requests[:4]}) == 1
    assert [row["attempts"] for row in dead.log()] == [1, 4]
    assert cast.ada.get(dead.route)["state"] == "active"


@pytest.mark.parametrize(("header", "minutes"), [("600", 10), ("9" * 40, 60), ("soon", 0)])
def test_retry_after_is_honoured_up_to_an_hour(cast, subscribe, header, minutes):
    hook = subscribe()
    hook.answer(429, {"Retry-After": header})
    cast.ada.remember("One")
    send_all()
    wait = Webhook.objects.get().next_attempt_at - timezone.now()
    assert round(wait.total_seconds() / 60) == minutes


@pytest.mark.parametrize(("status", "reason"), [(503, "failing"), (410, "gone")])
def test_a_dead_endpoint_is_paused_and_resumes_with_nothing_lost(cast, subscribe, status, reason):
    hook, watcher = subscribe(), subscribe(events=["webhook.*"])
    hook.answer(status)
    cast.ada.remember("One")
    send_all()
    with later(hours=25):
        send_all()
        send_all()
    state = cast.ada.get(hook.route)
    assert (state["state"], state["pause_reason"]) == ("paused", reason)
    assert json.loads(watcher.requests[-1].body)["data"]["detail"] == {"reason": reason}
    hook.answer(204)
    hook.seen = len(hook.requests)
    cast.ada.remember("Two")
    assert hook.take() == []
    cast.ada.post(f"{hook.route}/ping")
    assert [body["type"] for body in hook.take()] == ["webhook.ping"]
    cast.ada.post(f"{hook.route}/resume")
    assert hook.texts() == ["One", "Two"]


def test_a_worker_that_dies_after_sending_repeats_the_same_id(cast, subscribe, monkeypatch):
    hook, send = subscribe(), safe_http.send

    def send_and_die(*arguments, **options):
        send(*arguments, **options)
        raise SystemExit

    for text in ("One", "Two"):
        cast.ada.remember(text)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(safe_http, "send", send_and_die)
        send_all()
    sender.take_turn(hook.id, seconds=1)
    assert hook.texts() == ["One"]
    Webhook.objects.update(leased_until=timezone.now() - timedelta(seconds=1))
    assert hook.texts() == ["One", "Two"]
    assert hook.requests[0].headers["webhook-id"] == hook.requests[1].headers["webhook-id"]


def test_no_connection_is_held_while_the_endpoint_answers(transactional_db, cast, subscribe):
    hook, held, ours = subscribe(), [], connections["default"]

    def answer(reply):
        held.append(ours.connection)
        reply.write(b"HTTP/1.1 204 No Content\r\n\r\n")

    hook.host.pages[hook.path] = answer
    cast.ada.remember("One")
    assert hook.texts() == ["One"]
    assert held == [None]


def test_failing_endpoints_leave_threads_to_those_that_work(cast, subscribe, monkeypatch):
    failing, working = subscribe(), subscribe()
    Webhook.objects.filter(id=failing.id).update(failures=1)
    cast.ada.remember("One")
    monkeypatch.setattr(tasks, "_retry_threads", SharedThreads(0))
    for hook in (failing, working):
        tasks.deliver(hook.id)
    assert (len(failing.requests), len(working.requests)) == (0, 1)
    assert failing.texts() == ["One"]


def test_a_failed_ping_or_redelivery_is_tried_once_and_holds_nothing_up(cast, subscribe):
    hook = subscribe()
    cast.ada.remember("One")
    hook.take()
    hook.answer(500)
    hook.redeliver(hook.log()[0], status=202)
    for _ in range(2):
        cast.ada.post(f"{hook.route}/ping", status=202, headers={"Idempotency-Key": "once"})
    assert [body["type"] for body in hook.take()] == ["memory.created", "webhook.ping"]
    assert hook.requests[0].headers["webhook-id"] == hook.requests[1].headers["webhook-id"]
    assert [(row["state"], row["status"]) for row in hook.log()] == [("failed", 500)] * 2
    hook.answer(204)
    cast.ada.remember("Two")
    assert hook.texts() == ["Two"]


def test_a_refused_delivery_can_be_retried_at_once_or_skipped(cast, subscribe, long_back_off):
    hook = subscribe()
    hook.answer(413)
    for text in ("Too long", "Two"):
        cast.ada.remember(text)
    hook.take()
    [stuck] = hook.log()
    hook.redeliver(stuck)
    assert hook.texts() == ["Too long"]
    hook.answer(204)
    cast.ada.post(f"{hook.route}/deliveries/{stuck['id']}/skip")
    assert hook.texts() == ["Two"]
    cast.ada.post(f"{hook.route}/deliveries/{stuck['id']}/skip", status=409)


def test_the_log_the_requests_and_the_webhooks_are_bounded(cast, subscribe, monkeypatch):
    monkeypatch.setattr(deliveries, "LOG_SIZE", 3)
    monkeypatch.setattr(deliveries, "MOST_REQUESTED", 1)
    monkeypatch.setattr(subscriptions, "MOST_PER_SCOPE", 1)
    hook = subscribe()
    for number in range(5):
        cast.ada.remember(f"Fact {number}")
    newest = [body["data"]["cursor"] for body in hook.take()][:1:-1]
    assert [row["event"] for row in hook.log()] == newest
    cast.ada.post(f"{hook.route}/ping")
    cast.ada.post(f"{hook.route}/ping", status=409)
    cast.ada.post("/webhooks", {"scope": BILLING, "url": hook.host.url}, status=409)


def test_after_a_rotation_the_old_secret_signs_for_a_day(cast, subscribe):
    hook = subscribe()
    old, hook.secret = hook.secret, cast.ada.post(f"{hook.route}/rotate")["secret"]

    def verify_with_old():
        cast.ada.post(f"{hook.route}/ping")
        hook.take()
        return Verifier(old).verify(hook.requests[-1].body, dict(hook.requests[-1].headers))

    assert verify_with_old()["data"] == {"webhook": hook.id, "scope": BILLING}
    with later(hours=25), pytest.raises(WebhookVerificationError, match="No matching"):
        verify_with_old()
    assert hook.seen == 2


def test_a_redirect_is_a_failure_and_is_not_followed(cast, subscribe):
    hook = subscribe()
    hook.answer(307, {"Location": f"{hook.host.url}/elsewhere"})
    cast.ada.remember("One")
    send_all()
    assert [request.path for request in hook.host.requests] == [hook.path]
    assert "redirects are not followed" in hook.log()[0]["error"]


def test_the_address_is_checked_when_it_is_saved_and_at_each_delivery(cast, subscribe, settings):
    hook = subscribe()
    settings.TEAMLORE_ALLOWED_NETWORKS = []
    for url in (hook.host.url, hook.host.url.replace("127.0.0.1", "localhost"), "ftp:x", "x"):
        refusal = cast.ada.post("/webhooks", {"scope": BILLING, "url": url}, status=400)
        assert refusal["code"] == "url_refused"
        cast.ada.patch(hook.route, {"url": url}, status=400)
    cast.ada.remember("One")
    assert hook.take() == []
    assert "loopback" in hook.log()[0]["error"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"events": ["memory.craeted"]}, "memory.craeted is not a type"),
        ({"events": ["subject.*"]}, "events about end users are never sent"),
        ({"events": []}, "at least one"),
        ({"kinds": ["rumour"]}, "Choose one of"),
    ],
)
def test_a_filter_that_could_match_nothing_is_refused(cast, subscribe, fields, cause):
    assert cause in cast.ada.patch(subscribe().route, fields, status=400)["detail"]


def test_a_host_is_resolved_once_outside_the_receipts_transaction(cast, subscribe, monkeypatch):
    body, depths = {"scope": BILLING, "url": subscribe().host.url}, []
    resolve, outside = safe_http.resolve, len(connection.atomic_blocks)

    def watched(*arguments, **options):
        depths.append(len(connection.atomic_blocks))
        return resolve(*arguments, **options)

    monkeypatch.setattr(safe_http, "resolve", watched)
    cast.bob.post("/webhooks", body, status=403)
    cast.ada.post("/webhooks", body, headers={"Idempotency-Key": "one"}, status=201)
    assert depths == [outside]
