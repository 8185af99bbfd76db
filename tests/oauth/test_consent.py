"""Discovery, the authorization request, and what a person's consent gives."""

from urllib.parse import urlencode

import pytest
from authlib.oauth2.rfc8414 import AuthorizationServerMetadata

from agents.models import OAuthConnection
from agents.oauth import discovery
from lorecore.errors import Invalid
from memory.write.drafts import Draft
from memory.write.remember import remember
from tests.cast import BILLING, SEARCH
from tests.dashboard.test_single_sign_on import FAY, come_back, provider  # noqa: F401
from tests.dashboard.visitors import Visitor, words
from tests.oauth.remote import (
    CALLBACK,
    VERIFIER,
    Remote,
    actor_at_mcp,
    anonymous,
    parameters_of,
    roles_of,
)

SERVER_METADATA = "/.well-known/oauth-authorization-server"
RESOURCE_METADATA = "/.well-known/oauth-protected-resource"


def agents_of(caller):
    return sorted(agent["slug"] for agent in caller.get("/agents")["results"])


def test_behind_a_tls_proxy_every_address_is_the_public_one(cast, remote, settings):
    public = settings.TEAMLORE_PUBLIC_URL = "https://lore.example"
    settings.ALLOWED_HOSTS = ["lore.example", "localhost"]
    metadata = anonymous().get(SERVER_METADATA).json()
    AuthorizationServerMetadata(metadata).validate()
    assert (metadata["issuer"], metadata["token_endpoint"]) == (public, f"{public}/oauth/token")
    for path in (RESOURCE_METADATA, f"{RESOURCE_METADATA}/mcp"):
        found = anonymous().get(path).json()
        assert (found["resource"], found["authorization_servers"]) == (f"{public}/mcp", [public])
    assert discovery.challenge(host="127.0.0.1:8000", sent_token=False) == (
        f'Bearer resource_metadata="{public}{RESOURCE_METADATA}/mcp", scope="memory"'
    )
    proxied = {"Host": "lore.example"}
    assert actor_at_mcp(remote.exchange(remote.code(cast.bob), headers=proxied))


def test_a_server_on_loopback_answers_to_either_of_its_names(cast, remote, settings):
    alias = next(one for one in settings.CSRF_TRUSTED_ORIGINS if "localhost" in one)
    found = anonymous().get(RESOURCE_METADATA, headers={"Host": alias.removeprefix("http://")})
    assert found.json()["resource"] == f"{alias}/mcp"
    assert actor_at_mcp(remote.connect(cast.bob, resource=f"{alias}/mcp"))


def test_plain_http_beyond_loopback_offers_no_oauth(cast, remote, settings):
    settings.TEAMLORE_PUBLIC_URL = "http://lore.example"
    assert discovery.challenge(host="lore.example", sent_token=True) == "Bearer"
    assert anonymous().get(SERVER_METADATA).status_code == 404
    assert "needs an https://" in Visitor(cast.bob).read(remote.address(), status=404)


def test_consent_makes_an_agent_that_has_only_what_was_chosen(cast, remote):
    cast.bob.post("/projects", {"slug": "payroll"})
    page = Visitor(cast.bob).post(remote.address(), do="allow", scopes=[BILLING], role="writer")
    back = page["Refresh"].removeprefix("0; url=")
    answer = parameters_of(back)
    assert back.startswith(f"{CALLBACK}?")
    assert (answer["state"], answer["iss"]) == ("a b&c", discovery.issuer())
    granted = remote.exchange(answer["code"])
    assert roles_of(granted) == {BILLING: "writer", "org": "reader", "agent:bob-chat": "writer"}
    assert actor_at_mcp(granted).acting_for.slug == "bob"
    [token] = [one for one in cast.bob.get("/tokens")["results"] if one["resource"]]
    assert (token["principal"], token["default_scope"]) == ("agent:bob-chat", BILLING)
    assert "Signed in by OAuth" in Visitor(cast.bob).read("/agents/bob-chat")


def test_the_role_is_never_above_the_persons_own(cast, remote):
    cast.ada.grant(cast.eve.actor.label, "reader")
    roles = roles_of(remote.connect(cast.eve, scopes=[BILLING, SEARCH, "person:eve"]))
    assert (roles[BILLING], roles[SEARCH], roles["person:eve"]) == ("reader", "writer", "writer")
    granted = remote.connect(cast.bob)
    cast.ada.grant("person:bob", "contributor")
    assert roles_of(granted)[BILLING] == "contributor"


@pytest.mark.parametrize(
    "choices",
    [
        {"scopes": [], "role": "reader"},
        {"scopes": [SEARCH], "role": "reader"},
        {"scopes": ["person:eve"], "role": "reader"},
        {"scopes": [BILLING], "role": "admin"},
    ],
)
def test_what_was_not_offered_cannot_be_chosen(cast, remote, choices):
    assert cast.eve
    Visitor(cast.ada).post(remote.address(), do="allow", status=400, **choices)
    assert agents_of(cast.ada) == []


def test_denying_gives_nothing(cast, remote):
    page = Visitor(cast.bob).post(remote.address(), do="deny")
    answer = parameters_of(page.context["address"])
    assert answer.keys() == {"error", "error_description", "state", "iss"}
    assert answer["error"] == "access_denied"
    assert agents_of(cast.ada) == []


