"""Finding memories to tidy, and the tidyings that a person may read and undo."""

from collections.abc import Iterable
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.text import smart_split

from lorecore.errors import Forbidden
from memory.access.readers import readers
from memory.models import Memory
from memory.models.memories import made_by_upkeep
from memory.models.tidyings import KEPT_FOR, Tidying
from permissions import directory
from permissions.actor import Actor
from permissions.models import Principal, Scope
from permissions.names import as_ids

_IMPORTED = Q(provenance__contains={"via": "import"}) | Q(first_author__isnull=False)
_QUICK, _CAREFUL = (Q(provenance__contains={"reader": name}) for name in ("quick", "careful"))
# What took a memory down.
CAPTURED_BY = {
    "quick": _QUICK,
    "careful": _CAREFUL,
    "import": _IMPORTED,
    "typed": ~(_QUICK | _CAREFUL | _IMPORTED | made_by_upkeep()),
    "upkeep": made_by_upkeep(),
}


def containing(words: str) -> Q:
    """Every word, or phrase in double quotes, is somewhere in the text, the reason or the steps."""
    condition = Q()
    for term in smart_split(words):
        term = term[1:-1] if len(term) > 2 and term[0] == term[-1] == '"' else term
        condition &= Q(text__icontains=term) | Q(reason__icontains=term) | Q(body__icontains=term)
    return condition


def require_tidier(actor: Actor) -> Principal:
    """A report may name memories of any of the person's scopes, so it takes a token for all."""
    person = actor.require_person("tidy memories")
    if actor.limits.scope_ids is not None:
        raise Forbidden("Tidying needs a token that is not limited to some scopes.")
    return person


def tidyings(actor: Actor) -> QuerySet[Tidying]:
    own = Tidying.objects.filter(author=require_tidier(actor))
    return own.filter(created_at__gt=timezone.now() - KEPT_FOR).select_related("target")


def get_tidying(actor: Actor, tidying_id: UUID | str) -> Tidying:
    return directory.one(tidyings(actor).filter(id__in=as_ids(tidying_id)), "such tidying")


def new_readers(actor: Actor, sources: Iterable[tuple[Scope, str]], target: Scope) -> list[str]:
    """Who would gain by a move of open memories, given as their scopes and kinds.

    The labels are of people, agents and linked projects. One that the actor may not know by name is
    `project`, and always counts as new.
    """

    def labels(scope: Scope, kind: str) -> set[str]:
        found = readers(actor, Memory(scope=scope, kind=kind))
        return {one.principal for one in found if not one.principal.startswith("team:")}

    gained: set[str] = set()
    for scope, kind in set(sources):
        gained |= labels(target, kind) - (labels(scope, kind) - {"project"}) - {scope.label}
    return sorted(gained)
