"""Codes, refresh, revocation, and the end of a connection."""

import base64
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import time_machine
from django.db import connection, connections
from django.utils import timezone

from agents import accounts
from agents.models import OAuthClient, OAuthConnection, RefreshToken, Token
from agents.oauth import connections as oauth_connections
from agents.tasks import prune_oauth
from tests.cast import Caller
from tests.oauth.remote import Remote, actor_at_mcp


def later(**duration):
    return time_machine.travel(timezone.now() + timedelta(**duration))


def token_path():
    return f"/tokens/{OAuthConnection.objects.get().pk}"


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"code_verifier": "w" * 43}, "invalid_grant"),
        ({"code_verifier": None}, "invalid_request"),
        ({"code_verifier": "é" * 43}, "invalid_request"),
        ({"redirect_uri": "https://chat.example/other"}, "invalid_grant"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
        ({"client_id": "unknown\x00"}, "invalid_client"),
        ({"grant_type": "password"}, "unsupported_grant_type"),
        ({"grant_type": '"\n'}, "unsupported_grant_type"),
        ({"code_verifier": ["a", "b"]}, "invalid_request"),
        ({"padding": "x" * 20_000}, "invalid_request"),
    ],
)
def test_a_faulty_exchange_is_refused_and_leaves_the_code_usable(cast, remote, changes, error):
    code = remote.code(cast.ada)
    assert remote.exchange(code, **changes)["error"] == error
    assert actor_at_mcp(remote.exchange(code))


def test_a_code_and_a_refresh_token_are_of_no_use_to_another_client(cast, remote):
    other, code = Remote.registered(), remote.code(cast.ada)
    assert other.exchange(code)["error"] == "invalid_grant"
    granted = remote.exchange(code)
    assert other.refresh(granted)["error"] == "invalid_grant"
    assert other.post("/oauth/revoke", token=granted["access_token"])["error"] == "invalid_grant"
    assert actor_at_mcp(granted)


def test_a_code_expires_and_its_reuse_ends_the_connection(cast, remote):
    code = remote.code(cast.ada)
    with later(minutes=6):
        assert "expired" in remote.exchange(code)["error_description"]
    granted = remote.exchange(code)
    assert remote.exchange(code, code_verifier="w" * 43)["error"] == "invalid_grant"
    assert actor_at_mcp(granted)
    assert remote.exchange(code)["error"] == "invalid_grant"
    assert not actor_at_mcp(granted)


def test_a_confidential_client_needs_its_secret(cast):
    remote = Remote.registered(token_endpoint_auth_method="client_secret_post")
    code = remote.code(cast.ada)
    for secret in (None, "wrong"):
        assert remote.exchange(code, client_secret=secret)["error"] == "invalid_client"
    basic = base64.b64encode(f"{remote.id}:{remote.secret}".encode()).decode()
    granted = remote.exchange(code, client_secret=None, headers={"Authorization": f"Basic {basic}"})
    assert actor_at_mcp(remote.refresh(granted))


def test_a_token_is_bound_to_this_mcp_server(cast, remote, settings):
    granted = remote.connect(cast.ada)
    assert "only for" in Caller(granted["access_token"]).get("/memories", status=401)["detail"]
    assert not actor_at_mcp({"access_token": granted["refresh_token"]})
    assert remote.refresh(granted, resource="https://other.example")["error"] == "invalid_target"
    cast.ada.post(f"{token_path()}/rotate", status=409)
    settings.TEAMLORE_PUBLIC_URL = "https://moved.example"
    assert not actor_at_mcp(granted)
    assert remote.refresh(granted)["error"] == "invalid_grant"
    assert actor_at_mcp({"access_token": cast.ada.token})


def test_a_refresh_replaces_both_tokens_and_reuse_ends_the_connection(cast, remote):
    first = remote.connect(cast.ada)
    with later(minutes=61):
        assert not actor_at_mcp(first)
        second = remote.refresh(first)
        assert actor_at_mcp(second) and not actor_at_mcp(first)
    with later(minutes=65):
        assert "used before" in remote.refresh(first)["error_description"]
        assert not actor_at_mcp(second)
        assert remote.refresh(second)["error"] == "invalid_grant"


@pytest.mark.parametrize("kept", [0, 1])
def test_a_prompt_retry_is_no_reuse_but_only_one_of_its_replies_lives_on(cast, remote, kept):
    first = remote.connect(cast.ada)
    replies = [remote.refresh(first), remote.refresh(first)]
    newest = remote.refresh(replies[kept])
    assert actor_at_mcp(newest)
    assert remote.refresh(replies[1 - kept])["error"] == "invalid_grant"
    assert not actor_at_mcp(newest)


