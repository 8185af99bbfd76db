"""The caller's time zone. Each door makes it Django's current one for the length of a request."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, tzinfo
from zoneinfo import ZoneInfo

from django.utils import timezone

from lorecore.errors import Invalid

HEADER = "Teamlore-Time-Zone"
ADVICE = "Name one such as Europe/Paris, or an offset such as +01:00."
LONGEST_HEADER = 200


def zone_named(name: str) -> tzinfo | None:
    with suppress(ValueError, KeyError, OSError):
        return datetime.strptime(name, "%z").tzinfo if name[:1] in "+-" else ZoneInfo(name)
    return None


def caller_zone(headers: Mapping[str, str], *inputs: object) -> tzinfo:
    """From the field `time_zone` of an input, or else from the header, or else UTC.

    The header may list several, since a client cannot know which names this machine has.
    """
    for given in inputs:
        name = given.get("time_zone") if isinstance(given, Mapping) else None
        # A wrong one is refused with the input's other fields.
        if isinstance(name, str) and (zone := zone_named(name)):
            return zone
    if not (names := headers.get(HEADER, "")):
        return UTC
    for name in names[:LONGEST_HEADER].split(","):
        if zone := zone_named(name.strip()):
            return zone
    raise Invalid(f"{HEADER}: this time zone is unknown. {ADVICE}")


def local_day(moment: datetime) -> date:
    """Its date where the caller is."""
    try:
        return timezone.localdate(moment)
    except OverflowError:
        # The first and last days of the calendar do not exist in every zone.
        return moment.date()
