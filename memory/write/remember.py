"""Storing new memories, one or a thousand at a time."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from lorecore import limits, long_work
from lorecore.errors import Conflict, Forbidden, Problem
from lorecore.long_work import Line
from memory import access, queues
from memory.kinds import POLICY
from memory.models import Authority, Citation, EdgeType, Memory, Status
from memory.write import (
    authority,
    duplicates,
    entities,
    external_text,
    journal,
    locks,
    sharing,
    supersession,
)
from memory.write.drafts import COLUMNS, Draft, check_subject, check_window, prepare
from permissions.actor import Actor
from permissions.roles import Role

# A batch lets go of the scope's lock this often, so that other writers get a turn.
CHUNK = 250

Outcome = Literal["created", "duplicate", "proposed"]


class Written(NamedTuple):
    memory: Memory
    outcome: Outcome


class _Item(NamedTuple):
    position: int
    draft: Draft
    memory: Memory


def remember(*, actor: Actor, draft: Draft) -> Written:
    """Store a memory. A contributor's is a proposal. An exact repeat returns the original."""
    (result,) = remember_many(actor=actor, drafts=[draft])
    if isinstance(result, Problem):
        raise result
    return result


def remember_many(*, actor: Actor, drafts: Sequence[Draft]) -> list[Written | Problem]:
    """One result for each draft, in order. A refused draft does not stop the rest."""
    limits.check_size("memories", len(drafts), limits.BATCH, "items")
    long_work.move_if(Line.WRITE, lambda: _is_long(drafts))
    results: dict[int, Written | Problem] = {}
    by_scope: dict[UUID, list[_Item]] = defaultdict(list)
    for position, draft in enumerate(drafts):
        try:
            memory = _build(actor, draft)
        except Problem as problem:
            results[position] = problem
        else:
            memory.bulk = len(drafts) > queues.MOST_LIVE
            by_scope[memory.scope_id].append(_Item(position, draft, memory))
    for scope_id, items in sorted(by_scope.items()):
        for start in range(0, len(items), CHUNK):
            with transaction.atomic():
                locks.lock_scopes([scope_id])
                results.update(_store_chunk(actor, items[start : start + CHUNK]))
    return [results[position] for position in range(len(drafts))]


def _is_long(drafts: Sequence[Draft]) -> bool:
    characters = sum(len(draft.text) + len(draft.body) for draft in drafts)
    return len(drafts) > long_work.MOST_MEMORIES or characters > long_work.MOST_CHARACTERS


def _build(actor: Actor, draft: Draft) -> Memory:
    scope = access.get_scope(actor, draft.scope, need=Role.CONTRIBUTOR)
    values = prepare({name: getattr(draft, name) for name in COLUMNS})
    check_window(draft.valid_from, draft.valid_until)
    stamp = authority.stamp(actor, _authority_of(actor, draft))
    # A tool's output or a document never makes a rule or a preference by itself.
    needs_a_person = (
        stamp["authority"] == Authority.EXTERNAL and draft.kind in external_text.BINDING
    )
    published = actor.role_on(scope) >= Role.WRITER and not (draft.origin.propose or needs_a_person)
    if draft.restricted and needs_a_person:
        raise Forbidden(
            f"A {draft.kind} from outside text is reviewed, so it cannot be restricted."
        )
    if draft.restricted and not published:
        raise Forbidden(f"Restricting a memory needs the writer role on {scope}.")
    now = timezone.now()
    defaults = {
        "occurred_at": now,
        "importance": POLICY[draft.kind].importance,
        "confidence": authority.DEFAULT_CONFIDENCE[stamp["authority"]],
    }
    memory = Memory(
        scope=scope,
        subject=check_subject(actor.about(draft.subject).subject),
        status=Status.ACTIVE if published else Status.PROPOSED,
        published=published,
        correction=draft.origin.correction or bool(draft.supersedes and actor.person),
        provenance=dict(draft.origin.provenance),
        unreconciled=published and not draft.verbatim and "form" not in draft.origin.provenance,
        created_at=now,
        updated_at=now,
        **values | {name: value for name, value in defaults.items() if values[name] is None},
        **stamp,
        **actor.attribution,
    )
    if draft.origin.private_to:
        memory.restricted = True
        memory.acting_for, memory.author = draft.origin.private_to, draft.origin.private_agent
    journal.assign(memory, entities.of_new(memory))
    return journal.assign(memory, journal.derived_columns(memory))


