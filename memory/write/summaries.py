"""Stores what upkeep generates: episodes, recaps, summaries and profiles."""

from collections.abc import Sequence

from django.db import transaction

from memory import access
from memory.access import withheld
from memory.models import Conversation, Edge, EdgeType, Memory, Message
from memory.write import ageing, authority, journal, locks, supersession
from memory.write.commit import commit
from memory.write.drafts import Draft, prepare
from memory.write.erasure import blanking
from memory.write.remember import Written, remember_many
from permissions.actor import Actor


@transaction.atomic
def store(
    *,
    actor: Actor,
    draft: Draft,
    sources: Sequence[Memory],
    replacing: Memory | None = None,
    folding: Sequence[Memory] = (),
) -> Memory | None:
    """Store a summary. Returns None if a source has changed, and the next run tries again.

    `folding` holds the sources that it replaces. They are archived in the same transaction.
    """
    read = [*sources, *filter(None, [replacing])]
    if len(ageing.untouched(actor, read)) < len(read):
        return None
    summary = _rewrite(actor, replacing, draft, sources) if replacing else _create(actor, draft)
    if summary:
        ageing.fade(actor=actor, memories=folding)
    return summary


@transaction.atomic
def store_episodes(
    *, actor: Actor, conversation: Conversation, messages: Sequence[Message], drafts: list[Draft]
) -> bool:
    """Store episodes and advance the conversation's cursor. False if the messages have changed."""
    locks.lock_scopes([conversation.scope_id])
    stored = access.messages(actor).filter(id__in=[message.id for message in messages])
    present = {one.id: one.content for one in withheld.as_searched(stored.only("content"))}
    if present != {one.id: one.content for one in messages}:
        return False
    through = messages[-1].position + 1 if messages else conversation.message_count
    as_read = access.conversations(actor).filter(
        id=conversation.id, messages_in_episodes=conversation.messages_in_episodes
    )
    if not as_read.update(messages_in_episodes=through):
        return False
    remember_many(actor=actor, drafts=drafts)
    return True


def _create(actor: Actor, draft: Draft) -> Memory | None:
    (result,) = remember_many(actor=actor, drafts=[draft])
    return result.memory if isinstance(result, Written) and result.outcome == "created" else None


def _rewrite(actor: Actor, summary: Memory, draft: Draft, sources: Sequence[Memory]) -> Memory:
    edges = Edge.objects.filter(source=summary, type=EdgeType.DERIVED_FROM)
    if edges.exclude(target__in=sources).delete()[0]:
        # Its history would quote a source that an erasure could no longer trace.
        blanking.blank_history([summary])
    supersession.link(summary, EdgeType.DERIVED_FROM, sources)
    names = ("text", "entities", "topic", "occurred_at", "confidence")
    changes = prepare({name: getattr(draft, name) for name in names})
    changes |= journal.derived_columns(journal.assign(summary, changes))
    changes |= authority.stamp(actor, draft.origin.authority)
    provenance = dict(draft.origin.provenance)
    return commit(summary, actor=actor, action="updated", provenance=provenance, **changes)
