"""Sign-in through OpenID Connect. It never creates an account."""

import logging
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter, get_adapter
from allauth.socialaccount.models import SocialAccount, SocialLogin
from allauth.socialaccount.providers.openid_connect import views as provider_views
from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST
from requests import RequestException

from dashboard import sign_in
from dashboard.pages import leave_for
from permissions import events, one_time_links, people
from permissions.actor import Actor
from permissions.models import Principal

PROVIDER = "sso"
UNREACHABLE = "The identity provider did not answer. Try again, or use your password."

logger = logging.getLogger(__name__)


class Adapter(DefaultSocialAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest, sociallogin: SocialLogin) -> bool:
        return False

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        """Find the account that belongs to this identity, or refuse it."""
        identity = sociallogin.account
        holder = identity.user if identity.pk and _is_valid(identity) else None
        if sociallogin.state.get("process") == "connect" and isinstance(request.user, Principal):
            if holder not in (None, request.user):
                raise _refusal(request, "That identity is already connected to another account.")
            _connect(identity, request.user)
            messages.success(request, f"You can now sign in with {settings.TEAMLORE_OIDC_NAME}.")
            raise ImmediateHttpResponse(redirect("account"))
        if holder is None:
            holder = _invited(request, sociallogin)
            _connect(identity, holder)
        sociallogin.user = holder
        sociallogin.state["process"] = "login"

    def on_authentication_error(self, request: HttpRequest, *args: Any, **details: Any) -> None:
        logger.warning("Single sign-on failed: %s", type(details.get("exception")).__name__)
        raise _refusal(request, "The identity provider did not confirm who you are. Try again.")


@require_POST
def begin(request: HttpRequest) -> HttpResponse:
    _require_configured()
    try:
        onward = get_adapter().get_provider(request, PROVIDER).redirect_from_request(request)
    except (RequestException, KeyError):
        return _refusal(request, UNREACHABLE, status=502).response
    return leave_for(request, onward["Location"], "your identity provider")


def finish(request: HttpRequest, provider_id: str) -> HttpResponse:
    _require_configured()
    try:
        return provider_views.callback(request, provider_id)
    except RequestException:
        return _refusal(request, UNREACHABLE, status=502).response


def is_connected(person: Principal) -> bool:
    return any(map(_is_valid, SocialAccount.objects.filter(user=person)))


@transaction.atomic
def disconnect(person: Principal) -> None:
    SocialAccount.objects.filter(user=person).delete()
    people.audit_member(Actor.of(person), "person.sso_disconnected", person)


def _invited(request: HttpRequest, sociallogin: SocialLogin) -> Principal:
    """Match by email address, but only an account that has never been used.

    Admins can set any address, so matching used accounts would let them into private scopes.
    """
    verified = [address.email for address in sociallogin.email_addresses if address.verified]
    if not verified:
        raise _refusal(request, "The identity provider gave no verified email address for you.")
    matches = sign_in.people().filter(email__iexact=verified[0])
    unused = [person for person in matches if not one_time_links.is_used(person)]
    if len(unused) != 1:
        raise _refusal(
            request,
            "This identity has no account yet. If you have one, sign in with your password or "
            "your invitation, and connect it under Your account. If not, ask an admin to add you.",
        )
    return unused[0]


@transaction.atomic
def _connect(identity: SocialAccount, person: Principal) -> None:
    SocialAccount.objects.filter(provider=identity.provider, uid=identity.uid).delete()
    SocialAccount.objects.filter(user=person).delete()
    identity.pk, identity.user = None, person
    identity.save(force_insert=True)
    people.audit_member(Actor.of(person), "person.sso_connected", person)


def _is_valid(identity: SocialAccount) -> bool:
    """A password reset ends the connection, since an intruder may have made it."""
    reset = events.latest_about(identity.user, "person.password_reset")
    return identity.user.is_active and not (reset and reset.at > identity.date_joined)


def _require_configured() -> None:
    if not settings.TEAMLORE_OIDC_ISSUER:
        raise Http404


def _refusal(request: HttpRequest, detail: str, status: int = 403) -> ImmediateHttpResponse:
    context = {"heading": "You were not signed in", "detail": detail}
    return ImmediateHttpResponse(render(request, "account/notice.html", context, status=status))
