"""A remote MCP client's side of OAuth, in this process. No redirect is ever followed."""

import base64
import hashlib
import secrets
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.test import Client

from agents.authentication import actor_of, find_token
from agents.oauth import discovery
from lorecore.errors import Unauthenticated
from tests.cast import BILLING, as_if_committed
from tests.dashboard.visitors import Visitor

CALLBACK = "https://chat.example/callback"
VERIFIER = "v" * 43
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode()[:-1]


def anonymous(address=None):
    """From a made-up address of its own, so that tests share no rate limit."""
    address = address or secrets.token_hex(8)
    return Client(enforce_csrf_checks=True, headers={"Host": "localhost"}, REMOTE_ADDR=address)


def register(*, address=None, **fields):
    metadata = {
        "client_name": "Chat",
        "redirect_uris": [CALLBACK],
        "token_endpoint_auth_method": "none",
    }
    return anonymous(address).post("/oauth/register", metadata | fields, "application/json")


def parameters_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def actor_at_mcp(granted):
    """Whom the MCP server would take the access token for, if anyone."""
    try:
        header = f"Bearer {granted['access_token']}"
        return actor_of(find_token(header, resource=discovery.resource()))
    except Unauthenticated:
        return None


def roles_of(granted):
    actor = actor_at_mcp(granted)
    return {scope.label: actor.role_on(scope).label for scope in actor.scopes}


class Remote:
    """Keyword arguments replace a request's parameters, and None leaves one out."""

    def __init__(self, client_id, redirect_uri=CALLBACK, secret=None):
        self.id, self.redirect_uri, self.secret = client_id, redirect_uri, secret

    @classmethod
    def registered(cls, **fields):
        made = register(**fields).json()
        return cls(made["client_id"], made["redirect_uris"][0], made.get("client_secret"))

    def address(self, **changes):
        asked = {
            "response_type": "code",
            "redirect_uri": self.redirect_uri,
            "state": "a b&c",
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
        }
        return f"/oauth/authorize?{self._encode(asked | changes)}"

    def code(self, person, scopes=(BILLING,), role="writer", **changes):
        page = Visitor(person).post(self.address(**changes), do="allow", scopes=scopes, role=role)
        return parameters_of(page.context["address"])["code"]

    def exchange(self, code, **changes):
        sent = {"code": code, "redirect_uri": self.redirect_uri, "code_verifier": VERIFIER}
        return self.post("/oauth/token", **{"grant_type": "authorization_code", **sent, **changes})

    def connect(self, person, **choices):
        granted = self.exchange(self.code(person, **choices))
        assert "access_token" in granted, granted
        return granted

    def refresh(self, granted, **changes):
        sent = {"grant_type": "refresh_token", "refresh_token": granted["refresh_token"]}
        return self.post("/oauth/token", **sent | changes)

    def post(self, path, *, headers=None, **fields):
        body = self._encode({"client_secret": self.secret} | fields)
        form = "application/x-www-form-urlencoded"
        response = anonymous().post(path, body, form, headers=headers)
        as_if_committed()
        assert "no-store" in response["Cache-Control"]
        assert (response.status_code == 200) == ("error" not in response.json())
        return response.json()

    def _encode(self, fields):
        fields = {"client_id": self.id, "resource": discovery.resource()} | fields
        return urlencode({name: value for name, value in fields.items() if value is not None}, True)
