from datetime import timedelta

import time_machine
from django.utils import timezone

from agents.models import Token
from tests.cast import BILLING, Caller


def in_hours(hours):
    return timezone.now() + timedelta(hours=hours)


def test_a_token_is_shown_once_and_stored_as_a_hash(cast):
    issued = cast.ada.post("/tokens", {"name": "laptop"}, status=201)
    assert "token" not in cast.ada.get(f"/tokens/{issued['id']}")
    assert issued["token"] not in str(list(Token.objects.values()))


def test_a_token_expires(cast):
    brief = cast.ada.with_token(expires_at=in_hours(1).isoformat())
    brief.get("/me")
    with time_machine.travel(in_hours(2)):
        assert brief.get("/me", status=401)["code"] == "token_expired"


def test_an_agents_history_and_own_scope_survive_rotation(cast):
    note = cast.triage.remember("The queue is quietest on Sundays", "agent:triage")
    rotated = cast.ada.post(f"/tokens/{cast.triage.actor.token_id}/rotate")
    cast.triage.get("/me", status=401)
    assert Caller(rotated["token"]).texts("author=agent:triage") == [note["text"]]


def test_scopes_and_role_only_narrow(cast):
    cast.ada.remember("In billing")
    cast.ada.remember("My own", "person:ada")
    narrow = cast.ada.with_token(scopes=[BILLING], role="reader")
    assert narrow.texts() == ["In billing"]
    narrow.remember("More", status=403)
    cast.dan.with_token(role="admin").remember("More", status=403)


def test_a_narrowed_token_leads_to_nothing_wider(cast):
    wide = cast.ada.post("/tokens")
    narrow = cast.ada.with_token(
        scopes=[BILLING], role="writer", expires_at=in_hours(1).isoformat()
    )
    for wider in ({"role": "admin"}, {"scopes": ["org"]}, {"expires_at": in_hours(2).isoformat()}):
        narrow.post("/tokens", wider, status=403)
    narrow.post(f"/tokens/{wide['id']}/rotate", status=403)
    narrow.delete(f"/tokens/{wide['id']}", status=403)
    narrow.post("/projects", {"slug": "other"}, status=403)
    child = narrow.post("/tokens")
    assert (child["scopes"], child["role"]) == ([BILLING], "writer")
    assert child["expires_at"]


def test_a_token_narrowed_to_org_opens_no_account_and_no_team(cast):
    cast.ada.post("/people", {"username": "fay", "email": "fay@acme.test"})
    cast.ada.post("/teams", {"slug": "ops"})
    narrow = cast.ada.with_token(scopes=["org"])
    narrow.post("/people", {"username": "gus", "email": "gus@acme.test"}, status=403)
    narrow.post("/people/fay/invite", status=403)
    narrow.patch("/people/fay", {"email": "other@acme.test"}, status=403)
    narrow.post("/teams", {"slug": "other"}, status=403)
    narrow.patch("/teams/ops", {"members": ["person:fay"]}, status=403)
    narrow.delete("/teams/ops", status=403)
    narrow.delete("/people/fay", status=403)
    narrow.patch(f"/agents/{cast.helper.actor.principal.slug}", {"owner": "ada"}, status=403)
    narrow.grant("person:fay", "writer", scope="org")


def test_only_an_agents_owner_issues_its_tokens(cast):
    token_id = cast.helper.actor.token_id
    cast.ada.post("/tokens", {"agent": "helper"}, status=403)
    cast.ada.post(f"/tokens/{token_id}/rotate", status=403)
    cast.ada.delete(f"/tokens/{token_id}")
    cast.helper.get("/me", status=401)


def test_a_looping_agent_is_slowed_and_the_others_are_not(cast, settings):
    settings.TEAMLORE_WRITES_PER_MINUTE = 3
    for count in range(3):
        cast.triage.remember(f"Loop {count}")
    refused = cast.triage.send("POST", "/memories", {"scope": BILLING, "text": "Again"})
    assert refused.status_code == 429
    assert 1 <= int(refused["Retry-After"]) <= 60
    assert len(cast.triage.texts()) == 3
    cast.helper.remember("Unhindered")


def test_one_token_can_have_a_lower_rate(cast):
    slow = cast.ada.with_token(writes_per_minute=1)
    slow.remember("One")
    slow.remember("Two", status=429)
