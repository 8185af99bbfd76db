"""Strict serializers. They check types. The services check sizes and meaning, for all callers."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from django.utils.timezone import get_current_timezone
from rest_framework import serializers
from rest_framework.exceptions import ValidationError

from lorecore import limits, zones
from lorecore.cleaning import clean, map_strings
from lorecore.errors import Invalid
from memory.api.problems import MOST_ERRORS_SHOWN, as_problem
from memory.text.periods import day_bounds
from permissions.roles import ROLE_LABELS, Role

DATE_ALONE = re.compile(r"\d{4}-\d\d-\d\d")
# In a query string, an unescaped + arrives as a space.
LOST_PLUS = re.compile(r"(?<=:\d\d) (?=\d\d:?\d\d$)|(?<=\.\d{3}) (?=\d\d:?\d\d$)|(?<=\d{6}) ")


class Input(serializers.Serializer):
    """Refuses unknown fields. Null stands for an optional field that was left out."""

    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, Mapping):
            raise ValidationError(f"Expected an object, not {type(data).__name__}.")
        if unknown := data.keys() - self.fields.keys():
            known = f"Known: {', '.join(self.fields)}." if self.fields else "This takes none."
            raise ValidationError({min(unknown): f"Unknown field. {known}"})
        given = {
            name: value
            for name, value in data.items()
            if value is not None or self.fields[name].allow_null or self.fields[name].required
        }
        return super().to_internal_value(given)


def validate(serializer: serializers.Field, data: Any) -> Any:
    """Return the validated data, or raise a `Problem`. One serializer can check many items."""
    if data is None:
        raise Invalid("Expected an object, not null.")
    try:
        return serializer.run_validation(data)
    except ValidationError as error:
        raise as_problem(error) or error from None


class Text(serializers.CharField):
    """A string, exactly as it was sent."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"trim_whitespace": False, **options})
        # Parsing has removed NUL and lone surrogates, and DRF's checks for them are slow.
        self.validators = [check for check in self.validators if hasattr(check, "limit_value")]

    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            self.fail("invalid")
        return data


class Name(Text):
    def __init__(self, **options: Any) -> None:
        super().__init__(**{"max_length": limits.NAME, **options})


class ExternalId(Text):
    """A caller's own id. Programs often number things, so an integer is taken as its digits."""

    def to_internal_value(self, data: Any) -> str:
        return super().to_internal_value(str(data) if type(data) is int else data)


class SubjectId(ExternalId, Name):
    """A blank id is refused, since it would mean no subject at all."""

    def __init__(self, **options: Any) -> None:
        help_text = "Your id for the end user it is about."
        super().__init__(**{"required": False, "help_text": help_text, **options})

    def to_internal_value(self, data: Any) -> str:
        subject = super().to_internal_value(data)
        if not subject.strip():
            self.fail("blank")
        return subject


class SubjectInput(Input):
    """`subject` is removed from the input, and the handler gets an actor that is limited to it."""

    subject = SubjectId()


class TimeZone(Name):
    def to_internal_value(self, data: Any) -> str:
        if zones.zone_named(super().to_internal_value(data)) is None:
            raise ValidationError(zones.ADVICE)
        return data


class ZonedInput(Input):
    """`time_zone` is removed from the input, since the door has made it the current zone."""

    time_zone = TimeZone(required=False, help_text="Such as Europe/Paris.")

    def validate(self, attrs: dict[str, Any]) -> Any:
        attrs.pop("time_zone", None)
        return attrs


class Moment(serializers.DateTimeField):
    """ISO 8601. A time with no offset is in UTC, and a bare date is in the caller's time zone."""

    # Which end of its day a bare date stands for.
    day_end = 0
    timezone = UTC

    def to_internal_value(self, value: Any) -> datetime:
        if not isinstance(value, str):
            self.fail("invalid", format="an ISO 8601 string")
        moment = super().to_internal_value(LOST_PLUS.sub("+", value[:64])).astimezone(UTC)
        if not 1000 <= moment.year < 9999:
            raise ValidationError("The year must be from 1000 to 9998.")
        if DATE_ALONE.fullmatch(value):
            return day_bounds(moment.date(), get_current_timezone())[self.day_end]
        return moment


class Until(Moment):
    """The end of a range, where a bare date includes its whole day."""

    day_end = 1


class Choice(serializers.ChoiceField):
    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, str) or data not in self.choices:
            raise ValidationError(f"Choose one of {', '.join(map(str, self.choices))}.")
        return data


class RoleName(Choice):
    def __init__(self, **options: Any) -> None:
        super().__init__(choices=ROLE_LABELS, **options)

    def to_internal_value(self, data: Any) -> Any:
        return Role.named(super().to_internal_value(data))


def _each_checked(child: serializers.Field, items: Iterable[tuple[Any, Any]]) -> dict:
    """Stop after a few errors. DRF would collect them all, at about 100 times the input's size."""
    checked, errors = {}, {}
    for key, item in items:
        try:
            checked[key] = child.run_validation(item)
        except ValidationError as error:
            errors[key] = error.detail
            if len(errors) == MOST_ERRORS_SHOWN:
                break
    if errors:
        raise ValidationError(errors)
    return checked


class Keyed(serializers.DictField):
    """An object whose values all have one type."""

    def run_child_validation(self, data: Any) -> dict:
        return _each_checked(self.child, data.items())


class Many(serializers.ListField):
    """A list whose length is checked before its items are."""

    def __init__(self, *, most: int = limits.LIST_ITEMS, **options: Any) -> None:
        super().__init__(**options)
        self.most = most

    def to_internal_value(self, data: Any) -> list:
        if isinstance(data, list):
            limits.check_size(str(self.field_name), len(data), self.most, "items")
        return super().to_internal_value(data)

    def run_child_validation(self, data: Any) -> list:
        return list(_each_checked(self.child, enumerate(data)).values())


class OneOrMany(Many):
    """A list, or a string with commas. A query string can also repeat the name."""

    def to_internal_value(self, data: Any) -> list:
        return super().to_internal_value(data.split(",") if isinstance(data, str) else data)


class Labels(Keyed):
    """Labels to filter by: an object, which a query string gives as JSON."""

    child = Text()

    def to_internal_value(self, data: Any) -> dict:
        if isinstance(data, str):
            try:
                data = json.loads(data)
            except (ValueError, RecursionError):
                raise ValidationError('Expected a JSON object, such as {"user": "7"}.') from None
        labels = super().to_internal_value(data)
        limits.check_size("labels", len(labels), limits.LIST_ITEMS, "items")
        return map_strings(labels, clean)


class Paging(Input):
    cursor = Text(required=False, max_length=4096)
    limit = serializers.IntegerField(min_value=1, max_value=limits.PAGE, default=50)


class ScopedPaging(Paging):
    scope = OneOrMany(child=Name(), required=False)


class VersionInput(Input):
    version = Name(
        required=False, help_text="The version that you read. Any other is refused with 409."
    )
