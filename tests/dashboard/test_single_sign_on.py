from copy import deepcopy

import httpx
import pytest

from agents import accounts
from permissions import people
from permissions.models import Principal
from tests.dashboard.identity_provider import CLIENT_ID, CLIENT_SECRET, identity_provider
from tests.dashboard.visitors import Visitor, words

FAY = {"sub": "fay-1", "email": "Fay@acme.test", "email_verified": True}
BOB = {"sub": "bob-1", "email": "bob@acme.test", "email_verified": True}


@pytest.fixture
def provider(cast, settings):
    people.add(actor=cast.ada.actor, username="fay", email="fay@acme.test")
    with identity_provider() as provider:
        providers = deepcopy(settings.SOCIALACCOUNT_PROVIDERS)
        application = providers["openid_connect"]["APP"]
        application |= {"client_id": CLIENT_ID, "secret": CLIENT_SECRET}
        application["settings"]["server_url"] = settings.TEAMLORE_OIDC_ISSUER = provider.url
        settings.SOCIALACCOUNT_PROVIDERS = providers
        yield provider


def come_back(provider, visitor, claims, **fields):
    """Go to the provider, and give the address that it sends the browser back to."""
    provider.claims = claims
    onward = visitor.post("/accounts/oidc/", **fields).context["address"]
    return httpx.get(onward, timeout=120, trust_env=False).headers["Location"]


def signed_in_as(provider, claims):
    visitor = Visitor()
    reply = visitor.client.get(come_back(provider, visitor, claims), follow=True)
    return reply.context["actor"].label if visitor.is_signed_in else None


def test_it_is_off_until_it_is_configured(cast):
    assert "single sign-on" not in Visitor().read("/accounts/login/")
    Visitor().post("/accounts/oidc/", status=404)


def test_a_new_member_signs_in_by_a_verified_address_and_then_by_identity(provider):
    visitor = Visitor()
    assert "Continue with single sign-on" in visitor.read("/accounts/login/")
    assert "Your account" in visitor.read(come_back(provider, visitor, FAY, next="/account"))
    assert signed_in_as(provider, FAY | {"email": "married@acme.test"}) == "person:fay"
    assert signed_in_as(provider, FAY | {"sub": "somebody-else"}) is None


@pytest.mark.parametrize(
    "claims",
    [
        FAY | {"email_verified": False},
        FAY | {"email": "stranger@acme.test"},
        FAY | {"aud": "another-application"},
        FAY | {"exp": 1},
        {"sub": "no-address"},
    ],
)
def test_nobody_else_gets_in_and_no_account_is_made(provider, claims):
    before = Principal.objects.count()
    assert signed_in_as(provider, claims) is None
    assert Principal.objects.count() == before


def test_an_account_in_use_is_opened_only_once_its_person_connects_it(provider, cast):
    bob = Visitor(cast.bob)
    assert signed_in_as(provider, BOB) is None
    assert "You can now sign in" in bob.read(come_back(provider, bob, BOB, process="connect"))
    assert signed_in_as(provider, BOB) == "person:bob"
    dan = Visitor(cast.dan)
    taken = dan.read(come_back(provider, dan, BOB, process="connect"), status=403)
    assert "connected to another account" in taken

    people.set_password(person=cast.bob.actor.principal, password="correct horse battery")
    Visitor(cast.bob).do("/account", "disconnect")
    assert signed_in_as(provider, BOB) is None


@pytest.mark.parametrize("end", [accounts.reset_password, accounts.offboard])
def test_a_reset_or_offboarding_ends_it(provider, cast, end):
    assert signed_in_as(provider, FAY) == "person:fay"
    end(actor=cast.ada.actor, username="fay")
    assert signed_in_as(provider, FAY) is None


def test_a_reply_meant_for_another_browser_is_refused(provider):
    other = Visitor()
    other.get(come_back(provider, Visitor(), FAY), status=403)
    assert not other.is_signed_in


def test_a_provider_that_is_down_is_said_to_be(provider):
    provider.shutdown()
    provider.server_close()
    assert "did not answer" in words(Visitor().post("/accounts/oidc/", status=502))
