"""The Django side: it ends a request that is moving, and notes whose line it joins."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from lorecore import long_work


class GiveUpThread:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        if (attempt := long_work.current()) and attempt.line:
            actor = getattr(request, "auth", None)
            attempt.organisation_id = (
                actor.organisation.id if actor else getattr(request.user, "organisation_id", None)
            )
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        is_moving = isinstance(error, long_work.Moved)
        return HttpResponse(status=long_work.Busy.status) if is_moving else None