def test_the_same_client_stays_one_agent_and_each_connection_keeps_its_limits(cast, remote):
    first = remote.connect(cast.bob, role="reader")
    again = Remote.registered()
    assert "already your agent bob-chat" in Visitor(cast.bob).read(again.address())
    second = again.connect(cast.bob)
    third = again.connect(cast.bob, scopes=["person:bob"])
    assert agents_of(cast.ada) == ["bob-chat"]
    held = [roles_of(one).get(BILLING) for one in (first, second, third)]
    assert held == ["reader", "writer", None]


def test_a_namesake_elsewhere_or_another_person_gets_another_agent(cast, remote):
    cast.agent("bob-chat", cast.bob)
    remote.connect(cast.bob)
    Remote.registered(redirect_uris=["https://other.example/"]).connect(cast.bob)
    cast.ada.delete("/people/bob")
    remote.connect(cast.ada)
    assert agents_of(cast.ada) == ["ada-chat", "bob-chat", "bob-chat-2", "bob-chat-3"]


def test_connecting_again_does_not_get_round_a_suspension(cast, remote):
    remote.connect(cast.bob)
    cast.ada.patch("/agents/bob-chat", {"suspended": True})
    choices = {"scopes": [BILLING], "role": "reader"}
    assert "suspended" in Visitor(cast.bob).do(remote.address(), "allow", status=409, **choices)


def test_the_page_shows_the_name_as_text_and_cannot_be_framed_or_forged(cast):
    remote = Remote.registered(client_name="<b>Chat</b>\u202e\n\x00" + "x" * 500)
    visitor = Visitor(cast.bob)
    page = visitor.get(remote.address())
    assert "&lt;b&gt;Chat&lt;/b&gt; xx" in page.text
    assert "<b>" not in page.text and "\u202e" not in page.text and "x" * 80 not in page.text
    assert "Access goes to chat.example" in words(page)
    assert page["X-Frame-Options"] == "DENY"
    assert "frame-ancestors 'none'" in page["Content-Security-Policy"]
    visitor.client.handler.enforce_csrf_checks = True
    visitor.post(remote.address(), do="allow", scopes=[BILLING], role="reader", status=403)
    assert not OAuthConnection.objects.exists()


def test_single_sign_on_leads_on_to_the_consent_page(remote, provider):  # noqa: F811
    visitor = Visitor()
    sign_in = visitor.get(remote.address())
    assert sign_in.redirect_chain[0][0].startswith("/accounts/login/")
    onward = sign_in.context["redirect_field_value"]
    assert "You are fay" in visitor.read(come_back(provider, visitor, FAY, next=onward))


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"code_challenge": None, "code_challenge_method": None}, "invalid_request"),
        ({"code_challenge": VERIFIER, "code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"code_challenge": "short"}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
        # With no verified address, the error is for the person alone.
        ({"client_id": "unknown"}, None),
        ({"client_id": "\x00"}, None),
        ({"client_id": None}, None),
        ({"redirect_uri": f"{CALLBACK}/more"}, None),
        ({"redirect_uri": "https://chat.example:8443/callback"}, None),
        ({"redirect_uri": [CALLBACK, CALLBACK]}, None),
        ({"state": "s" * 5000}, None),
    ],
    ids=lambda value: urlencode(value)[:40] if isinstance(value, dict) else "",
)
def test_a_faulty_request_is_refused_and_never_redirects_by_itself(cast, changes, error):
    address = Remote.registered(token_endpoint_auth_method=None).address(**changes)
    page = Visitor(cast.ada).post(address, do="allow", scopes=[BILLING], role="reader", status=400)
    assert "Refresh" not in page and not page.redirect_chain
    answer = parameters_of(page.context["back"])
    assert (answer.get("error"), answer.get("iss")) == (error, error and discovery.issuer())
    assert not OAuthConnection.objects.exists()


def test_a_loopback_address_may_change_its_port_and_nothing_else(cast):
    remote = Remote.registered(redirect_uris=["http://localhost/callback"])
    for other in (
        "http://localhost:5000/other",
        "http://localhost.chat.example/callback",
        "http://localhost:5000@chat.example/callback",
        "http://localhost:5000/callback#x",
    ):
        Visitor(cast.bob).get(remote.address(redirect_uri=other), status=400)
    remote.redirect_uri = "http://localhost:5000/callback"
    assert "a program on this computer" in Visitor(cast.bob).read(remote.address())
    assert actor_at_mcp(remote.connect(cast.bob))


def test_what_a_request_may_leave_out_or_add(cast, remote):
    code = remote.code(cast.bob, redirect_uri=None, resource=None, state=None, scope="openid")
    granted = remote.exchange(code, redirect_uri=None, resource=discovery.issuer())
    assert granted["scope"] == "memory"
    assert actor_at_mcp(remote.refresh(granted, scope="memory offline_access", resource=None))


def test_with_several_projects_a_write_that_names_none_is_told_which_it_has(cast, remote):
    for slug in ("payroll", "hiring"):
        cast.ada.post("/projects", {"slug": slug})
    actor = actor_at_mcp(remote.connect(cast.ada, scopes=[BILLING, "project:payroll"]))
    with pytest.raises(Invalid, match=r"include project:billing, project:payroll\.$"):
        remember(actor=actor, draft=Draft(text="We deploy on Tuesday"))


def test_the_dashboard_offers_hosted_clients_only_an_https_address(cast, settings):
    ada = Visitor(cast.ada)
    assert discovery.resource() in ada.read(f"/start?scope={BILLING}")
    assert "ChatGPT" not in ada.read("/agents")
    settings.TEAMLORE_PUBLIC_URL = "https://lore.example"
    assert "ChatGPT" in ada.read("/agents")
    settings.TEAMLORE_PUBLIC_URL = "http://lore.example"
    assert "/mcp" not in ada.read("/agents")
