"""Applies a change to a memory to the other copies of its text.

The copies are the index entries of its source messages, the episodes that quote those messages, and
promoted copies.
"""

from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from memory import wakeups
from memory.access import withheld
from memory.access.withheld import Span
from memory.kinds import SUMMARY_KINDS, Kind
from memory.models import Citation, Edge, EdgeType, Memory, Message, Status
from memory.models.tidyings import MOVED_AWAY
from memory.search import index
from memory.text import spelling
from memory.write import journal
from memory.write.erasure import blanking
from permissions import events
from permissions.actor import Actor
from permissions.models import Audience

# The job in whose name a promoted copy is restricted and opened along with its original.
FOLLOWER = "promotion"


def follow(actor: Actor, memories: Sequence[Memory], changes: Mapping[str, Any]) -> None:
    """Call once the changes are stored."""
    originals = [memory for memory in memories if memory.kind not in SUMMARY_KINDS]
    if not originals or not changes.keys() & {"status", "restricted", "text"}:
        return
    follow_in_messages(actor, originals)
    if "restricted" in changes:
        _share_restriction(originals, restricted=changes["restricted"])
    if successor := changes.get("superseded_by"):
        _dispute(actor, originals, successor)
    for reworded in originals if "text" in changes else ():
        _dispute(actor, [reworded], reworded)


def follow_in_messages(actor: Actor, memories: Sequence[Memory]) -> None:
    cited = Citation.objects.filter(memory__in=memories)
    message_ids = set(cited.values_list("message", flat=True))
    if not message_ids:
        return
    messages = Message.objects.filter(id__in=message_ids)
    # This locks the scopes, which must be done before locking messages.
    episodes = list(blanking.citing(messages).filter(kind=Kind.EPISODE, provenance__form="episode"))
    rows = messages.select_related("conversation").select_for_update(no_key=True, of=["self"])
    locked = {message.id: message for message in rows.order_by("id")}
    for message in locked.values():
        index.add_messages(message.conversation, [message])
    wakeups.after_commit("embed")
    changed = {memory.id for memory in memories}
    spans = {
        message_id: own
        for message_id, found in withheld.spans_in(message_ids).items()
        if (own := [span for span in found if span.memory_id in changed])
    }
    for episode in episodes if spans else ():
        _trim(actor, episode, locked, spans)


def _trim(
    actor: Actor, episode: Memory, messages: dict[UUID, Message], spans: dict[UUID, list[Span]]
) -> None:
    """Remove an episode's lines that quote a withheld passage, or paraphrase its message."""
    citations = list(episode.citations.filter(message__in=spans))
    lines, cites = episode.text.split("\n"), episode.provenance.get("cites", [])
    quotes = {
        citation: content[citation.start : citation.end]
        for citation in citations
        if (content := messages[citation.message_id].content)
        and _is_withheld(citation, content, spans[citation.message_id])
    }
    is_retold = episode.provenance.get("summarizer") != "local"
    retold = {str(citation.message_id) for citation in citations if is_retold}
    if not quotes and not retold:
        return
    kept = [
        (line, ids)
        for line, ids in zip(lines, cites, strict=False)
        if retold.isdisjoint(ids) and not line.endswith(tuple(quotes.values()))
    ]
    # After a manual edit, its lines can no longer be matched to their sources.
    is_traceable = len(lines) == len(cites) and all(one in episode.text for one in quotes.values())
    if not kept or not is_traceable:
        blanking.withdraw(actor, Memory.objects.filter(id=episode.id))
    elif len(kept) < len(lines):
        Citation.objects.filter(id__in=[citation.id for citation in quotes]).delete()
        episode.text = "\n".join(line for line, _ in kept)
        provenance = episode.provenance | {"cites": [ids for _, ids in kept]}
        changes = {"text": episode.text, "provenance": provenance}
        blanking.blank_history([episode])
        writer = Actor.for_job("summarize", episode.scope, system=True)
        journal.update(writer, [episode], "updated", changes | journal.derived_columns(episode))
        blanking.withdraw_summaries_of(actor, [episode])


def _is_withheld(citation: Citation, content: str, spans: Sequence[Span]) -> bool:
    quoted = slice(citation.start, citation.end)
    return withheld.masked(content, spans)[quoted] != content[quoted]


def _promoted(originals: Sequence[Memory]) -> QuerySet[Memory]:
    """Their promoted copies, their wordings before the careful reader's, and what a move left."""
    is_copy = Q(provenance__has_key="promoted_from") | Q(provenance__withdrawn="reworded")
    is_copy |= Q(provenance__has_key=MOVED_AWAY)
    return blanking.derived_from(originals).filter(is_copy)


def _share_restriction(originals: Sequence[Memory], *, restricted: bool) -> None:
    """Restrict or open their copies. A restricted copy gets no grants: readers use the original."""
    for promoted in _promoted(originals).exclude(restricted=restricted).select_related("scope"):
        if _has_no_open_source(promoted) if restricted else _followed_its_source(promoted):
            follower = Actor.for_job(FOLLOWER, promoted.scope, system=True)
            if restricted:
                promoted.principal_grants.all().delete()
                promoted.team_grants.all().delete()
                events.resync_scope(follower, promoted.scope)
            journal.update(follower, [promoted], "updated", {"restricted": restricted})
            blanking.withdraw_summaries_of(follower, [promoted])
            # A reworded note may itself have been promoted, or have an earlier wording.
            _share_restriction([promoted], restricted=restricted)


def _has_no_open_source(promoted: Memory) -> bool:
    """A copy has several sources when two projects promote the same text."""
    sources = Edge.objects.filter(type=EdgeType.DERIVED_FROM, source=promoted)
    return not sources.filter(target__restricted=False).exists()


def _followed_its_source(promoted: Memory) -> bool:
    """A copy with grants was restricted by its own scope, and stays restricted."""
    return not (promoted.principal_grants.exists() or promoted.team_grants.exists())


def _dispute(actor: Actor, originals: Sequence[Memory], successor: Memory) -> None:
    """Open a conflict with each promoted copy. A project cannot change another scope's memory."""
    for promoted in _promoted(originals).filter(status=Status.ACTIVE):
        if spelling.is_repeat(promoted.text, successor.text):
            continue
        Edge.objects.get_or_create(source=successor, type=EdgeType.CONTRADICTS, target=promoted)
        events.record(actor, "memory.conflicted", Audience.MEMORY, [promoted])
