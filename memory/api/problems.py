"""Every API error is sent as an RFC 9457 problem document."""

import logging
import sys
from http import HTTPStatus
from typing import Any

from django.core.exceptions import SuspiciousOperation, TooManyFieldsSent
from django.db import DatabaseError, InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults
from psycopg.errors import DiskFull, ReadOnlySqlTransaction
from rest_framework import exceptions
from typing_extensions import TypedDict

from lorecore import limits, long_work
from lorecore.errors import (
    Invalid,
    NotFound,
    Overloaded,
    Problem,
    RateLimited,
    TooLarge,
    Unauthenticated,
    Unavailable,
)
from memory.api.schema import fill

CONTENT_TYPE = "application/problem+json"
MOST_ERRORS_SHOWN = 5
# Teamlore makes its Postgres read-only when the disk is full, and so do hosted services.
DISK_FULL = (
    "The database's disk is full, or it has been made read-only, so nothing was stored. "
    "Ask whoever runs the server to free some space, and try again."
)

logger = logging.getLogger(__name__)


class ProblemShape(TypedDict):
    type: str
    title: str
    status: int
    code: str
    detail: str


def present_problem(problem: Problem) -> ProblemShape:
    return fill(ProblemShape, problem, type="about:blank", title=HTTPStatus(problem.status).phrase)


def problem_response(problem: Problem) -> HttpResponse:
    response = JsonResponse(
        present_problem(problem), status=problem.status, content_type=CONTENT_TYPE
    )
    if isinstance(problem, Unauthenticated):
        response["WWW-Authenticate"] = "Bearer"
    if isinstance(problem, RateLimited | Overloaded):
        response["Retry-After"] = str(problem.retry_after)
    return response


def as_problem(error: Exception) -> Problem | None:
    """The problem to report for an expected error, or None for a bug."""
    if isinstance(error, Problem):
        return error
    if isinstance(error, exceptions.ValidationError):
        return Invalid(" ".join(_messages(error.detail, "")[:MOST_ERRORS_SHOWN]))
    if isinstance(error, exceptions.NotAuthenticated):
        return Unauthenticated("Send a token in the header 'Authorization: Bearer TOKEN'.")
    if isinstance(error, exceptions.APIException):
        problem = Problem(str(error.detail), code=error.default_code)
        problem.status = error.status_code
        return problem
    if isinstance(error, TooManyFieldsSent):
        return TooLarge(f"A form or a query may have {limits.FORM_FIELDS:,} fields.")
    if isinstance(error, SuspiciousOperation):
        return Invalid(str(error))
    if isinstance(error.__cause__, DiskFull | ReadOnlySqlTransaction):
        return Unavailable(DISK_FULL, code="disk_full")
    if long_work.is_lock_timeout(error):
        return long_work.after_lock_timeout()
    if isinstance(error, OperationalError | InterfaceError):
        logger.warning("The database did not answer: %s", type(error.__cause__).__name__)
        return Unavailable("The database did not answer. Try again.")
    return None


def problem_or_raise(error: Exception) -> Problem:
    """For `except Exception` blocks: a bug is raised again."""
    if (problem := as_problem(error)) is None:
        raise error
    return problem


def handle_exception(error: Exception, context: Any) -> HttpResponse | None:
    problem = as_problem(error)
    return problem_response(problem) if problem else None


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if not is_for_api(request):
        return defaults.page_not_found(request, exception)
    return problem_response(NotFound("There is no such route. /api/v1/docs lists them."))


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """In practice, a host that the server was not told about."""
    if "HTTP_HOST header" in str(exception):
        detail = "This server does not answer to that host name. Set TEAMLORE_PUBLIC_URL to it."
        return problem_response(Invalid(detail, code="unknown_host"))
    known = as_problem(exception) if isinstance(exception, TooManyFieldsSent) else None
    return problem_response(known or Invalid("The request is malformed."))


def server_error(request: HttpRequest) -> HttpResponse:
    if not is_for_api(request):
        # Views that are not a `Page`, such as allauth's, do not handle database errors.
        error = sys.exception()
        if isinstance(error, DatabaseError) and (known := as_problem(error)):
            page = render_to_string("500.html", {"problem": known})
            return HttpResponse(page, status=known.status)
        return defaults.server_error(request)
    problem = Problem("The server failed. Its log has the cause.", code="server_error")
    problem.status = 500
    return problem_response(problem)


def is_for_api(request: HttpRequest) -> bool:
    return request.path_info.startswith(("/api/", "/compat/"))


def _messages(detail: Any, path: str) -> list[str]:
    """DRF's nested errors as sentences such as `messages[2].role: ...`."""
    if isinstance(detail, dict):
        return [
            message for key, item in detail.items() for message in _messages(item, _step(path, key))
        ]
    if isinstance(detail, list):
        return [
            message
            for place, item in enumerate(detail)
            for message in _messages(item, path if isinstance(item, str) else _step(path, place))
        ]
    return [f"{path}: {str(detail)[:300]}" if path else str(detail)[:300]]


def _step(path: str, key: str | int) -> str:
    if key == "non_field_errors":
        return path
    if isinstance(key, int):
        return f"{path}[{key}]"
    return f"{path}.{key[:80]}" if path else key[:80]
