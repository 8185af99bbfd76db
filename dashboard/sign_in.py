"""Sign-in by password, through django-allauth. Only active people can sign in."""

from copy import copy
from typing import Any
from urllib.parse import urlsplit

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.forms import LoginForm
from django.conf import settings
from django.contrib.auth.backends import ModelBackend
from django.core.validators import MaxLengthValidator
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from dashboard.forms import LONGEST_PASSWORD
from permissions.models import Principal

# No email address is longer.
LONGEST_LOGIN = 320


def people() -> QuerySet[Principal]:
    return Principal.objects.filter(kind=Principal.Kind.PERSON, is_active=True)


class Backend(ModelBackend):
    def user_can_authenticate(self, user: Any) -> bool:
        return user.is_active and user.is_person

    def get_user(self, user_id: Any) -> Principal | None:
        return people().select_related("organisation").filter(id=user_id).first()


class Adapter(DefaultAccountAdapter):
    error_messages = DefaultAccountAdapter.error_messages | {
        "username_password_mismatch": "That name and password do not match an account.",
        "too_many_login_attempts": "Too many attempts have failed. Try again in five minutes.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def populate_username(self, request: HttpRequest, user: Any) -> None:
        """Only an admin makes accounts."""

    def add_message(self, *args: Any, **options: Any) -> None:
        """Show no message: the page already shows whether you are signed in."""

    def pre_authenticate(self, request: HttpRequest, **credentials: Any) -> None:
        """Allauth counts failures by Host header, so varying its port would give more attempts."""
        request = copy(request)
        request.META = request.META | {"HTTP_HOST": urlsplit(settings.TEAMLORE_PUBLIC_URL).netloc}
        super().pre_authenticate(request, **credentials)


class SignInForm(LoginForm):
    template_name = "forms/fields.html"

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, label_suffix="", **options)
        name, password = self.fields["login"], self.fields["password"]
        name.label = "Username or email"
        name.help_text = "In more than one organisation? Write it as acme/ada."
        name.widget.attrs = {
            "autocomplete": "username",
            "autocapitalize": "none",
            "autofocus": True,
        }
        name.validators.append(MaxLengthValidator(LONGEST_LOGIN))
        password.validators.append(MaxLengthValidator(LONGEST_PASSWORD))
        password.help_text = ""
        password.widget.attrs.pop("placeholder", None)

    def user_credentials(self) -> dict[str, str]:
        """Map a username or email to the one login, so that both share one count of failures."""
        typed = self.cleaned_data["login"].lower()
        matches = people().filter(Q(login=typed) | Q(slug=typed) | Q(email__iexact=typed))
        # An account with no password cannot be the one that is meant.
        oldest_first = matches.exclude(password__startswith="!").order_by("created_at")
        # If two organisations use the same email address, it signs in to the older account.
        logins = oldest_first.values_list("login", flat=True)[: 1 if "@" in typed else 2]
        login = logins[0] if len(logins) == 1 else typed
        return {"username": login, "password": self.cleaned_data["password"]}
