"""The person's time zone, from a cookie that the page's script sets."""

from datetime import UTC, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from django.http import HttpRequest

_zones = cache(available_timezones)


def zone(request: HttpRequest) -> tzinfo:
    name = request.COOKIES.get("zone")
    return ZoneInfo(name) if name and name in _zones() else UTC
