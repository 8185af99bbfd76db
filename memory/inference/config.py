"""Model settings, read from Django or, in a plain script, from the environment."""

import os
from functools import cache
from pathlib import Path

from django.conf import settings

from lorecore import machine


def setting(name: str, default: str = "") -> str:
    in_django = settings.configured or "DJANGO_SETTINGS_MODULE" in os.environ
    if in_django and hasattr(settings, name):
        return str(getattr(settings, name) or default)
    return os.environ.get(name) or default


def model_cache() -> Path:
    return _model_cache(setting("TEAMLORE_MODEL_CACHE"), os.environ.get("XDG_CACHE_HOME"))


@cache
def _model_cache(chosen: str, user_cache: str | None) -> Path:
    return Path(chosen or Path(user_cache or Path.home() / ".cache", "teamlore", "models"))


def model_threads() -> int:
    return max(1, int(setting("TEAMLORE_MODEL_THREADS") or min(4, machine.cores())))
