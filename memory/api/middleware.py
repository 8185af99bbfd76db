"""Lets every API route be called with or without a trailing slash, and with no redirect."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

Handler = Callable[[HttpRequest], HttpResponse]


def accept_trailing_slash(get_response: Handler) -> Handler:
    def handle(request: HttpRequest) -> HttpResponse:
        if request.path_info.startswith(("/api/v1/", "/healthz", "/readyz")):
            request.path_info = request.path_info.removesuffix("/")
        return get_response(request)

    return handle
