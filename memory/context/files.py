"""The memories that are tied to files, for an agent that has just read or edited one."""

from collections.abc import Collection, Sequence
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet

from memory import access
from memory.access import ScopeFilter
from memory.context import tokens
from memory.kinds import RULES, Kind
from memory.models import Call, Memory
from memory.models.files import Loader
from memory.models.memories import in_force
from memory.text import files as file_names
from memory.text.files import Place
from memory.write import traces
from permissions.actor import Actor

DEFAULT_BUDGET = 600
MOST_TIED = 5_000
MOST_SERVED = 20
# What a client adds to each memory: its kind, author, date and address.
LABEL_TOKENS = 50


class Tied(NamedTuple):
    id: UUID
    version: int
    paths: list[str]


class Handed(NamedTuple):
    memories: list[Memory]
    # How many more match, and did not fit.
    left_out: int
    trace: str | None


def tied(
    *, actor: Actor, scope: str | None = None, tool: str = "", repository: str = ""
) -> list[Tied]:
    """With these, a client knows without asking that most files have no memories."""
    return _listed(_servable(actor, scope, tool, repository)[0])


def for_files(
    *,
    actor: Actor,
    files: Sequence[str],
    scope: str | None = None,
    tool: str = "",
    repository: str = "",
    known: Collection[UUID] = (),
    budget: int = DEFAULT_BUDGET,
) -> Handed:
    """Rules come first. The first memory is given even if it is over the budget."""
    touched, known = file_names.given(files), set(known)
    servable, scope_filter = _servable(actor, scope, tool, repository)
    ids = [
        one.id
        for one in _listed(servable)
        if one.id not in known and file_names.place_of(touched, one.paths) is Place.INSIDE
    ]
    if not ids:
        return Handed([], 0, None)
    found = servable.in_bulk(ids[:MOST_SERVED])
    memories: list[Memory] = []
    for memory in (found[key] for key in ids if key in found):
        shown = " ".join([memory.text, memory.reason, *memory.paths, *memory.gone])
        budget -= tokens.reported(tokens.count(shown)) + LABEL_TOKENS
        if memories and budget < 0:
            break
        memories.append(memory)
    trace = traces.record(
        actor=actor,
        call=Call.FILES,
        query="\n".join(files),
        scope_filter=scope_filter,
        mode="path",
        served=[traces.row_of(memory, reasons=["path"]) for memory in memories],
    )
    return Handed(memories, len(ids) - len(memories), trace)


def _servable(
    actor: Actor, scope: str | None, tool: str, repository: str
) -> tuple[QuerySet[Memory], ScopeFilter | None]:
    """A skill is left to contexts, which know whether it has been verified."""
    target = access.get_scope(actor, scope)
    scope_filter = access.scope_filter(actor, [target.label], with_defaults=True)
    found = access.memories(actor, scope_filter).filter(in_force(), ~Q(paths=[]), labels={})
    found = found.exclude(kind=Kind.SKILL)
    loader = Loader(tool, repository, [target.id])
    return found.exclude(loader.loaded) if tool else found, scope_filter


def _listed(servable: QuerySet[Memory]) -> list[Tied]:
    is_rule = Q(kind__in=RULES)
    ranked = servable.alias(is_rule=is_rule).order_by(
        "-is_rule", "-importance", "-created_at", "id"
    )
    return [Tied(*row) for row in ranked.values_list(*Tied._fields)[:MOST_TIED]]