def test_refreshing_is_rate_limited_without_spending_the_token(cast, remote, monkeypatch):
    monkeypatch.setattr(oauth_connections, "REFRESHES_PER_HOUR", 1)
    granted = remote.refresh(remote.connect(cast.ada))
    assert remote.refresh(granted)["error"] == "temporarily_unavailable"
    assert RefreshToken.objects.filter(used=False).count() == 1


def test_one_of_many_simultaneous_exchanges_gets_the_tokens(transactional_db, cast, remote):
    code = remote.code(cast.ada)

    def exchange(_):
        try:
            return remote.exchange(code)
        finally:
            connections.close_all()

    with ThreadPoolExecutor(4) as threads:
        assert sum("access_token" in reply for reply in threads.map(exchange, range(4))) == 1


ENDINGS = {
    "revoked": lambda cast: cast.bob.delete(token_path()),
    "suspended": lambda cast: cast.ada.patch("/agents/bob-chat", {"suspended": True}),
    "removed": lambda cast: cast.bob.delete("/agents/bob-chat"),
    "reassigned": lambda cast: cast.ada.patch("/agents/bob-chat", {"owner": "ada"}),
    "offboarded": lambda cast: cast.ada.delete("/people/bob"),
    "reset": lambda cast: accounts.reset_password(actor=cast.ada.actor, username="bob"),
}


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("is_exchanged", [True, False])
def test_access_refresh_and_a_waiting_code_all_end_at_once(cast, remote, ending, is_exchanged):
    code = remote.code(cast.bob)
    granted = remote.exchange(code) if is_exchanged else None
    ENDINGS[ending](cast)
    assert not (granted and actor_at_mcp(granted))
    refused = remote.refresh(granted) if granted else remote.exchange(code)
    assert refused["error"] == "invalid_grant"


@pytest.mark.parametrize("which", ["access_token", "refresh_token"])
def test_a_client_revokes_its_connection_by_either_token(cast, remote, which):
    granted = remote.connect(cast.ada)
    assert remote.post("/oauth/revoke", token=cast.ada.token) == {}
    assert remote.post("/oauth/revoke", token=granted[which]) == {}
    assert not actor_at_mcp(granted)
    assert remote.refresh(granted)["error"] == "invalid_grant"
    assert len(cast.ada.get("/tokens")["results"]) == 1


def test_no_secret_is_stored(cast):
    remote = Remote.registered(token_endpoint_auth_method="client_secret_post")
    code = remote.code(cast.ada)
    granted = remote.exchange(code)
    with connection.cursor() as cursor:
        tables = connection.introspection.table_names()
        cursor.execute(" UNION ALL ".join(f"SELECT one::text FROM {name} one" for name in tables))
        dump = str(cursor.fetchall())
    assert remote.id in dump
    for secret in (code, remote.secret, granted["access_token"], granted["refresh_token"]):
        assert secret not in dump


def test_what_has_lapsed_is_pruned_and_the_agent_is_found_again(cast, remote):
    live = Token.objects.filter(revoked_at=None).exclude(resource="")
    granted = remote.connect(cast.ada)
    remote.code(cast.ada)
    Remote.registered()
    with later(days=20):
        prune_oauth()
        assert (live.count(), OAuthClient.objects.get().id) == (1, remote.id)
        granted = remote.refresh(granted)
    with later(days=49):
        prune_oauth()
        assert (live.count(), RefreshToken.objects.count()) == (1, 2)
    with later(days=51):
        assert "expired" in remote.refresh(granted)["error_description"]
        prune_oauth()
        assert (live.count(), RefreshToken.objects.count()) == (0, 0)
    with later(days=201):
        prune_oauth()
        assert not OAuthClient.objects.exists()
    assert actor_at_mcp(Remote.registered().connect(cast.ada)).label == "agent:ada-chat"


def test_erasing_a_person_who_left_removes_their_connections_and_their_own_clients(cast, remote):
    kept = remote.connect(cast.ada)
    remote.connect(cast.bob)
    Remote.registered(client_name="Bob's laptop").connect(cast.bob)
    cast.ada.delete("/people/bob")
    cast.ada.post("/erasures", {"person": "bob"})
    assert OAuthClient.objects.get().id == remote.id
    assert RefreshToken.objects.get().connection == OAuthConnection.objects.get()
    assert actor_at_mcp(remote.refresh(kept))


def test_an_erased_value_goes_from_a_clients_name_unless_another_organisation_uses_it(cast):
    own, shared = (Remote.registered(client_name=f"Zorb {what}") for what in ("laptop", "chat"))
    granted = own.connect(cast.ada)
    shared.connect(cast.ada)
    shared.connect(cast.zed)
    cast.ada.post("/erasures", {"value": "Zorb", "include_hidden": True})
    assert OAuthClient.objects.get(name__contains="Zorb").id == shared.id
    assert actor_at_mcp(own.refresh(granted))
