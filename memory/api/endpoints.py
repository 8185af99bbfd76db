"""What every route shares: checked input, idempotency, and its entry in the OpenAPI document."""

from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any

from django.utils import timezone
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from lorecore.cleaning import clean
from lorecore.errors import Forbidden, Invalid
from lorecore.zones import caller_zone
from memory import access
from memory.api import idempotency
from memory.api.inputs import Input, OneOrMany, SubjectInput, validate
from memory.api.parsing import move_if_body_is_large, parse_json, read_body
from memory.api.problems import CONTENT_TYPE, ProblemShape
from memory.api.schema import reply_schema
from memory.models import Conversation, Memory
from memory.write.browsing import open_record
from permissions.actor import Actor

# The parts of a request that a handler is given, already checked.
Data = dict[str, Any]

IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key", str, OpenApiParameter.HEADER, description="Makes a retry safe for a day."
)
NO_CONTENT = OpenApiResponse(None, "No content.")
PROBLEM = OpenApiResponse(reply_schema(ProblemShape), "A problem document that names the cause.")


class Endpoint(APIView):
    # Set where POST only reads. It then counts as a read, and ignores `Idempotency-Key`.
    reads_only = False
    # Unset to ignore `Idempotency-Key` where a repeat is harmless and one transaction too long.
    keeps_receipts = True
    # Set where a token that is bound to a subject may call.
    serves_subjects = False

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        actor: Any = request.auth
        if actor.limits.subject and not self.serves_subjects:
            raise Forbidden(
                "This token is bound to a subject, so it may not use this route.",
                code="bound_token",
            )

    def about(self, actor: Actor, path: Data, *parts: Data) -> Actor:
        """The actor, limited to the subject that the request names, if any."""
        return actor

    def before_post(self, actor: Actor, body: Data) -> None:
        """For slow work, such as a look-up, that must stay out of a receipt's transaction."""

    def reload(self, actor: Actor, id: str) -> Any:
        """Read again the object that a POST returned, for a replay. It must hold no secret."""
        return {}


class SubjectEndpoint(Endpoint):
    """A route that takes `?subject=`, and a `subject` in its body if the serializer has one."""

    serves_subjects = True

    def about(self, actor: Actor, path: Data, *parts: Data) -> Actor:
        return self.about_path(about_named(actor, *parts), path)

    def about_path(self, actor: Actor, path: dict[str, str]) -> Actor:
        """For a route whose path names a record, which may be a subject's."""
        return actor


def about_named(actor: Actor, *parts: Data) -> Actor:
    """Remove `subject` from each part of the request, and limit the actor to it."""
    for part in parts:
        actor = actor.about(part.pop("subject", None))
    for part in parts:
        actor = access.with_labelled_subject(actor, part.get("labels"))
    return actor


def operation(
    summary: str,
    *,
    reply: Any = None,
    status: int | tuple[int, ...] = 200,
    body: type[Input] | None = None,
    query: type[Input] | None = None,
    raw_body: Any = None,
) -> Callable[[Callable[..., Any]], Callable[..., Response]]:
    """Declare a handler `(self, actor, [body,] [query,] **path)`. Its return type is the reply.

    One that returns a `Response`, to choose a status, names its `reply`. With `raw_body`, it gets
    the parsed JSON unvalidated, and `raw_body` only describes the request in the OpenAPI document.
    """
    statuses = status if isinstance(status, tuple) else (status,)

    def decorate(handler: Callable[..., Any]) -> Callable[..., Response]:
        @wraps(handler)
        def view(self: Endpoint, request: Request, **path: str) -> Response:
            if not self.reads_only:
                move_if_body_is_large(request)
            raw = b"" if request.method in ("GET", "HEAD") else read_body(request)
            data = parse_json(raw)
            with timezone.override(caller_zone(request.headers, data, request.query_params)):
                return respond(self, request, raw, data, path)

        def respond(
            self: Endpoint, request: Request, raw: bytes, data: Any, path: Data
        ) -> Response:
            caller: Any = request.auth
            path = {name: clean(value) for name, value in path.items()}
            arguments: Data = dict(path)
            parameters = checked_query(request, query or Input)
            if query:
                arguments["query"] = parameters
            checked = data if raw_body else validate(_cached_serializer(body or Input), data)
            if body or raw_body:
                arguments["body"] = checked
            actor = self.about(caller, path, parameters, {} if raw_body else checked)
            if request.method == "POST":
                self.before_post(actor, checked)

            def run() -> Response:
                result = handler(self, actor, **arguments)
                return result if isinstance(result, Response) else Response(result, statuses[0])

            key = request.headers.get("Idempotency-Key")
            if key and request.method == "POST" and self.keeps_receipts and not self.reads_only:
                name = (actor.token_id, request.path_info, *request.query_params.getlist("subject"))
                reload = partial(self.reload, actor)
                return idempotency.once(name=name, key=key, body=raw, run=run, reload=reload)
            return run()

        returned = reply or handler.__annotations__["return"]
        shape = OpenApiResponse(returned and reply_schema(returned), summary)
        responses: Any = {code: NO_CONTENT if code == 204 else shape for code in statuses}
        responses["default", CONTENT_TYPE] = PROBLEM
        parameters: list[Any] = [query] if query else []
        if handler.__name__ == "post":
            parameters.append(IDEMPOTENCY_KEY)
        return extend_schema(
            summary=summary, request=raw_body or body, parameters=parameters, responses=responses
        )(view)

    return decorate


def checked_query(request: Request, serializer_class: type[Input]) -> Data:
    serializer = _cached_serializer(serializer_class)
    given = {}
    for name, values in request.query_params.lists():
        if len(values) > 1 and not isinstance(serializer.fields.get(name), OneOrMany):
            raise Invalid(f"{clean(name)[:80]}: this was given more than once.")
        given[clean(name)] = clean(",".join(values))
    if "subject" in given and isinstance(request.parser_context["view"], SubjectEndpoint):
        named = validate(_cached_serializer(SubjectInput), {"subject": given.pop("subject")})
        return validate(serializer, given) | named
    return validate(serializer, given)


@cache
def _cached_serializer(serializer_class: type[Input]) -> Input:
    """Copying a serializer's fields takes longer than checking a request with them."""
    return serializer_class()


class OneMemoryEndpoint(SubjectEndpoint):
    def about_path(self, actor: Actor, path: dict[str, str]) -> Actor:
        return open_record(actor, Memory, path["id"])


class OneConversationEndpoint(SubjectEndpoint):
    def about_path(self, actor: Actor, path: dict[str, str]) -> Actor:
        return open_record(access.about_conversation(actor, path["key"]), Conversation, path["key"])
