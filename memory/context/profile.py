"""What is known of one end user now. It is computed from their memories, and never stored."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet

from lorecore.errors import NotFound
from memory import access
from memory.access import withheld
from memory.context.render import inert, unread_notice
from memory.models import Memory, Message, MessageRole
from memory.models.memories import in_force, made_by_upkeep
from permissions.actor import Actor
from permissions.models import Scope

MOST_MEMORIES = 200
MOST_UNREAD = 20
MOST_UNREAD_IN_A_CONTEXT = 5
LONGEST_LINE = 500


@dataclass(frozen=True)
class Profile:
    subject: str
    scope: Scope
    # Pinned and important ones first, and then the newest.
    memories: list[Memory]
    memory_count: int
    conversation_count: int
    document_count: int
    # The newest of their messages that no reader has read, and how many there are.
    unread: list[Message]
    unread_count: int

    @property
    def text(self) -> str:
        lines = [f"- [{one.id}] {inert(one.text[:LONGEST_LINE])}" for one in self.memories]
        if more := self.memory_count - len(self.memories):
            lines.append(f"Memories that are not shown: {more}.")
        if self.unread_count:
            lines.append(unread_notice(self.unread_count))
        return "\n".join(lines)


def profile_of(*, actor: Actor, scope: Scope) -> Profile:
    """The profile of `actor.subject`."""
    theirs = Q(scope=scope, subject=actor.subject)
    memories = access.memories(actor).filter(theirs)
    current = memories.filter(in_force(), ~made_by_upkeep())
    unread = unread_messages(actor, scope)
    profile = Profile(
        subject=actor.subject,
        scope=scope,
        memories=list(
            current.select_related("scope", "author", "acting_for").order_by(
                "-pinned", "-importance", "-occurred_at", "id"
            )[:MOST_MEMORIES]
        ),
        memory_count=current.count(),
        conversation_count=access.conversations(actor).filter(theirs).count(),
        document_count=access.documents(actor).filter(theirs).count(),
        unread=withheld.as_transcript(actor, list(unread[:MOST_UNREAD])),
        unread_count=unread.count(),
    )
    if not (profile.conversation_count or profile.document_count or memories.exists()):
        raise NotFound("There is no such subject.")
    return profile


def unread_messages(actor: Actor, scope: Scope) -> QuerySet[Message]:
    """What the subject said that is waiting for a reader, or that none could read. Newest first."""
    said = access.messages(actor).filter(
        Q(unread=True) | Q(unreadable=True),
        conversation__scope=scope,
        conversation__subject=actor.subject,
        role=MessageRole.USER,
    )
    return said.select_related("conversation").order_by("-at", "-position", "id")


def newest_unread(actor: Actor, scope: Scope) -> tuple[list[Message], int]:
    """The newest few, which stand in for the memories not yet made of them, and the total."""
    if not actor.subject:
        return [], 0
    unread = unread_messages(actor, scope)
    newest = list(unread[:MOST_UNREAD_IN_A_CONTEXT])
    spans = withheld.spans_in(message.id for message in newest)
    for message in newest:
        message.content = withheld.marked(message.content, spans.get(message.id, ()))
    return newest, unread.count() if len(newest) == MOST_UNREAD_IN_A_CONTEXT else len(newest)