def _authority_of(actor: Actor, draft: Draft) -> str:
    claimed = draft.origin.authority or authority.of(actor)
    is_relayed = claimed == Authority.INFERRED and external_text.is_relayed(
        actor, draft.kind, draft.text
    )
    return Authority.EXTERNAL if draft.external or is_relayed else claimed


def _store_chunk(actor: Actor, items: list[_Item]) -> dict[int, Written | Problem]:
    """Insert independent memories in bulk, and the rest one by one, keeping their order."""
    actor = actor.including({item.memory.subject for item in items} - {""})
    existing = duplicates.Duplicates(actor, [item.memory for item in items])
    results: dict[int, Written | Problem] = {}
    plain: list[Memory] = []
    for position, draft, memory in items:
        if memory.published and (existing.was_put_away(memory) or existing.awaits_review(memory)):
            memory.status, memory.published, memory.unreconciled = Status.PROPOSED, False, False
        if draft.origin.unless_erased and existing.was_erased(memory):
            results[position] = Conflict("This memory was erased.", code="erased")
        elif _stands_alone(draft) and not (existing.of(memory) or existing.overruling(memory)):
            plain.append(memory)
            existing.add(memory)
            results[position] = _as_new(memory)
        else:
            journal.insert(actor, plain)
            plain = []
            try:
                with transaction.atomic():
                    results[position] = _store_one(actor.about(memory.subject), draft, memory)
            except Problem as problem:
                results[position] = problem
            else:
                existing.add(memory)
    journal.insert(actor, plain)
    _show_as_they_ended(actor, results)
    return results


def _stands_alone(draft: Draft) -> bool:
    links = (draft.supersedes, draft.caused_by, draft.origin.passages, draft.origin.derived_from)
    return not (draft.key or draft.restricted or any(links))


def _store_one(actor: Actor, draft: Draft, memory: Memory) -> Written:
    # Read again, because an earlier item of the batch may have superseded the original.
    existing = duplicates.Duplicates(actor, [memory])
    original = existing.of(memory)
    # A proposal must not act through the published memory that it happens to repeat.
    may_link = original is None or (
        original.published == memory.published and original.status == memory.status
    )
    stored = original or memory
    replaced = supersession.fetch_replaced(actor, stored, draft.supersedes) if may_link else []
    causes = supersession.fetch(actor, "caused_by", draft.caused_by)
    sources = _fetch_sources(actor, draft.origin.derived_from)
    if original:
        duplicates.absorb(actor, original, memory)
    else:
        journal.insert(actor, [memory])
        if draft.restricted:
            sharing.grant_authors(actor, memory)
    citations = [Citation(memory=stored, **passage._asdict()) for passage in draft.origin.passages]
    Citation.objects.bulk_create(citations, ignore_conflicts=True)
    if may_link:
        supersession.link(stored, EdgeType.CAUSED_BY, causes)
        supersession.link(stored, EdgeType.DERIVED_FROM, sources)
        if not stored.published:
            supersession.link(stored, EdgeType.SUPERSEDES, replaced)
        elif stored.authority == memory.authority:
            supersession.take_effect(actor, stored, replaced)
        else:
            # Repeating a person's statement does not give the writer that person's authority.
            for old in replaced:
                supersession.replace_or_contest(actor, new=stored, old=old, on_word_of=memory)
    if not original and (current := existing.overruling(memory)):
        # Reconciling settles the conflict if it is sure and the repeat has enough authority.
        supersession.contest(actor, memory, current)
    return Written(original, "duplicate") if original else _as_new(memory)


def _fetch_sources(actor: Actor, ids: Sequence[UUID]) -> list[Memory]:
    if not ids:
        return []
    sources = list(access.memories(actor).filter(id__in=ids).exclude(status=Status.ERASED))
    if len(sources) < len(set(ids)):
        raise Conflict("A source was erased or hidden in the meantime.", code="source_gone")
    return sources


def _as_new(memory: Memory) -> Written:
    return Written(memory, "created" if memory.published else "proposed")


def _show_as_they_ended(actor: Actor, results: dict[int, Written | Problem]) -> None:
    """Reload keyed results, since a later item of the batch may have superseded an earlier one."""
    keyed = {
        position: result
        for position, result in results.items()
        if isinstance(result, Written) and result.memory.key
    }
    if len(keyed) > 1:
        ids = [result.memory.id for result in keyed.values()]
        latest = access.memories(actor).in_bulk(ids)
        for position, result in keyed.items():
            results[position] = result._replace(memory=latest[result.memory.id])
