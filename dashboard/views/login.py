"""The pages that need no session: sign-in, one-time links and the expired-form notice."""

import time
from typing import Any

from allauth.account.views import LoginView
from django import forms
from django.conf import settings
from django.contrib import auth
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.decorators import method_decorator
from django.views import View
from django.views.decorators.cache import never_cache

from dashboard import resubmission
from dashboard.forms import Form, Line, Password
from lorecore import limits
from lorecore.errors import Conflict, NotFound, Problem
from permissions import one_time_links, people, slugs
from permissions.models import OneTimeLink, Organisation, Principal

Purpose = OneTimeLink.Purpose
# The session's note of when a sign-in link began it.
LINK_USED_AT = "sign_in_link_used_at"
NEW_PASSWORD_SECONDS = 15 * 60


class PasswordForm(Form):
    password = Password("New password", help_text="At least 8 characters, and not a common one.")
    again = Password("Type it again")

    def clean(self) -> None:
        if self.cleaned_data.get("password") != self.cleaned_data.get("again") and not self.errors:
            self.add_error("again", "The two passwords differ.")

    def refuse(self, problem: Problem) -> None:
        if problem.code == "weak_password":
            self.add_error("password", problem.detail)
        else:
            super().refuse(problem)


class FirstRunForm(PasswordForm):
    field_order = ["organisation", "username", "email"]
    organisation = Line("Organisation", max_length=limits.NAME, placeholder="Acme Ltd")
    username = Line("Your username", placeholder="ada")
    email = forms.EmailField(label="Your email")


class SignIn(LoginView):
    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(**context) | {
            "provider_name": settings.TEAMLORE_OIDC_ISSUER and settings.TEAMLORE_OIDC_NAME,
            "is_empty": not Organisation.objects.exists(),
        }


@method_decorator(never_cache, name="dispatch")
class FollowLink(View):
    def dispatch(self, request: HttpRequest, *args: Any, **path: str) -> HttpResponseBase:
        try:
            response = resubmission.once(request, lambda: self._follow(request, path))
        except Conflict as busy:
            return _notice(request, "Please wait", busy.detail, busy.status)
        if "Location" in response and not request.user.is_authenticated:
            # The form was sent twice, and the session went with the first answer.
            return _notice(request, "Your password is set", "Sign in with it.", 200)
        return response

    def _follow(self, request: HttpRequest, path: dict[str, str]) -> HttpResponseBase:
        try:
            self.link = one_time_links.peek(path["secret"])
            return super().dispatch(request, **path)
        except NotFound as gone:
            advice = "Sign in with your password, or ask an admin for a new link."
            return _notice(request, "This link no longer works", f"{gone} {advice}", 404)

    def head(self, request: HttpRequest, secret: str) -> HttpResponse:
        """A program that only checks the link must not use it up."""
        return HttpResponse()

    def get(self, request: HttpRequest, secret: str) -> HttpResponse:
        if self.link.purpose != Purpose.SIGN_IN:
            return self._show(self._form())
        auth.login(request, one_time_links.redeem(secret).principal)
        request.session[LINK_USED_AT] = time.time()
        if self.link.principal and self.link.principal.has_usable_password():
            return redirect("account")
        return redirect("home")

    def post(self, request: HttpRequest, secret: str) -> HttpResponse:
        if self.link.purpose == Purpose.SIGN_IN:
            return self.get(request, secret)
        form = self._form(request.POST)
        if form.is_valid():
            try:
                auth.login(request, _accept(secret, form.cleaned_data))
                return redirect("home" if self.link.principal else "start")
            except NotFound:
                raise
            except Problem as problem:
                form.refuse(problem)
        return self._show(form, status=400)

    def _form(self, data: Any = None) -> Form:
        return (PasswordForm if self.link.principal else FirstRunForm)(data, name="link")

    def _show(self, form: Form, status: int = 200) -> HttpResponse:
        context = {"form": form, "link": self.link}
        return render(self.request, "account/link.html", context, status=status)


def came_by_link(request: HttpRequest) -> bool:
    """Only the server's operator makes a sign-in link, so it may replace a lost password."""
    return time.time() - request.session.get(LINK_USED_AT, 0) < NEW_PASSWORD_SECONDS


def form_expired(request: HttpRequest, reason: str = "") -> HttpResponse:
    detail = "Nothing was changed. Go back, reload the page and send it again."
    return _notice(request, "This form has expired", detail, 403)


@transaction.atomic
def _accept(secret: str, typed: dict[str, str]) -> Principal:
    """One transaction, so that a refused password leaves the link usable."""
    person = one_time_links.redeem(secret).principal or people.create_organisation(
        slug=slugs.stem(typed["organisation"], otherwise="org"),
        name=typed["organisation"],
        username=typed["username"].lower(),
        email=typed["email"],
    )
    people.set_password(person=person, password=typed["password"])
    return person


def _notice(request: HttpRequest, heading: str, detail: str, status: int) -> HttpResponse:
    context = {"heading": heading, "detail": detail}
    return render(request, "account/notice.html", context, status=status)
