"""Where providers read their settings: from Django, or from the environment in a plain script."""

import os
from pathlib import Path

from django.conf import settings


def setting(name: str, default: str = "") -> str:
    in_django = settings.configured or "DJANGO_SETTINGS_MODULE" in os.environ
    if in_django and hasattr(settings, name):
        return str(getattr(settings, name) or default)
    return os.environ.get(name) or default


def model_cache() -> Path:
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(setting("TEAMLORE_MODEL_CACHE") or user_cache / "teamlore" / "models")


def model_threads() -> int:
    return max(1, int(setting("TEAMLORE_MODEL_THREADS") or min(4, os.cpu_count() or 1)))
