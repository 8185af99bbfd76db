"""The forms that write a memory."""

from typing import Any

from django import forms

from dashboard.choices import KINDS
from dashboard.forms import CommaList, Form, Hidden, HiddenList, Line, LineList, Moment, TextArea
from memory.kinds import SUMMARY_KINDS, Kind
from memory.models import Memory

PATHS_HELP = "Gitignore-style globs, one a line, such as tests/unit/** or *.sql."


class VersionForm(Form):
    """For a button that must act on exactly the version that was shown."""

    version = forms.IntegerField(widget=forms.HiddenInput)


class OptionalVersionForm(Form):
    """For a button that checks the version only if it sends one."""

    version = forms.IntegerField(widget=forms.HiddenInput, required=False)


class ConflictVersionsForm(Form):
    # `id:version` of each memory that was shown in it, with spaces between them.
    versions = Hidden(required=False)

    def clean_versions(self) -> dict[str, int]:
        return parse_versions(self.cleaned_data["versions"].split())


def parse_versions(items: list[str]) -> dict[str, int]:
    pairs, number = (item.partition(":") for item in items), forms.IntegerField()
    return {key: number.clean(version) for key, _, version in pairs}


def versions_of(*memories: Memory) -> str:
    return " ".join(f"{memory.id}:{memory.version}" for memory in memories)


class SettleForm(ConflictVersionsForm):
    keep = HiddenList()


class AddForm(Form):
    text = TextArea("What should be remembered?", placeholder="One fact, decision or rule")
    kind = forms.ChoiceField(
        choices=[choice for choice in KINDS if choice[0] not in SUMMARY_KINDS], initial=Kind.FACT
    )
    reason = Line("Why", required=False)
    paths = LineList("Only for these files", required=False, help_text=PATHS_HELP)
    pinned = forms.BooleanField(label="Pin it, so that agents always get it", required=False)
    restricted = forms.BooleanField(label="Restrict it to me, until I share it", required=False)


class QuickEditForm(VersionForm):
    """Each field also sends its initial value, so that only changed fields are saved."""

    text = TextArea("Text")
    reason = TextArea("Why", required=False)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for name in self.editable:
            self.fields[name].show_hidden_initial = True

    @property
    def editable(self) -> list[str]:
        return [name for name in self.fields if name != "version"]

    @property
    def edits(self) -> dict[str, Any]:
        return {
            name: self.cleaned_data[name] for name in self.editable if name in self.changed_data
        }

    def as_shown(self, memory: Memory) -> dict[str, str]:
        """The memory's fields as this form's inputs would hold them."""
        shown = {}
        for name in self.editable:
            field = self.fields[name]
            shown[name] = field.widget.format_value(field.prepare_value(getattr(memory, name)))
        # A select gives a list of its one value.
        return {name: "".join(value or "") for name, value in shown.items()}

    def as_sent(self, *, first: bool = False) -> dict[str, str]:
        """The submitted values, or with `first` the values that the form was opened with."""
        names = {name: self.add_initial_prefix(name) if first else name for name in self.editable}
        return {name: self.data.get(key, "").replace("\r\n", "\n") for name, key in names.items()}

    def carried_over(self, memory: Memory) -> dict[str, str]:
        """Form data for the memory's newest version, with the person's edits applied."""
        shown = self.as_shown(memory)
        typed = {name: value for name, value in self.as_sent().items() if name in self.edits}
        first = {self.add_initial_prefix(name): value for name, value in shown.items()}
        return {**shown, **first, **typed, "version": str(memory.version)}


class EditForm(QuickEditForm):
    field_order = ["text", "reason", "alternatives", "body"]
    kind = forms.ChoiceField(choices=KINDS)
    alternatives = LineList(
        "Alternatives that were dropped", required=False, help_text="One a line."
    )
    body = TextArea("Steps or details", required=False)
    entities = LineList("Entities", required=False, help_text="One a line.")
    paths = LineList("Only for these files", required=False, help_text=PATHS_HELP)
    tags = CommaList("Tags", required=False, help_text="With commas between them.")
    topic = Line("Topic", required=False)
    due_at = Moment(label="Due", required=False)
    valid_until = Moment(label="Holds until", required=False)
