from datetime import timedelta

import time_machine
from django.utils import timezone

from memory.models import Receipt
from memory.tasks import tidy
from tests.cast import BILLING
from tests.database import stored_anywhere

KEY = {"Idempotency-Key": "once"}


def test_a_replay_gives_the_same_reply_and_another_body_is_refused(cast):
    body = {"scope": BILLING, "text": "Once", "verbatim": True}
    first = cast.ada.post("/memories", body, headers=KEY, status=201)
    assert cast.ada.post("/memories/", body, headers=KEY, status=201) == first
    cast.ada.post("/memories", {**body, "text": "Other"}, headers=KEY, status=409)
    assert cast.ada.texts() == ["Once"]
    assert cast.bob.post("/memories", body, headers=KEY)["id"] != first["id"]


def test_messages_without_ids_are_added_once(cast):
    body = {"scope": BILLING, "messages": [{"role": "user", "content": "Hello"}]}
    replies = [cast.ada.post("/conversations/c/messages", body, headers=KEY) for _ in range(2)]
    assert replies[0] == replies[1]
    assert cast.ada.get("/conversations/c")["message_count"] == 1


def test_a_replay_passes_the_gate_again_and_its_receipt_holds_no_text(cast):
    grant = cast.ada.grant(cast.eve.actor.label, "writer")
    batch = [{"scope": BILLING, "text": "Zorblat"}, {"Zorblat": 1}]
    cast.eve.post("/memories", batch, headers=KEY)
    assert Receipt._meta.db_table not in stored_anywhere("zorblat")
    cast.ada.delete(f"/grants/{grant['id']}")
    replayed = cast.eve.post("/memories", batch, headers=KEY)["results"]
    assert [one["error"]["status"] for one in replayed] == [404, 400]


def test_a_replay_never_repeats_a_secret(cast):
    for route, body, secret in (
        ("/tokens", {}, "token"),
        ("/people", {"username": "fay", "email": "fay@acme.test"}, "invite_url"),
    ):
        first = cast.ada.post(route, body, headers=KEY)
        del first[secret]
        assert cast.ada.post(route, body, headers=KEY) == first


def test_a_key_is_kept_for_a_day(cast):
    cast.ada.post("/projects", {"slug": "one"}, headers=KEY)
    with time_machine.travel(timezone.now() + timedelta(hours=25)):
        cast.ada.post("/projects", {"slug": "two"}, headers=KEY)
    with time_machine.travel(timezone.now() + timedelta(hours=50)):
        tidy()
    assert not Receipt.objects.exists()
