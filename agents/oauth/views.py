"""The OAuth endpoints that a client calls itself. Their errors have OAuth's shape."""

from collections.abc import Callable
from functools import wraps

from authlib.oauth2 import OAuth2Error
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST, require_safe

from agents.oauth import clients, discovery
from agents.oauth.server import Request, Revocation, authorization_server
from lorecore.errors import Problem, RateLimited
from memory.api.parsing import check_length, read_body
from memory.api.problems import problem_or_raise

View = Callable[[HttpRequest], HttpResponse]
REGISTRATION_ERRORS = ("invalid_client_metadata", "invalid_redirect_uri")


def endpoint(view: View) -> View:
    """No cookie is read, so there is nothing for a forged request to use."""

    @csrf_exempt
    @never_cache
    @wraps(view)
    def handle(request: HttpRequest) -> HttpResponse:
        try:
            discovery.require_available()
            check_length(request, clients.METADATA_BYTES)
            return view(request)
        except OAuth2Error as error:
            return authorization_server().handle_error_response(None, error)
        except Exception as error:
            return _refusal(problem_or_raise(error))

    return handle


@endpoint
@require_safe
def resource_metadata(request: HttpRequest) -> HttpResponse:
    return JsonResponse(discovery.resource_metadata(request.get_host()))


@endpoint
@require_safe
def server_metadata(request: HttpRequest) -> HttpResponse:
    return JsonResponse(discovery.server_metadata())


@endpoint
@require_POST
def register(request: HttpRequest) -> HttpResponse:
    address = request.META.get("REMOTE_ADDR", "")
    client, auth_method, secret = clients.register(read_body(request), address=address)
    registration = {
        "client_id": client.id,
        "client_id_issued_at": int(client.described_at.timestamp()),
        **({"client_secret": secret, "client_secret_expires_at": 0} if secret else {}),
        "client_name": client.name,
        "redirect_uris": client.redirect_uris,
        "token_endpoint_auth_method": auth_method,
        "grant_types": discovery.GRANT_TYPES,
        "response_types": ["code"],
        "scope": discovery.SCOPE,
    }
    return JsonResponse(registration, status=201)


@endpoint
@require_POST
def token(request: HttpRequest) -> HttpResponse:
    asked = Request(request, request.POST)
    # Authlib returns its refusals instead of raising them, so a revocation for reuse commits.
    with transaction.atomic():
        return authorization_server().create_token_response(asked)


@endpoint
@require_POST
def revoke(request: HttpRequest) -> HttpResponse:
    asked = Request(request, request.POST)
    with transaction.atomic():
        return authorization_server().create_endpoint_response(Revocation.ENDPOINT_NAME, asked)


def _refusal(problem: Problem) -> HttpResponse:
    error = problem.code if problem.code in REGISTRATION_ERRORS else "invalid_request"
    if problem.status in (429, 503):
        error = "temporarily_unavailable"
    body = {"error": error, "error_description": problem.detail}
    response = JsonResponse(body, status=problem.status)
    if isinstance(problem, RateLimited):
        response["Retry-After"] = str(problem.retry_after)
    return response
