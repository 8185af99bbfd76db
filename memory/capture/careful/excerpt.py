"""The careful reader's input: an excerpt of messages, the notes on it, and related memories."""

import hashlib
import json
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, zip_longest
from typing import Any

from django.db.models import Q, QuerySet

from memory import access
from memory.access import withheld
from memory.capture import filing
from memory.capture.types import SPEAKING_ROLES, Turn
from memory.inference import llm
from memory.kinds import Kind
from memory.models import Conversation, Memory, Message, MessageRole
from memory.models.memories import in_force, made_by_upkeep
from memory.search.filters import MEMORY, Filters
from memory.search.pipeline import find
from memory.text.attempts import is_attempt
from memory.text.served import without_served_context
from memory.write import notes
from permissions.actor import Actor
from permissions.models import Scope

CUT = "\n[…]\n"
MOST_MESSAGES = 400
EARLIER_TURNS = 4
# An agent's turn is mostly narration, and what it found is at the start or the end.
LONGEST_TURN = {"user": 20_000, "assistant": 5_000, "tool": 2_500}
LONGEST_EARLIER_TURN = 1_000
LONGEST_MEMORY = 600
# Shares of the characters that one reading may hold.
MESSAGES_SHARE, EARLIER_SHARE, MEMORIES_SHARE = 0.75, 0.1, 0.15
MOST_MEMORIES = 60
MOST_SEARCHES = 20
LONGEST_QUERY = 600


@dataclass(frozen=True)
class Excerpt:
    conversation: Conversation
    # All that the reading covers, whether or not it is shown.
    covered: list[Message]
    # By position, as they are shown.
    turns: dict[int, Turn]
    earlier: dict[int, Turn]
    # The messages that `turns` and `earlier` were made from.
    shown: list[Message]

    @property
    def content_hash(self) -> str:
        """A hash of the shown messages. It changes when any of them is erased or blanked."""
        texts = [(message.position, message.content) for message in self.shown]
        return hashlib.sha256(json.dumps(texts).encode()).hexdigest()


def excerpt_of(
    actor: Actor, conversation: Conversation, messages: QuerySet[Message], characters: int
) -> Excerpt:
    """The first of `messages` that fit, and that were sent with the same token limits."""
    room = int(characters * MESSAGES_SHARE)
    covered: list[Message] = []
    for message in messages.order_by("position")[:MOST_MESSAGES].iterator(chunk_size=20):
        room -= min(len(message.content), _longest(message, characters))
        if covered and (room < 0 or message.sender_limits != covered[0].sender_limits):
            break
        covered.append(message)
    if not covered:
        return Excerpt(conversation, [], {}, {}, [])
    said = access.messages(actor).filter(
        conversation=conversation, role__in=SPEAKING_ROLES, extract=True
    )
    before = said.filter(position__lt=covered[0].position).order_by("-position")[:EARLIER_TURNS]
    spoken = [message for message in covered if _is_shown(message)]
    shown = llm.may_send(conversation.scope, [*reversed(before), *spoken])
    # Hide the passages of declined, retracted or replaced notes, so that they are not noted again.
    spans = withheld.spans_in(message.id for message in shown)
    turns, earlier = {}, {}
    for message in shown:
        text = without_served_context(
            withheld.marked(message.content, spans.get(message.id, ()))
        ).strip()
        turn = filing.turn_of(message, conversation)
        if text and message.position < covered[0].position:
            longest = min(LONGEST_EARLIER_TURN, int(characters * EARLIER_SHARE / EARLIER_TURNS))
            earlier[message.position] = replace(turn, text=_abridged(text, longest))
        elif text:
            longest = _longest(message, characters)
            turns[message.position] = replace(turn, text=_abridged(text, longest))
    return Excerpt(conversation, covered, turns, earlier, shown)


