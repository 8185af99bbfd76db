"""Erasures that sweep through scopes: by a filter, by a literal value, and of a whole person.

The last two reach what the eraser cannot read, so they count only what the eraser can: a count of
hidden matches would let them be guessed.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from memory import access, limits, wakeups
from memory.access import MemoryFilter
from memory.cleaning import clean, map_strings
from memory.models import Case, Citation, Conversation, Document, Memory, Revision, Status, Trace
from memory.recall import index
from memory.write import bulk, erase, locks
from memory.write.blanking import MARK
from permissions import directory, events, people
from permissions.actor import Actor
from permissions.errors import Forbidden, Invalid
from permissions.models import Principal, Scope, ScopeKind
from permissions.names import split_scope
from permissions.projects import require_whole_person
from permissions.roles import Role

SHORTEST_VALUE = 4
TEXT_COLUMNS = ("text", "key", "reason", "body", "topic")
STRUCTURED_COLUMNS = ("alternatives", "entities", "tags", "relation", "metadata", "labels")


@dataclass(frozen=True)
class Erased:
    """What went, or would go, of all that the eraser can see."""

    memories: int = 0
    messages: int = 0
    documents: int = 0
    # Matches of a filter that the eraser sees and may not erase.
    skipped: int = 0
    # The object of its `erasure.completed` event. None for a preview.
    receipt: UUID | None = None


@transaction.atomic
def erase_matching(*, actor: Actor, by: MemoryFilter, dry_run: bool = False) -> Erased:
    if private := _unreadable_own_scope(actor, by):
        if not dry_run:
            _erase_all(actor, [private], Q(), Q(), Q())
        return _receipt(actor, Erased(), "scope", [private], dry_run)
    tally = bulk.erase_matching(actor=actor, by=by, dry_run=dry_run)
    scopes = [access.get_scope(actor, label) for label in by.scope]
    return _receipt(actor, Erased(tally.changed, skipped=tally.skipped), "filter", scopes, dry_run)


@transaction.atomic
def erase_value(
    *, actor: Actor, value: str, scopes: Sequence[str] = (), dry_run: bool = False
) -> Erased:
    """Memories that hold it, in any case, are erased. Everywhere else it is blanked out."""
    value = clean(value)
    limits.check_size("value", len(value), limits.TEXT)
    if len(value.strip()) < SHORTEST_VALUE or value.lower() in MARK:
        raise Invalid(f"value: give at least {SHORTEST_VALUE} characters of your own text.")
    swept = _scopes_to_sweep(actor, scopes)
    custodian = Actor.for_job("erase", *swept, custodian=True)
    if not dry_run:
        locks.lock_scopes(scope.id for scope in swept)
    pattern = re.compile(re.escape(value), re.IGNORECASE)
    memories = [
        memory
        for memory in _may_hold(access.memories(custodian), value).select_related("scope")
        if _holds(pattern, [getattr(memory, name) for name in TEXT_COLUMNS + STRUCTURED_COLUMNS])
    ]
    in_message = Q(content__icontains=value) | Q(name__icontains=value)
    in_document = Q(text__icontains=value) | Q(title__icontains=value)
    seen = Erased(
        access.memories(actor).filter(id__in=[memory.id for memory in memories]).count(),
        access.messages(actor).filter(in_message, conversation__scope__in=swept).count(),
        access.documents(actor).filter(in_document, scope__in=swept).count(),
    )
    if not dry_run:
        # An episode also quotes sentences that do not hold the value, and those stay.
        Citation.objects.filter(memory__in=memories, memory__provenance__form="episode").delete()
        erase.erase_checked_out(actor, memories)
        for message in erase.locked(access.messages(custodian).filter(in_message)):
            for found in reversed(list(pattern.finditer(message.content))):
                erase.blank_span(message, *found.span())
            message.name = pattern.sub(MARK, message.name)[: limits.NAME]
            erase.store_blanked(actor, message)
        for document in access.documents(custodian).filter(in_document).iterator(1):
            _blank_in_document(document, pattern)
        _blank_in_history(custodian, value, pattern)
        _blank_in_names(custodian, value)
        _blank_in_queries(actor, swept, value)
    return _receipt(actor, seen, "value", swept if scopes else [], dry_run)


@transaction.atomic
def erase_person(*, actor: Actor, username: str, dry_run: bool = False) -> Erased:
    """Their own scope, and all that they said or wrote anywhere, or that an agent did for them."""
    require_whole_person(actor, "erase a person")
    members = Principal.objects.filter(organisation=actor.organisation, kind=Principal.Kind.PERSON)
    person = directory.one(members.filter(slug=username.removeprefix("person:")), "such person")
    actor.require_org_admin("erase a person")
    scopes = list(Scope.objects.filter(organisation=actor.organisation))
    theirs = Q(scope__keeper=person) | Q(author=person) | Q(acting_for=person)
    spoken = theirs | Q(person=person)
    conversations = access.conversations(actor).filter(spoken)
    seen = Erased(
        access.memories(actor).filter(theirs).exclude(status=Status.ERASED).count(),
        access.messages(actor).filter(conversation__in=conversations).count(),
        access.documents(actor).filter(theirs).count(),
    )
    if not dry_run:
        _erase_all(actor, scopes, theirs, spoken, theirs)
        # A key is often a title.
        Conversation.objects.filter(person=person).update(key=Cast("id", TextField()))
        Trace.objects.filter(person=person).delete()
        Case.objects.filter(author=person).delete()
        if person.removed_at:
            Principal.objects.filter(id=person.id).update(name="", email="")
            Scope.objects.filter(principal=person).update(name=person.slug)
    return _receipt(actor, seen, person.label, [], dry_run)


def _erase_all(
    actor: Actor, scopes: list[Scope], memories: Q, conversations: Q, documents: Q
) -> None:
    locks.lock_scopes(scope.id for scope in scopes)
    custodian = Actor.for_job("erase", *scopes, custodian=True)
    left = access.memories(custodian).filter(memories, scope__in=scopes)
    while batch := list(left.exclude(status=Status.ERASED).select_related("scope")[: bulk.BATCH]):
        erase.erase_checked_out(actor, batch)
    for conversation in access.conversations(custodian).filter(conversations):
        erase.blank_conversation(actor, conversation)
    for document in access.documents(custodian).filter(documents).defer("text"):
        erase.blank_document(actor, document)


def _unreadable_own_scope(actor: Actor, by: MemoryFilter) -> Scope | None:
    """An organisation's admin can erase somebody's own scope, but only whole: a filter probes."""
    if len(by.scope) != 1 or by != MemoryFilter(scope=by.scope) or not actor.is_org_admin:
        return None
    kind, slug = split_scope(by.scope[0])
    own = Scope.objects.filter(organisation=actor.organisation, kind=kind, slug=slug)
    scope = own.filter(kind__in=[ScopeKind.PERSON, ScopeKind.AGENT]).first()
    return scope if scope and actor.limits.covers(scope.id) and not actor.role_on(scope) else None


def _scopes_to_sweep(actor: Actor, labels: Sequence[str]) -> list[Scope]:
    if labels:
        return [directory.get_scope(actor, label, manage=True) for label in labels]
    if actor.is_org_admin:
        everywhere = Scope.objects.filter(organisation=actor.organisation)
        return [scope for scope in everywhere if actor.limits.covers(scope.id)]
    if managed := [scope for scope in actor.scopes if actor.role_on(scope) == Role.ADMIN]:
        return managed
    raise Forbidden("Erasing needs the admin role.")


def _needles(value: str) -> set[str]:
    """As it is, and as Postgres writes it inside JSON and inside an array."""
    in_array = value.replace("\\", "\\\\").replace('"', '\\"')
    return {value, json.dumps(value, ensure_ascii=False)[1:-1], in_array}


def _may_hold(
    rows: QuerySet, value: str, structured: Sequence[str] = STRUCTURED_COLUMNS
) -> QuerySet:
    found = Q()
    if rows.model is Memory:
        for name in TEXT_COLUMNS:
            found |= Q(**{f"{name}__icontains": value})
    for name in structured:
        rows = rows.alias(**{f"{name}_text": Cast(name, TextField())})
        for needle in _needles(value):
            found |= Q(**{f"{name}_text__icontains": needle})
    return rows.filter(found)


def _holds(pattern: re.Pattern[str], value: object) -> bool:
    if isinstance(value, dict):
        return _holds(pattern, [*value, *value.values()])
    if isinstance(value, list):
        return any(_holds(pattern, item) for item in value)
    return value is not None and pattern.search(str(value)) is not None


def _blank_in_document(document: Document, pattern: re.Pattern[str]) -> None:
    document.title = pattern.sub(MARK, document.title)[: limits.TITLE]
    document.text = pattern.sub(MARK, document.text)
    document.save(update_fields=["title", "text"])
    index.add_document(document)
    wakeups.after_commit("embed")


def _blank_in_history(custodian: Actor, value: str, pattern: re.Pattern[str]) -> None:
    """Of memories that held it once and were edited since."""
    revisions = Revision.objects.filter(memory__in=access.memories(custodian))
    for revision in _may_hold(revisions, value, ["snapshot"]):
        for name in revision.snapshot.keys() & {*TEXT_COLUMNS, *STRUCTURED_COLUMNS}:
            was = revision.snapshot[name]
            revision.snapshot[name] = map_strings(was, lambda text: pattern.sub(MARK, text))
        revision.save(update_fields=["snapshot"])


def _blank_in_names(custodian: Actor, value: str) -> None:
    """A conversation's key is often its title."""
    conversations = access.conversations(custodian, erased=True)
    _may_hold(conversations, value, ["stamp"]).update(stamp={})
    conversations.filter(key__icontains=value).update(key=Cast("id", TextField()))


def _blank_in_queries(actor: Actor, scopes: list[Scope], value: str) -> None:
    scope_ids = [scope.id for scope in scopes]
    # A linked project's calls searched these scopes too.
    linked = Scope.objects.filter(links_in__source__in=scope_ids).values_list("id", flat=True)
    traces = Trace.objects.filter(person__organisation=actor.organisation, query__icontains=value)
    traces.filter(scope_ids__overlap=[*scope_ids, *linked]).update(query=MARK)
    cases = Case.objects.filter(scope__in=scope_ids)
    cases.filter(Q(query__icontains=value) | Q(note__icontains=value)).delete()


def _receipt(actor: Actor, seen: Erased, by: str, scopes: list[Scope], dry_run: bool) -> Erased:
    """It says who erased how much and when, and never what."""
    if dry_run:
        return seen
    receipt = uuid4()
    counts: dict = {
        "memories": seen.memories,
        "messages": seen.messages,
        "documents": seen.documents,
    }
    for scope in scopes or [people.org_scope(actor.organisation)]:
        events.audit(actor, "erasure.completed", scope, receipt, by=by, **counts)
    return replace(seen, receipt=receipt)
