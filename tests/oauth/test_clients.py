"""Dynamic registration, and metadata documents, which come only from this file's stand-in."""

import json
import secrets
from datetime import timedelta
from ipaddress import ip_network

import pytest
from django.utils import timezone

from agents.models import OAuthClient
from agents.oauth import clients
from lorecore import safe_http
from tests.dashboard.visitors import Visitor
from tests.oauth.remote import CALLBACK, Remote, actor_at_mcp, anonymous, register
from tests.web_host import web_host

pytestmark = pytest.mark.django_db


@pytest.fixture
def host(tmp_path, monkeypatch):
    with web_host(tls=tmp_path) as host:
        monkeypatch.setenv("SSL_CERT_FILE", str(host.certificate))
        host.client = Remote(f"{host.url}/client.json")
        publish(host)
        yield host


@pytest.fixture
def public_host(host, monkeypatch):
    """No setting allows a document on loopback, so the stand-in has to pass for a public host."""
    monkeypatch.setattr(safe_http, "is_public", lambda address: address.is_loopback)
    return host


def publish(host, **fields):
    document = {"client_id": host.client.id, "client_name": "Chat", "redirect_uris": [CALLBACK]}
    host.pages["/client.json"] = (200, {}, json.dumps(document | fields).encode())


@pytest.mark.parametrize(
    "uris",
    [
        None,
        CALLBACK,
        [7],
        ["http://chat.example/"],
        ["javascript:alert(1)"],
        [f"{CALLBACK}#fragment"],
        ["https://chat.example@other.example/"],
        ["https://other.example\\.chat.example/"],
        ["https://chаt.example/"],
        [f"{CALLBACK}\n"],
        [CALLBACK + "x" * 500],
        [CALLBACK] * 21,
    ],
    ids=lambda uris: ascii(uris)[:50],
)
def test_an_unsafe_redirect_uri_is_not_registered(uris):
    reply = register(redirect_uris=uris)
    assert (reply.status_code, reply.json()["error"]) == (400, "invalid_redirect_uri")


def test_a_registration_reports_what_was_kept():
    reply = register(redirect_uris=["editor://back", CALLBACK], client_name=None, unknown=1)
    assert reply.status_code == 201
    assert (reply.json()["redirect_uris"], reply.json()["client_name"]) == (
        [CALLBACK],
        "MCP client",
    )
    assert "client_secret" not in reply.json()


def test_malformed_metadata_is_refused():
    replies = [
        register(client_name=["Chat"]),
        register(token_endpoint_auth_method="private_key_jwt"),
        *(anonymous().post("/oauth/register", body, "text/plain") for body in ("[]", "{", b"\xff")),
    ]
    assert {reply.json()["error"] for reply in replies} == {"invalid_client_metadata"}
    assert register(client_name="x" * 20_000).status_code == 413
    assert not OAuthClient.objects.exists()


def test_registration_is_limited_for_each_address_and_in_all(cast, remote, monkeypatch):
    monkeypatch.setattr(clients, "REGISTRATIONS_PER_HOUR", 3)
    monkeypatch.setattr(clients, "MOST_UNCONNECTED", 2)
    granted, address = remote.connect(cast.ada), secrets.token_hex(8)
    replies = [register(address=address) for _ in range(4)]
    assert [reply.status_code for reply in replies] == [201, 201, 201, 429]
    assert int(replies[-1]["Retry-After"]) > 60
    kept = {remote.id, *(reply.json()["client_id"] for reply in replies[1:3])}
    assert set(OAuthClient.objects.values_list("id", flat=True)) == kept
    assert actor_at_mcp(remote.refresh(granted))


def test_a_client_with_a_document_connects_after_one_fetch(cast, public_host):
    methods = {
        "token_endpoint_auth_method": "private_key_jwt",
        "token_endpoint_auth_methods_supported": ["none", "private_key_jwt"],
    }
    publish(public_host, **methods)
    remote = public_host.client
    assert "The name comes from localhost" in Visitor(cast.ada).read(remote.address())
    assert actor_at_mcp(remote.refresh(remote.connect(cast.ada)))
    assert len(public_host.requests) == 1


def test_a_document_is_read_again_when_it_is_old(cast, public_host):
    Visitor(cast.ada).get(public_host.client.address())
    publish(public_host, redirect_uris=["https://chat.example/new"])
    OAuthClient.objects.update(described_at=timezone.now() - timedelta(hours=1))
    assert "Redirect URI" in Visitor(cast.ada).read(public_host.client.address(), status=400)


def test_a_document_on_loopback_is_refused_whatever_the_operator_allows(cast, host, settings):
    settings.TEAMLORE_ALLOWED_NETWORKS = [ip_network("127.0.0.1"), ip_network("::1")]
    assert "private, loopback" in Visitor(cast.ada).read(host.client.address(), status=400)
    assert host.requests == []


def test_only_a_member_causes_a_fetch_and_only_so_often(cast, public_host, monkeypatch):
    monkeypatch.setattr(clients, "FETCHES_PER_MINUTE", 1)
    Visitor().get(public_host.client.address())
    assert public_host.client.exchange("code")["error"] == "invalid_client"
    assert public_host.requests == []
    for status in (400, 429):
        Visitor(cast.ada).get(Remote(f"{public_host.url}/absent").address(), status=status)
    assert len(public_host.requests) == 1


def test_a_faulty_document_or_address_is_refused_with_its_cause(cast, public_host):
    host, visitor = public_host, Visitor(cast.ada)
    host.pages |= {"/old": (302, {"Location": host.client.id}, b""), "/html": (200, {}, b"<p>")}
    for client_id, cause in {
        f"{host.url}/old": "answered 302",
        f"{host.url}/html": "JSON object",
        f"{host.url}/": "with a path",
        f"{host.url}/a/../client.json": "with a path",
        host.client.id.replace("https", "http"): "https:// URL",
    }.items():
        assert cause in visitor.read(Remote(client_id).address(), status=400)
    assert [sent.path for sent in host.requests] == ["/old", "/html"]
    for cause, fields in {
        "another client_id": {"client_id": f"{host.url}/other.json"},
        "over 16,384 bytes": {"padding": "x" * 20_000},
        "auth method 'none'": {"token_endpoint_auth_method": "client_secret_basic"},
        "redirect_uris": {"redirect_uris": []},
    }.items():
        publish(host, **fields)
        assert cause in visitor.read(host.client.address(), status=400)
    assert not OAuthClient.objects.exists()
