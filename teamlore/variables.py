"""Numbers from the environment. django-environ names no variable, and reads `1e3` as 13."""

import math
import os
from contextlib import suppress
from typing import TypeVar

from django.core.exceptions import ImproperlyConfigured

Number = TypeVar("Number", int, float)


def number(kind: type[Number], name: str, default: Number) -> Number:
    """An empty variable counts as unset."""
    with suppress(ValueError):
        value = kind(os.environ.get(name, "").strip() or default)
        if 0 <= value < math.inf:
            return value
    wanted = "a whole number" if kind is int else "a number"
    raise ImproperlyConfigured(f"{name} must be {wanted}, 0 or more.")
