"""Who the caller is, and how the server is doing."""

from datetime import datetime
from typing import Any

from django.db import DatabaseError, InterfaceError
from django.http import HttpRequest, HttpResponse, JsonResponse
from typing_extensions import TypedDict

from lorecore.errors import Unavailable
from lorecore.version import version
from memory import background
from memory.api.endpoints import SubjectEndpoint, operation
from memory.api.problems import problem_response
from memory.api.schema import fill
from memory.capture import service as capture
from memory.inference import LocalEmbedder, ModelUnavailable, get_embedder
from memory.inference.llm import usage
from permissions.actor import Actor
from permissions.models import Organisation

MOST_RETRIES_SHOWN = 20


class HeldRoleShape(TypedDict):
    scope: str
    role: str


class MeShape(TypedDict):
    principal: str
    acting_for: str | None
    org: str
    default_scope: str | None
    # The end user whom the token is bound to.
    subject: str | None
    scopes: list[HeldRoleShape]


class SetbackShape(TypedDict):
    conversation: str
    problem: str
    failures: int
    retry_at: datetime


class StatusShape(TypedDict):
    pending: int
    pending_by_kind: dict[str, int]
    # The best mode that recall can use now.
    mode: str
    llm: dict[str, Any]
    # The caller's conversations whose extraction has failed or must wait.
    extraction_setbacks: list[SetbackShape]
    version: str


class Me(SubjectEndpoint):
    @operation("Who this token is, and its role on each scope")
    def get(self, actor: Actor) -> MeShape:
        default = (scope.label for scope in actor.scopes if scope.id == actor.default_scope_id)
        return {
            "principal": actor.label,
            "acting_for": actor.acting_for.label if actor.acting_for else None,
            "org": actor.organisation.slug,
            "default_scope": next(default, None),
            "subject": actor.limits.subject or None,
            "scopes": [
                {"scope": scope.label, "role": actor.role_on(scope).label} for scope in actor.scopes
            ],
        }


class ServerStatus(SubjectEndpoint):
    @operation("Unfinished background work, and the mode of recall")
    def get(self, actor: Actor) -> StatusShape:
        retries = capture.retries(actor, MOST_RETRIES_SHOWN)
        pending = background.pending(actor.organisation)
        return {
            "pending": sum(pending.values()),
            "pending_by_kind": pending,
            "mode": _mode(),
            "llm": usage.status(actor),
            "extraction_setbacks": [
                fill(SetbackShape, one, conversation=str(one.conversation.id)) for one in retries
            ],
            "version": version(),
        }


def readyz(request: HttpRequest) -> HttpResponse:
    """Valkey and the models are not needed to serve a request. The database is."""
    try:
        Organisation.objects.exists()
    except (DatabaseError, InterfaceError):
        return problem_response(Unavailable("The database is not ready."))
    return JsonResponse({"status": "ready"})


def _mode() -> str:
    embedder = get_embedder()
    try:
        # An endpoint is not called for this, since it may charge.
        if isinstance(embedder, LocalEmbedder):
            embedder.embed([])
    except ModelUnavailable:
        return "keyword"
    return "hybrid"