def memories_for(actor: Actor, excerpt: Excerpt, characters: int) -> dict[str, Memory]:
    """By the ids that the reader is given: `n1` for a note on the excerpt, `m1` for any other."""
    conversation = excerpt.conversation
    cited = access.citations(actor).filter(message__in=[turn.id for turn in excerpt.turns.values()])
    noted = list(notes.open_notes(actor, conversation).filter(id__in=cited.values("memory")))
    labels = conversation.stamp.get("labels", {})
    others = related(
        actor,
        filing.scopes_written(actor, conversation),
        Q(subject=conversation.subject, labels=labels) & ~Q(id__in=[note.id for note in noted]),
        queries=[turn.text for turn in excerpt.turns.values() if turn.role == MessageRole.USER],
        own=access.citations(actor).filter(message__conversation=conversation).values("memory"),
        room=int(characters * MEMORIES_SHARE),
    )
    return {
        f"{letter}{number}": memory
        for letter, group in (("n", noted), ("m", others))
        for number, memory in enumerate(llm.may_send(conversation.scope, group), start=1)
    }


def input_of(excerpt: Excerpt, memories: dict[str, Memory]) -> dict[str, Any]:
    def entries(letter: str) -> list[dict[str, str]]:
        return [memory_entry(ref, one) for ref, one in memories.items() if ref[0] == letter]

    return {
        "speaker": "end user" if excerpt.conversation.subject else "team member",
        "memories": entries("m"),
        "earlier": [_turn_entry(*pair) for pair in excerpt.earlier.items()],
        "messages": [_turn_entry(*pair) for pair in excerpt.turns.items()],
        "notes": entries("n"),
    }


def _is_shown(message: Message) -> bool:
    return message.role in SPEAKING_ROLES or is_attempt(message.role, message.name)


def _longest(message: Message, characters: int) -> int:
    longest = LONGEST_TURN[message.role] if _is_shown(message) else 0
    return min(longest, int(characters * MESSAGES_SHARE))


def _abridged(text: str, longest: int) -> str:
    if len(text) <= longest:
        return text
    head = max(longest - len(CUT), 3) // 3
    return text[:head] + CUT + text[-2 * head :]


def related(
    actor: Actor, scopes: Sequence[Scope], among: Q, *, queries: list[str], own: QuerySet, room: int
) -> list[Memory]:
    """The current memories that fit in `room`: all, or else those that the queries find.

    `own` gives the ids of those that came from the source that is being read.
    """
    comparable = in_force() & ~made_by_upkeep() & ~Q(kind=Kind.SKILL) & among
    comparable &= Q(scope__in=scopes, restricted=False, verbatim=False)
    known = access.memories(actor).filter(comparable)
    newest = list(known.order_by("-occurred_at", "id")[: MOST_MEMORIES + 1])
    if len(newest) <= MOST_MEMORIES and sum(map(_size, newest)) <= room:
        return newest
    scope_filter = access.scope_filter(actor, [scope.label for scope in scopes])
    filters = Filters(scope_filter=scope_filter, sources=[MEMORY], memories=comparable)
    searches = [
        find(actor=actor, query=text[:LONGEST_QUERY], filters=filters, limit=5, hop=False).hits
        for text in sorted(queries, key=len, reverse=True)[:MOST_SEARCHES]
    ]
    # "Lift that rule" names nothing to search for, so the source's own come first.
    latest = known.filter(id__in=own).order_by("-occurred_at")[:5]
    hits = filter(None, chain.from_iterable(zip_longest(*searches)))
    ranked = list(dict.fromkeys([*latest, *(hit.record for hit in hits)]))[:MOST_MEMORIES]
    return ranked[: bisect_right(list(accumulate(map(_size, ranked))), room)]


def _size(memory: Memory) -> int:
    return min(len(memory.text), LONGEST_MEMORY) + min(len(memory.reason), LONGEST_MEMORY)


def _turn_entry(number: int, turn: Turn) -> dict[str, Any]:
    assert turn.at is not None
    named = {"name": turn.name} if turn.name else {}
    at = turn.at.strftime("%a %Y-%m-%d %H:%M")
    return {"number": number, "role": turn.role, **named, "at": at, "text": turn.text}


def memory_entry(ref: str, memory: Memory) -> dict[str, str]:
    reason = {"reason": memory.reason[:LONGEST_MEMORY]} if memory.reason else {}
    day = f"{memory.occurred_at:%Y-%m-%d}"
    return {
        "id": ref,
        "kind": memory.kind,
        "at": day,
        "text": memory.text[:LONGEST_MEMORY],
        **reason,
    }
