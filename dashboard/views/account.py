"""A person's own name, password and ways of signing in."""

from typing import Any

from allauth.account.adapter import get_adapter
from django.conf import settings
from django.contrib.auth import update_session_auth_hash
from django.core.exceptions import ValidationError

from dashboard import activity_text, single_sign_on
from dashboard.forms import Form, Line, Password
from dashboard.pages import Context, Outcome, Page, action
from dashboard.views.login import LINK_USED_AT, PasswordForm, came_by_link
from lorecore import limits
from lorecore.errors import Invalid, RateLimited
from permissions import people

RECENT_EVENTS = 15
LOCKED_SECONDS = 300


class NameForm(Form):
    name = Line("Name", required=False, max_length=limits.NAME)


class ChangePasswordForm(PasswordForm):
    field_order = ["current"]
    current = Password("Current password", "current-password")


class Account(Page):
    template = "account/account.html"
    section = "account"

    def initial(self, name: str) -> Context:
        return {"name": self.person.name}

    def form(self, name: str, data: Any = None) -> Form:
        form = super().form(name, data)
        if came_by_link(self.request) or not self.person.has_usable_password():
            form.fields.pop("current", None)
        return form

    def context(self) -> Context:
        about_me = activity_text.visible(self.actor).filter(recipient=self.person)
        return {
            "feed": activity_text.feed_page(self.actor, about_me, size=RECENT_EVENTS),
            "came_by_link": came_by_link(self.request),
            "provider_name": settings.TEAMLORE_OIDC_ISSUER and settings.TEAMLORE_OIDC_NAME,
            "is_connected": single_sign_on.is_connected(self.person),
        }

    @action(NameForm)
    def rename(self, name: str) -> Outcome:
        person = people.change(actor=self.actor, username=self.person.slug, name=name)
        return f"Saved. You are listed under People as {person.name or person.slug}."

    @action(ChangePasswordForm)
    def set_password(self, password: str, again: str, current: str | None = None) -> Outcome:
        if current is not None:
            self._check(current)
        people.set_password(person=self.person, password=password)
        update_session_auth_hash(self.request, self.person)
        self.request.session.pop(LINK_USED_AT, None)
        return "Your password is set. Your other browsers are signed out."

    @action()
    def disconnect(self) -> Outcome:
        if not self.person.has_usable_password():
            raise Invalid("Choose a password first, or you would have no way to sign in.")
        single_sign_on.disconnect(self.person)
        return "Disconnected. You now sign in with your password."

    def _check(self, current: str) -> None:
        """A wrong password here counts towards the lockout, as on the sign-in page."""
        credentials = {"username": self.person.login, "password": current}
        try:
            matches = get_adapter().authenticate(self.request, **credentials)
        except ValidationError as locked:
            raise RateLimited(locked.messages[0], retry_after=LOCKED_SECONDS) from None
        if not matches:
            raise Invalid("current: that is not your password.")
