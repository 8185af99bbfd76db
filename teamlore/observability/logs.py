"""Log records become JSON lines, without the parts that could quote a user."""

import logging
import traceback
from collections.abc import Iterator
from typing import Any

import structlog
from django.core.exceptions import ImproperlyConfigured
from structlog.typing import EventDict

OWN_PACKAGES = (
    "teamlore",
    "lorecore",
    "permissions",
    "memory",
    "agents",
    "federation",
    "webhooks",
    "dashboard",
)
# Their messages are about connections, files and code. Any other may quote a user's input.
QUOTABLE_EXCEPTIONS = {
    "ConnectionError",
    "DisallowedHost",
    "ImportError",
    "ImproperlyConfigured",
    "ModelUnavailable",
    "NameError",
    "OSError",
    "OperationalError",
    "TimeoutError",
}


def configuration(level: str) -> dict[str, Any]:
    """Django's LOGGING. Libraries only warn: at lower levels they print URLs and bodies."""
    level = level.upper() or "INFO"
    if level not in logging.getLevelNamesMapping():
        raise ImproperlyConfigured("TEAMLORE_LOG_LEVEL must be debug, info, warning or error.")
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"json": {"()": formatter}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            **{package: {"level": level} for package in OWN_PACKAGES},
            "django": {"handlers": [], "level": "WARNING"},
            # Each request has a line of its own already, with its status.
            "django.request": {"level": "ERROR"},
        },
    }


def formatter() -> logging.Formatter:
    return structlog.stdlib.ProcessorFormatter(
        processors=[
            structlog.processors.TimeStamper(fmt="iso", key="time"),
            structlog.contextvars.merge_contextvars,
            _describe,
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            structlog.processors.JSONRenderer(),
        ]
    )


def _describe(_logger: object, _method: str, line: EventDict) -> EventDict:
    record: logging.LogRecord = line["_record"]
    error = (line.pop("exc_info", None) or (None, None))[1]
    line.pop("stack_info", None)
    line.update(level=record.levelname.lower(), logger=record.name, **getattr(record, "fields", {}))
    arguments = record.args if isinstance(record.args, tuple) else ()
    mentioned = [each for each in (record.msg, *arguments) if isinstance(each, BaseException)]
    for each in [*mentioned, *_chain(error)]:
        line["event"] = _redacted(line["event"], each)
    if record.name == "celery.app.trace" and (task := getattr(record, "data", None)):
        line["event"] = f"Task {task.get('name')} {task.get('description', 'ended')}"
    if hasattr(record, "request"):
        # Django ends with the path, which can hold an entity's name or a one-time link's secret.
        line["event"] = line["event"].partition(": /")[0]
    if error is not None:
        line["exception"] = [_exception(each) for each in _chain(error)]
    return line


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _is_quotable(error: BaseException) -> bool:
    return any(kind.__name__ in QUOTABLE_EXCEPTIONS for kind in type(error).__mro__)


def _redacted(message: str, error: BaseException) -> str:
    if _is_quotable(error):
        return message
    for quoted in filter(None, (repr(error), str(error))):
        message = message.replace(quoted, type(error).__name__)
    return message


def _exception(error: BaseException) -> dict[str, Any]:
    frames = traceback.walk_tb(error.__traceback__)
    described: dict[str, Any] = {
        "type": f"{type(error).__module__}.{type(error).__qualname__}",
        "frames": [
            f"{frame.f_globals.get('__name__')}:{number} {frame.f_code.co_name}"
            for frame, number in frames
        ],
    }
    if _is_quotable(error):
        described["message"] = str(error).partition("\n")[0]
    if sqlstate := getattr(error, "sqlstate", None):
        described["sqlstate"] = sqlstate
        described["constraint"] = getattr(getattr(error, "diag", None), "constraint_name", None)
    return described
