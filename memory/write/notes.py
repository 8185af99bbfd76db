"""Changes that capture makes on a speaker's behalf. The caller is in a transaction."""

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from lorecore.errors import Forbidden
from memory import access
from memory.kinds import RESOLVABLE, RULES
from memory.models import Authority, Citation, Conversation, EdgeType, Memory, Status
from memory.models.memories import Withdrawal, kept_private_by_capture
from memory.write import authority, held_tasks, lifecycle, supersession
from memory.write.commit import checkout, commit, commit_many
from memory.write.drafts import Passage
from permissions.actor import Actor
from permissions.roles import Role


def open_notes(actor: Actor, conversation: Conversation) -> QuerySet[Memory]:
    """The notes that cite only this conversation and that nobody confirmed, pinned or claimed."""
    cited = Citation.objects.filter(message__conversation=conversation)
    elsewhere = Citation.objects.filter(memory=OuterRef("id")).exclude(
        message__conversation=conversation
    )
    return (
        access.memories(actor)
        .filter(~Exists(elsewhere), Q(restricted=False) | kept_private_by_capture())
        .filter(id__in=cited.values("memory"), provenance__has_key="extractor", pinned=False)
        .filter(author=conversation.author_id, status__in=[Status.ACTIVE, Status.PROPOSED])
        .exclude(authority=Authority.CONFIRMED)
        .filter(claims=None)
        .select_related("scope")
        .order_by("occurred_at", "created_at", "id")
    )


def withdraw(
    *,
    actor: Actor,
    conversation: Conversation,
    note: Memory,
    why: Withdrawal,
    reworded_as: Memory | None = None,
) -> Memory:
    """Archive an open note. What it replaced is restored, or superseded by `reworded_as`."""
    note = checkout(actor, note.id)
    if not open_notes(actor, conversation).filter(id=note.id).exists():
        raise Forbidden("A reader may withdraw only this conversation's own unconfirmed notes.")
    replaced = list(access.memories(actor).filter(superseded_by=note, status=Status.SUPERSEDED))
    provenance = note.provenance | {"withdrawn": why.value}
    commit(note, actor=actor, action="archived", status=Status.ARCHIVED, provenance=provenance)
    if reworded_as:
        # So that erasing or restricting the new wording reaches this one.
        supersession.link(note, EdgeType.DERIVED_FROM, [reworded_as])
    for old in replaced:
        if reworded_as and reworded_as.published and are_peers(actor, reworded_as, old):
            supersession.supersede(actor, new=reworded_as, old=old)
        else:
            lifecycle.bring_back(actor, old)
    return note


def cite(*, actor: Actor, memory: Memory, passage: Passage) -> None:
    """Record where a memory was said again, so that erasing or restricting it reaches there too."""
    memory = checkout(actor, memory.id, need=Role.CONTRIBUTOR)
    Citation.objects.get_or_create(memory=memory, **passage._asdict())


def are_peers(actor: Actor, memory: Memory, other: Memory) -> bool:
    return access.same_audience(actor, memory).filter(id=other.id).exists()


def may_end(actor: Actor, memory: Memory, speaker_authority: str) -> bool:
    """Whether a speaker with this authority may end the memory. Only its owner may end a rule."""
    if access.role_on(actor, memory) < Role.WRITER or memory.subject != actor.subject:
        return False
    # A remark in passing must not finish a task that somebody is working on.
    if held_tasks.claims_on([memory]):
        return False
    word = Memory(**authority.stamp(actor, speaker_authority), **actor.attribution)
    is_owner = word.vouched_by_id is not None and word.vouched_by_id == memory.vouched_by_id
    if is_owner and actor.is_person:
        return True
    if memory.pinned or (memory.kind in RULES and memory.vouched_by_id and not is_owner):
        return False
    return authority.outranks(word, memory)


def end(*, actor: Actor, memory: Memory, speaker_authority: str) -> list[Memory]:
    """Lift a rule with its restatements, finish an open item, or archive what no longer holds."""
    memory = checkout(actor, memory.id)
    if memory.status != Status.ACTIVE or not may_end(actor, memory, speaker_authority):
        raise Forbidden("The speaker may not end this memory.", code="lower_authority")
    if memory.kind not in RESOLVABLE:
        return [commit(memory, actor=actor, action="archived", status=Status.ARCHIVED)]
    alike = supersession.restatements(actor, memory)
    ended = [memory, *(rule for rule in alike if may_end(actor, rule, speaker_authority))]
    now = timezone.now()
    commit_many(ended, actor=actor, action="resolved", status=Status.RESOLVED, ended_at=now)
    return ended


def replace_or_contest(*, actor: Actor, new: Memory, old: Memory, speaker_authority: str) -> Memory:
    """Return `old` in its new state. A proposal replaces nothing until it is approved."""
    old = checkout(actor, old.id, need=Role.CONTRIBUTOR)
    if old.status != Status.ACTIVE or not are_peers(actor, new, old):
        return old
    if not new.published:
        supersession.link(new, EdgeType.SUPERSEDES, [old])
    elif may_end(actor, old, speaker_authority):
        supersession.supersede(actor, new=new, old=old)
    else:
        supersession.contest(actor, new, old)
    return old
