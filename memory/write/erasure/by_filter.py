"""Erases what a filter matches. A filter of only scopes or labels erases conversations too."""

from dataclasses import replace

from django.db import transaction
from django.db.models import Q, QuerySet

from lorecore import long_work
from lorecore.errors import Invalid
from lorecore.long_work import Line
from memory import access
from memory.access import MemoryFilter
from memory.models import Case, Conversation, PinnedQuestion, Status
from memory.write import bulk, locks
from memory.write.erasure import erase, sizing
from memory.write.erasure.blanking import system_actor
from memory.write.erasure.plan import Erased, Plan, erase_memories, ids_of
from permissions.actor import Actor
from permissions.models import Scope, ScopeKind
from permissions.names import split_scope
from permissions.roles import Role

# The columns that the gate needs to work out a role.
ROLE_COLUMNS = ("scope_id", "kind", "status", "restricted", "subject", "version")


@transaction.atomic
def erase_matching(
    *,
    actor: Actor,
    by: MemoryFilter,
    include_hidden: bool = False,
    dry_run: bool = False,
    previewed: str | None = None,
) -> Erased:
    """Erase matching memories of every status, unless the filter names some."""
    actor = actor.across_subjects()
    if private := _unreadable_own_scope(actor, by):
        sizing.move_if_scopes_are_large(actor.organisation, [private])
        # Naming a scope that the caller cannot read implies `include_hidden`.
        plan = Plan(actor, "scope", [private], by, include_hidden=True)
        return plan.carry_out(
            lambda: _erase_sources_too(plan, [private], {}), dry_run=dry_run, previewed=previewed
        )
    bulk.check(actor, by, Role.ADMIN)
    takes_sources = replace(by, scope=[], labels={}).is_empty
    if include_hidden and not takes_sources:
        raise Invalid("include_hidden: use this only with a value, a whole scope or labels.")
    named = [access.get_scope(actor, label) for label in by.scope]
    scopes = _administered(actor, named) if takes_sources else []
    matches = bulk.matching(actor, by).exclude(status=Status.ERASED)
    long_work.move_if_over(Line.ERASURE, matches, long_work.MOST_MEMORIES)
    sizing.move_if_scopes_are_large(actor.organisation, scopes)
    if not dry_run:
        locks.lock_scopes({*matches.values_list("scope", flat=True), *(one.id for one in scopes)})
    plan = Plan(actor, "filter", named, by, include_hidden)
    for memory in matches.only(*ROLE_COLUMNS).order_by("-created_at").iterator():
        if access.role_on(actor, memory) == Role.ADMIN:
            plan.memories[memory.id] = memory.version
        else:
            plan.skipped += 1
    plan.add_passages()
    if scopes:
        _add_sources(plan, scopes, by.labels, lock=not dry_run)

    def work() -> None:
        erase_memories(actor, plan.memories)
        if scopes:
            _erase_sources_too(plan, scopes, by.labels)

    return plan.carry_out(work, dry_run=dry_run, previewed=previewed)


def _administered(actor: Actor, named: list[Scope]) -> list[Scope]:
    if named:
        return named
    covered = [one for one in actor.scopes if actor.default_scope_id in (None, one.id)]
    return [scope for scope in covered if actor.role_on(scope) == Role.ADMIN]


def _conversations(
    viewer: Actor, scopes: list[Scope], labels: dict[str, str]
) -> QuerySet[Conversation]:
    """Those that the viewer sees, and all end users' conversations, whoever sent them."""
    of_end_users = ~Q(subject="") | ~Q(stamp={})
    reached = of_end_users | Q(id__in=access.conversations(viewer))
    found = access.conversations(system_actor(scopes)).filter(reached)
    return found.filter(stamp__labels__contains=labels) if labels else found


def _add_sources(plan: Plan, scopes: list[Scope], labels: dict[str, str], *, lock: bool) -> None:
    conversations = _conversations(plan.actor, scopes, labels)
    if lock:
        erase.lock_conversations(conversations)
    plan.add_conversations(conversations)
    if not labels:
        plan.documents = ids_of(access.documents(plan.actor).filter(scope__in=scopes))
        saved = (access.cases(plan.actor), access.pinned_questions(plan.actor))
        plan.others = {str(key) for rows in saved for key in ids_of(rows.filter(scope__in=scopes))}


def _erase_sources_too(plan: Plan, scopes: list[Scope], labels: dict[str, str]) -> None:
    actor = plan.actor
    locks.lock_scopes(scope.id for scope in scopes)
    viewer = system_actor(scopes) if plan.include_hidden else actor
    if not labels:
        chosen = Q() if plan.include_hidden else Q(id__in=plan.others)
        Case.objects.filter(chosen, scope__in=scopes).delete()
        PinnedQuestion.objects.filter(chosen, scope__in=scopes).delete()
        erase.blank_documents(actor, access.documents(viewer).filter(scope__in=scopes))
    erase.blank_conversations(actor, _conversations(viewer, scopes, labels))
    if plan.include_hidden:
        hidden = access.memories(viewer).filter(scope__in=scopes, labels__contains=labels)
        erase_memories(actor, ids_of(hidden))


def _unreadable_own_scope(actor: Actor, by: MemoryFilter) -> Scope | None:
    """Somebody's own scope, if an org admin names it alone. A filter would reveal its contents."""
    if len(by.scope) != 1 or by != MemoryFilter(scope=by.scope) or not actor.is_org_admin:
        return None
    kind, slug = split_scope(by.scope[0])
    own = Scope.objects.filter(organisation=actor.organisation, kind=kind, slug=slug)
    scope = own.filter(kind__in=[ScopeKind.PERSON, ScopeKind.AGENT]).first()
    return scope if scope and actor.limits.covers(scope.id) and not actor.role_on(scope) else None
