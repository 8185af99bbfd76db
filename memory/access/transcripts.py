"""Naming and finding conversations by their words, without what is restricted in them."""

from collections.abc import Sequence

from django.db.models import Case, Q, QuerySet, When
from django.db.models.functions import Left

from memory.access import withheld
from memory.access.records import messages
from memory.models import Conversation, MessageRole
from memory.text.served import without_served_context
from permissions.actor import Actor

OPENING = 2_000


def with_titles(actor: Actor, shown: Sequence[Conversation]) -> list[tuple[Conversation, str]]:
    """A title is the first line that a user said, or that anybody did, or else the key."""
    firsts = list(
        messages(actor)
        .filter(conversation__in=shown)
        .exclude(content="")
        .order_by("conversation", Case(When(role=MessageRole.USER, then=0), default=1), "position")
        .distinct("conversation")
        .values_list("conversation", "id", Left("content", OPENING))
    )
    hidden = withheld.hidden_from(actor, withheld.spans_in(key for _, key, _ in firsts))
    lines = {}
    for conversation_id, key, opening in firsts:
        said = without_served_context(withheld.masked(opening, hidden.get(key, ())))
        lines[conversation_id] = said.strip().partition("\n")[0]
    return [(one, lines.get(one.id) or one.key) for one in shown]


def containing(actor: Actor, rows: QuerySet[Conversation], words: str) -> QuerySet[Conversation]:
    """Those with these words in their key or in a message."""
    matches = messages(actor).filter(conversation__in=rows, content__icontains=words)
    # A match must not show that a blacked-out passage holds the words.
    partly_hidden = list(matches.filter(citations__memory__restricted=True).distinct())
    unseen = [
        message.id
        for message in withheld.as_transcript(actor, partly_hidden)
        if words.casefold() not in message.content.casefold()
    ]
    said = matches.exclude(id__in=unseen).values("conversation")
    return rows.filter(Q(key__icontains=words) | Q(id__in=said))
