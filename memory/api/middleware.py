"""Middleware for trailing slashes, form sizes and the pages' content security policy."""

import re
from collections.abc import Callable
from typing import Any

from csp.middleware import CSPMiddleware
from django.http import HttpRequest, HttpResponse

from lorecore import limits
from lorecore.errors import Problem
from memory.api.parsing import check_length
from memory.api.problems import is_for_api, problem_response

Handler = Callable[[HttpRequest], HttpResponse]

UPLOAD_PAGE = re.compile("/scopes/[^/]+/documents")


def accept_trailing_slash(get_response: Handler) -> Handler:
    """Every API route can be called with or without one, and with no redirect."""

    def handle(request: HttpRequest) -> HttpResponse:
        if request.path_info.startswith(("/api/v1/", "/readyz")):
            request.path_info = request.path_info.removesuffix("/")
        return get_response(request)

    return handle


def limit_forms(get_response: Handler) -> Handler:
    """Django's own limit ignores uploaded files, which it writes to disk before any sign-in."""

    def handle(request: HttpRequest) -> HttpResponse:
        if not is_for_api(request):
            try:
                check_length(request, limits.FORM_BYTES + _room_for_a_file(request))
            except Problem as problem:
                return problem_response(problem)
        return get_response(request)

    return handle


def policy_for_pages(get_response: Handler) -> Handler:
    """django-csp can exclude paths too, but only after it has built their policy."""
    with_policy: Any = CSPMiddleware(get_response)
    return lambda request: (get_response if is_for_api(request) else with_policy)(request)


def _room_for_a_file(request: HttpRequest) -> int:
    return limits.FILE_BYTES if UPLOAD_PAGE.fullmatch(request.path_info) else 0
