"""The base of every form, and its fields. Forms only read input: the verbs hold the rules."""

import hashlib
from collections.abc import Iterable
from datetime import date, datetime, time
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import slugify

from lorecore.errors import Problem
from memory.kinds import Kind
from permissions import directory
from permissions.actor import Actor
from permissions.models import Principal, Scope, ScopeKind
from permissions.roles import ROLE_LABELS, Role

Choices = list[tuple[str, str]]

KINDS: Choices = [(kind.value, kind.label) for kind in Kind]
LONGEST_PASSWORD = 1_000
# As in the API, so that every stored time fits the form that edits it.
YEARS = range(1000, 9999)


class Form(forms.Form):
    template_name = "forms/fields.html"
    # Set once a template has drawn it. A refusal is otherwise shown apart from the form.
    was_shown = False

    def __init__(
        self, data: Any = None, *, actor: Actor | None = None, name: str = "", **options: Any
    ) -> None:
        super().__init__(data, auto_id=f"{name}-%s", label_suffix="", **options)
        # Not `name`, which a template would take for a field of that name.
        self.action = name
        if actor:
            self.offer(actor)

    def offer(self, actor: Actor) -> None:
        """Fill in the choices that depend on who is asking."""

    def choices(self, name: str, choices: Iterable[tuple[str, str]]) -> None:
        self.fields[name].choices = list(choices)  # type: ignore[attr-defined]

    def refuse(self, problem: Problem) -> None:
        """A detail such as `text: ...` goes beside the field that it names."""
        name, _, advice = problem.detail.partition(": ")
        if advice and name in self.fields and not self[name].is_hidden:
            self.add_error(name, advice[0].upper() + advice[1:])
        else:
            self.add_error(None, problem.detail)

    def get_context(self) -> dict[str, Any]:
        self.was_shown = True
        return super().get_context()


class Line(forms.CharField):
    def __init__(self, label: str = "", *, placeholder: str = "", **options: Any) -> None:
        super().__init__(label=label, **options)
        self.widget.attrs.setdefault("autocomplete", "off")
        if placeholder:
            self.widget.attrs["placeholder"] = placeholder


class Prose(Line):
    # With autocomplete on, a browser gives the text back after Back or a reload.
    widget: Any = forms.Textarea(attrs={"rows": 2, "autocomplete": "on"})

    def to_python(self, value: Any) -> str:
        """Browsers send every line break as CR LF."""
        return (super().to_python(value) or "").replace("\r\n", "\n")

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.to_python(initial) != self.to_python(data)


class Lines(Prose):
    """A list, one item a line."""

    separator = "\n"

    def prepare_value(self, value: Any) -> Any:
        return self.separator.join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        items = super().clean(value).split(self.separator[0])
        return [item.strip() for item in items if item.strip()]


class Words(Lines):
    """A list, with commas between its items."""

    widget = forms.TextInput
    separator = ", "


class Hidden(Line):
    """A value that a button or a row carries."""

    widget = forms.HiddenInput


class HiddenList(forms.Field):
    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[str]:
        return [forms.CharField().clean(item) for item in value or ()]


class Password(forms.CharField):
    def __init__(self, label: str, purpose: str = "new-password", **options: Any) -> None:
        widget = forms.PasswordInput(attrs={"autocomplete": purpose})
        super().__init__(
            label=label, widget=widget, strip=False, max_length=LONGEST_PASSWORD, **options
        )


class MinuteInput(forms.DateTimeInput):
    input_type = "datetime-local"

    def __init__(self) -> None:
        super().__init__(format="%Y-%m-%dT%H:%M")


class HiddenMinuteInput(MinuteInput):
    input_type = "hidden"


class Moment(forms.DateTimeField):
    widget = MinuteInput
    # With seconds in the hidden first value, a field that was left alone would count as edited.
    hidden_widget = HiddenMinuteInput

    def validate(self, value: datetime | None) -> None:
        super().validate(value)
        _check_year(value)


class Day(forms.DateField):
    """Cleans to the day's first moment in the person's zone, or with `end` to its last."""

    widget = forms.DateInput(attrs={"type": "date"}, format="%Y-%m-%d")

    def __init__(self, label: str, *, end: bool = False, **options: Any) -> None:
        super().__init__(label=label, required=False, **options)
        self.time_of_day = time.max if end else time.min

    def clean(self, value: Any) -> datetime | None:
        day = super().clean(value)
        _check_year(day)
        return day and timezone.make_aware(datetime.combine(day, self.time_of_day))


class RoleField(forms.TypedChoiceField):
    def __init__(self, most: Role = Role.ADMIN, *, blank: str = "", **options: Any) -> None:
        choices = [(label, label.title()) for label in ROLE_LABELS if Role.named(label) <= most]
        choices = [("", blank), *choices] if blank else choices
        super().__init__(
            choices=choices, coerce=Role.named, empty_value=None, required=not blank, **options
        )


class Versioned(Form):
    """Carries the version of what it shows. If that is stale, it is drawn anew and refused."""

    version = Hidden(required=False)


class Target(Form):
    """For a button that acts on one row."""

    id = Hidden()


def slug_from(name: str) -> str:
    """A name with no Latin letters or digits gets a slug that is only its own."""
    slug = slugify(name.replace(".", "-"))[:64].strip("-_")
    return slug or hashlib.sha256(name.encode()).hexdigest()[:8]


def scope_title(scope: Scope) -> str:
    """A person's scope is only ever shown to that person, or to one they shared a memory with."""
    if scope.kind == ScopeKind.PERSON:
        return f"{scope.slug}’s memory"
    if scope.kind == ScopeKind.AGENT:
        return f"{scope.slug}’s notes"
    return scope.name or scope.label


def scope_choices(scopes: Iterable[Scope]) -> Choices:
    order = [ScopeKind.PROJECT, ScopeKind.ORG, ScopeKind.PERSON, ScopeKind.AGENT]
    ordered = sorted(scopes, key=lambda scope: (order.index(ScopeKind(scope.kind)), scope.slug))
    return [(scope.label, scope_title(scope)) for scope in ordered]


def member_choices(members: Iterable[Principal]) -> Choices:
    ordered = sorted(members, key=lambda member: (not member.is_person, member.slug))
    return [(member.label, f"{member.slug} ({member.kind})") for member in ordered]


def administered(actor: Actor) -> list[Scope]:
    return [scope for scope in actor.scopes if actor.role_on(scope) == Role.ADMIN]


def past_and_present(actor: Actor) -> QuerySet[Principal]:
    return Principal.objects.filter(organisation=actor.organisation)


def person_choices(actor: Actor) -> Choices:
    persons = directory.principals(actor).filter(kind=Principal.Kind.PERSON).order_by("slug")
    return [(person.slug, person.slug) for person in persons]


def holder_choices(actor: Actor) -> Choices:
    teams = directory.teams(actor).order_by("slug")
    members = member_choices(directory.principals(actor))
    return [("", "Choose…"), *members, *((team.label, f"{team.slug} (team)") for team in teams)]


def _check_year(value: date | None) -> None:
    if value and value.year not in YEARS:
        raise forms.ValidationError(f"Give a year from {YEARS[0]} to {YEARS[-1]}.")
