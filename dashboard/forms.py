"""The base form and its fields. Forms only parse input: the rules are in the services."""

from collections.abc import Callable, Iterable
from datetime import date, datetime, time
from typing import Any

from django import forms
from django.utils import timezone

from lorecore.errors import Problem
from permissions.actor import Actor
from permissions.roles import ROLE_LABELS, Role

ChoicesFor = Callable[[Actor], list[tuple[str, str]]]

LONGEST_PASSWORD = 1_000
# As in the API, so that every stored time fits the form that edits it.
YEARS = range(1000, 9999)


class Form(forms.Form):
    template_name = "forms/fields.html"
    # Set once a template has rendered it. If none does, its errors are shown in a toast.
    was_shown = False

    def __init__(
        self, data: Any = None, *, actor: Actor | None = None, name: str = "", **options: Any
    ) -> None:
        super().__init__(data, auto_id=f"{name}-%s", label_suffix="", **options)
        # Not called `name`, since that would hide a field called `name` in templates.
        self.action = name
        if actor:
            self.prepare_for(actor)

    def prepare_for(self, actor: Actor) -> None:
        """Fill in the choices that depend on who is asking."""
        for field in self.fields.values():
            if isinstance(field, Select):
                field.choices = [*field.first, *field.choices_for(actor)]

    def set_choices(self, name: str, choices: Iterable[tuple[str, str]]) -> None:
        self.fields[name].choices = list(choices)  # type: ignore[attr-defined]

    def refuse(self, problem: Problem) -> None:
        """Show the problem on the form. A detail such as `text: ...` goes beside that field."""
        name, _, advice = problem.detail.partition(": ")
        if advice and name in self.fields and not self[name].is_hidden:
            self.add_error(name, advice[0].upper() + advice[1:])
        else:
            self.add_error(None, problem.detail)

    def get_context(self) -> dict[str, Any]:
        self.was_shown = True
        return super().get_context()


class Line(forms.CharField):
    """With `secret`, the browser keeps no draft of the form that it is in."""

    def __init__(
        self, label: str = "", *, placeholder: str = "", secret: bool = False, **options: Any
    ) -> None:
        super().__init__(label=label, **options)
        self.widget.attrs["data-secret"] = secret
        # Otherwise Back would give the text to whoever has signed in since.
        self.widget.attrs.setdefault("autocomplete", "off")
        if placeholder:
            self.widget.attrs["placeholder"] = placeholder


class TextArea(Line):
    widget: Any = forms.Textarea(attrs={"rows": 2})

    def to_python(self, value: Any) -> str:
        """Browsers send every line break as CR LF."""
        return (super().to_python(value) or "").replace("\r\n", "\n")

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.to_python(initial) != self.to_python(data)


class LineList(TextArea):
    """A list, one item a line."""

    separator = "\n"

    def prepare_value(self, value: Any) -> Any:
        return self.separator.join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        items = super().clean(value).split(self.separator[0])
        return [item.strip() for item in items if item.strip()]


class CommaList(LineList):
    """A list, with commas between its items."""

    widget = forms.TextInput
    separator = ", "


class Hidden(Line):
    """A value that is sent with a button."""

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
    # If the hidden initial value had seconds, an untouched field would count as edited.
    hidden_widget = HiddenMinuteInput

    def validate(self, value: datetime | None) -> None:
        super().validate(value)
        _check_year(value)


class Day(forms.DateField):
    """Cleans to the start of the day in the person's time zone, or with `end` to its end."""

    widget = forms.DateInput(attrs={"type": "date"}, format="%Y-%m-%d")

    def __init__(self, label: str, *, end: bool = False, **options: Any) -> None:
        super().__init__(label=label, required=False, **options)
        self.time_of_day = time.max if end else time.min

    def clean(self, value: Any) -> datetime | None:
        day = super().clean(value)
        _check_year(day)
        return day and timezone.make_aware(datetime.combine(day, self.time_of_day))


class Select(forms.ChoiceField):
    """Its choices depend on who is asking. `blank` labels an empty choice before them."""

    def __init__(self, choices_for: ChoicesFor, *, blank: str = "", **options: Any) -> None:
        super().__init__(**options)
        self.choices_for = choices_for
        self.first = [("", blank)] if blank else []


class Checkboxes(Select, forms.MultipleChoiceField):
    widget = forms.CheckboxSelectMultiple


class RoleField(forms.TypedChoiceField):
    def __init__(self, most: Role = Role.ADMIN, *, blank: str = "", **options: Any) -> None:
        choices = [(label, label.title()) for label in ROLE_LABELS if Role.named(label) <= most]
        choices = [("", blank), *choices] if blank else choices
        super().__init__(
            choices=choices, coerce=Role.named, empty_value=None, required=not blank, **options
        )


class RecordVersionForm(Form):
    """Sends the version of the record that it shows. A stale form is refused and shown afresh."""

    version = Hidden(required=False)


class RowForm(Form):
    """For a button that acts on one row."""

    id = Hidden()


def _check_year(value: date | None) -> None:
    if value and value.year not in YEARS:
        raise forms.ValidationError(f"Give a year from {YEARS[0]} to {YEARS[-1]}.")
