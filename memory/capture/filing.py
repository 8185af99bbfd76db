"""Store what a reader found, through the write path. No model chooses a scope or an authority."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime, timedelta, timezone

from django.db import transaction
from django.utils.dateparse import parse_datetime

from lorecore.errors import Conflict, Forbidden, Problem
from memory.capture.matching import Matcher
from memory.capture.types import PUBLISH_CONFIDENCE, ExtractedNote, Quote, Turn
from memory.kinds import RULES, Kind
from memory.models import Authority, Conversation, Memory, Message, MessageRole, Status
from memory.models.memories import Withdrawal
from memory.write import authority, drafts, locks, notes, supersession
from memory.write.reconcile.links import mark_reconciled
from memory.write.remember import remember
from permissions.actor import Actor
from permissions.models import Scope
from permissions.roles import Role

LONGEST_DISPUTED = 400
LONGEST_DROPPED = 200


def own_scope(sender: Actor, conversation: Conversation) -> Scope | None:
    """Where the speaker's tastes go, if the speaker is known to be the token's person."""
    if not conversation.own_words or conversation.subject or conversation.stamp:
        return None
    scope = sender.person_scope
    return scope if scope and sender.role_on(scope) >= Role.CONTRIBUTOR else None


def scopes_written(sender: Actor, conversation: Conversation) -> list[Scope]:
    return [scope for scope in (conversation.scope, own_scope(sender, conversation)) if scope]


def turn_of(message: Message, conversation: Conversation) -> Turn:
    is_the_person = conversation.own_words and message.role == MessageRole.USER
    return Turn(
        id=str(message.id),
        role=message.role,
        text=message.content,
        name=message.name or (_person_name(conversation) if is_the_person else ""),
        at=message.at.astimezone(timezone(timedelta(minutes=message.utc_offset))),
    )


def _person_name(conversation: Conversation) -> str:
    person = conversation.acting_for or conversation.author
    is_known = person and person.is_person and not conversation.subject
    return person.label.partition(":")[2] if person and is_known else ""


@dataclass
class Outcome:
    added: list[Memory] = field(default_factory=list)
    ended: list[Memory] = field(default_factory=list)
    # Memories that the speaker disputed but had no authority to end.
    conflicts: list[Memory] = field(default_factory=list)
    # What was not done, and why not.
    dropped: list[tuple[str, str]] = field(default_factory=list)

    @contextmanager
    def or_dropped(self, what: str) -> Iterator[None]:
        """Record a refused item as dropped, so that the rest are still filed."""
        try:
            with transaction.atomic():
                yield
        except Problem as problem:
            self.dropped.append((what[:LONGEST_DROPPED], problem.detail))


class Filing:
    """One reader's changes to one conversation's notes, in the caller's transaction.

    Each method raises a `Problem` where the write path refuses.
    """

    def __init__(
        self,
        sender: Actor,
        conversation: Conversation,
        messages: Sequence[Message],
        provenance: Mapping[str, str],
    ) -> None:
        """`messages` are all that may be quoted."""
        self.sender = sender
        self.conversation = conversation
        self.messages = {str(message.id): message for message in messages}
        self.provenance = {"via": "stenographer", **provenance}
        scopes = scopes_written(sender, conversation)
        locks.lock_scopes(scope.id for scope in scopes)
        self.matcher = Matcher(sender, scopes, conversation.stamp.get("labels", {}))
        self.outcome = Outcome()

    def add(self, note: ExtractedNote) -> Memory:
        message, stamp = self.messages[note.quote.turn_id], self.conversation.stamp
        scope, restricted = self._audience(note)
        speaker_authority = self._authority(message)
        is_doubtful = note.confidence < PUBLISH_CONFIDENCE
        # Another program's users have no review inbox.
        if is_doubtful and (stamp or self.conversation.subject or restricted):
            raise Conflict("The note is uncertain, and this conversation's notes are not reviewed.")
        occurred_at = _in_utc(note.occurred_at) or message.at
        valid_until = parse_datetime(stamp.get("valid_until", "")) or _in_utc(note.valid_until)
        speaker = f"{self._speaker(message, note)}: " if note.first_person else ""
        cause = self.matcher.cause_of(note)
        memory, outcome = remember(
            actor=self.sender,
            draft=drafts.Draft(
                scope=scope.label,
                kind=note.kind,
                text=speaker + note.text,
                reason=note.reason,
                alternatives=note.alternatives,
                entities=note.entities,
                paths=note.paths,
                relation=asdict(note.relation) if note.relation else None,
                occurred_at=occurred_at,
                due_at=_in_utc(note.due_at),
                valid_until=valid_until,
                labels=stamp.get("labels", {}),
                metadata=stamp.get("metadata", {}),
                confidence=scaled_confidence(note, speaker_authority),
                restricted=restricted,
                caused_by=[cause.id] if cause else [],
                origin=drafts.Origin(
                    authority=speaker_authority,
                    propose=is_doubtful,
                    correction=note.correction and message.role == MessageRole.USER,
                    provenance=self.provenance | ({"private": True} if restricted else {}),
                    passages=list(map(self.passage, note.quotes)),
                    unless_erased=True,
                ),
            ),
        )
        self.matcher.added.append(memory)
        if outcome != "duplicate":
            self.outcome.added.append(memory)
        return memory

    def cite(self, memory: Memory, quote: Quote) -> None:
        notes.cite(actor=self.sender, memory=memory, passage=self.passage(quote))

    def withdraw(self, note: Memory, why: Withdrawal, *, reworded_as: Memory | None = None) -> None:
        self._ended(
            notes.withdraw(
                actor=self.sender,
                conversation=self.conversation,
                note=note,
                why=why,
                reworded_as=reworded_as,
            )
        )

    def replace(self, old: Memory, new: Memory, quote: Quote) -> None:
        """Replace `old` with `new`, or open a conflict if the speaker lacks the authority."""
        speaker_authority = self._checked_authority_to_end(old, quote)
        old = notes.replace_or_contest(
            actor=self.sender, new=new, old=old, speaker_authority=speaker_authority
        )
        # The reader has already compared them, and the weaker local judge must not overrule it.
        mark_reconciled(actor=self.sender, memories=[new])
        if old.status == Status.SUPERSEDED:
            self._ended(old)
        elif supersession.conflict_edges([new, old]).exists():
            self.outcome.conflicts.append(old)

    def may_end(self, memory: Memory, quote: Quote) -> bool:
        message = self.messages[quote.turn_id]
        is_later = message.at >= memory.occurred_at
        return is_later and notes.may_end(self.sender, memory, self._authority_to_end(message))

    def end(self, memory: Memory, quote: Quote) -> None:
        """The quoted speaker says that it no longer holds. If they may not, it is a conflict."""
        speaker_authority = self._checked_authority_to_end(memory, quote)
        if self.may_end(memory, quote):
            self._ended(
                *notes.end(actor=self.sender, memory=memory, speaker_authority=speaker_authority)
            )
            return
        message = self.messages[quote.turn_id]
        if message.role != MessageRole.USER or memory.scope_id != self.conversation.scope_id:
            raise Forbidden("The speaker may not end this memory.")
        words = " ".join(quote.text.split())[:LONGEST_DISPUTED]
        dispute = ExtractedNote(
            kind=Kind.FACT,
            text=f"{self._speaker(message)} says that a {memory.kind} no longer holds: “{words}”",
            quotes=(quote,),
            confidence=PUBLISH_CONFIDENCE,
        )
        self.replace(memory, self.add(dispute), quote)

    def passage(self, quote: Quote) -> drafts.Passage:
        message = self.messages[quote.turn_id]
        start = message.content.find(quote.text)
        if start < 0:
            return drafts.Passage(message.id, 0, len(message.content))
        return drafts.Passage(message.id, start, start + len(quote.text))

    def _ended(self, *memories: Memory) -> None:
        self.matcher.added += memories
        self.outcome.ended += memories

    def _audience(self, note: ExtractedNote) -> tuple[Scope, bool]:
        """The scope, and whether it is restricted to those who see the conversation."""
        conversation = self.conversation
        if not note.personal or conversation.subject or conversation.stamp:
            return conversation.scope, False
        if home := own_scope(self.sender, conversation):
            return home, False
        return conversation.scope, not conversation.shared

    def _speaker(self, message: Message, note: ExtractedNote | None = None) -> str:
        """The speaker's name. A personal note names the token's person only with `own_words`."""
        may_be_anothers = note and note.personal and not self.conversation.own_words
        return (
            message.name or ("" if may_be_anothers else _person_name(self.conversation)) or "User"
        )

    def _authority(self, message: Message) -> str:
        is_stated = message.role == MessageRole.USER and self.sender.person
        return Authority.STATED if is_stated else Authority.INFERRED

    def _authority_to_end(self, message: Message) -> str:
        """In a group's chat, somebody else's words do not carry the sender's authority."""
        names = ("", _person_name(self.conversation).casefold())
        is_another = message.name.casefold() not in names and not self.conversation.own_words
        if is_another and not self.conversation.subject:
            return Authority.INFERRED
        return self._authority(message)

    def _checked_authority_to_end(self, memory: Memory, quote: Quote) -> str:
        message = self.messages[quote.turn_id]
        if message.at < memory.occurred_at:
            raise Conflict("The memory is newer than the message that would end it.")
        if memory.kind in RULES and message.role != MessageRole.USER:
            raise Forbidden("Only a person's statement can end a rule.")
        return self._authority_to_end(message)


def _in_utc(moment: datetime | None) -> datetime | None:
    return moment.astimezone(UTC) if moment else None


def scaled_confidence(note: ExtractedNote, speaker_authority: str) -> float:
    """Scale by authority instead of capping, so that a soft refusal stays below a firm one."""
    ceilings = authority.DEFAULT_CONFIDENCE
    highest = ceilings[Authority.STATED]
    return round(min(note.confidence, highest) * ceilings[speaker_authority] / highest, 2)
