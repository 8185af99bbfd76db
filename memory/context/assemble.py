"""One call gives an agent what it needs. Every preset of `/context` is this one pipeline."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

from django.utils import timezone

from memory import access
from memory.access import ScopeFilter
from memory.context import pressure, profile, recovery, tokens, writing
from memory.context.bearing import nearest_first
from memory.context.cards import Card, Lane, Skip
from memory.context.gaps import Circumstances
from memory.context.gathering import Gathered, gather
from memory.context.packing import Packer
from memory.context.request import Request, preset_of
from memory.context.skills import track_records
from memory.context.sorting import Sorter
from memory.context.variety import varied
from memory.context.writing import Writer
from memory.kinds import RULES, Kind
from memory.models import Call, Conversation, Memory
from memory.text.served import without_served_context
from memory.write import traces
from permissions.actor import Actor
from permissions.models import Scope

# With less room than this, all of it goes to the memories.
PREAMBLE_FROM = 300
GAPS_SHARE = 0.25
VARIED_LANES = (Lane.STATE, Lane.IMPORTANT)


@dataclass(frozen=True, kw_only=True)
class Context:
    text: str
    tokens: int
    # In the text's order.
    admitted: list[Card]
    skipped: list[Card]
    gaps: list[str]
    mode: str
    tier: int | None
    pressure: str | None = None
    advice: str | None = None
    checkpoint: Memory | None = None
    trace: str | None = None


def assemble(*, actor: Actor, request: Request, traced: bool = True) -> Context:
    now = timezone.now()
    scope = access.get_scope(actor, request.scope)
    scope_filter = access.scope_filter(actor, [scope.label], with_defaults=True)
    assert scope_filter is not None
    conversation = recovery.conversation_for(actor, request, scope)
    level = pressure.pressure_of(request.window) if request.window else None
    checkpoint = None
    if level == pressure.CRITICAL:
        checkpoint = pressure.save_checkpoint(actor, request, scope, conversation, now)
        now = timezone.now()
    guarded = recovery.guard(actor, request, scope, conversation, now)
    context = _Assembly(actor, request, scope, scope_filter, conversation, guarded, now).context()
    if level:
        advice = _advice(actor, level, checkpoint)
        context = replace(context, pressure=level.name, advice=advice, checkpoint=checkpoint)
    elif guarded.cause:
        context = replace(context, advice=context.gaps[0])
    if not traced:
        return context
    details = {"budget": guarded.allowance + request.reserve, "reserve": request.reserve}
    if request.tier is not None:
        details |= recovery.mark(request, scope, conversation)
    return replace(
        context, trace=_record(actor, request, scope_filter, conversation, context, details)
    )


@dataclass
class _Assembly:
    actor: Actor
    request: Request
    scope: Scope
    scope_filter: ScopeFilter
    conversation: Conversation | None
    guarded: recovery.Guarded
    now: datetime

    def context(self) -> Context:
        request, tier = self.request, self.guarded.tier
        room = tokens.room_in(self.guarded.allowance)
        gathered = gather(
            self.actor,
            request,
            scope=self.scope,
            scope_filter=self.scope_filter,
            tier=tier,
            room=room,
            checkpoint_key=self._checkpoint_key(),
            now=self.now,
        )
        cards = self._stored_cards(gathered)
        unread_of_subject = self._add_unread(cards) if self.actor.subject else 0
        lanes: dict[Lane, list[Card]] = defaultdict(list)
        for card in cards:
            if not card.skip:
                lanes[card.lane].append(card)
        for lane in VARIED_LANES:
            lanes[lane] = varied(lanes[lane])
        self._add_recent(cards, lanes, room)
        self._add_own(cards, lanes)
        circumstances = Circumstances(
            request=request,
            tier=tier,
            guard_cause=self.guarded.cause,
            mode=gathered.mode,
            conversation=self.conversation,
            unread=recovery.unread_count(self.actor, self.conversation) if self.conversation else 0,
            unread_of_subject=unread_of_subject,
        )
        rules = [note for note in gathered.notes if note.kind in RULES]
        beyond = max((note.peers for note in rules), default=0) - len(rules)
        text, admitted, gaps = self._write(cards, lanes, circumstances, room, max(beyond, 0))
        return Context(
            text=text,
            tokens=tokens.reported(tokens.count(text)),
            admitted=admitted,
            skipped=[card for card in cards if card.skip],
            gaps=gaps,
            mode=gathered.mode,
            tier=tier,
        )

    def _checkpoint_key(self) -> str:
        """A checkpoint is for a start or a recovery, and not for each new task."""
        request = self.request
        if request.query and request.tier is None:
            return ""
        return pressure.checkpoint_key(self.scope, self.conversation)

    def _stored_cards(self, gathered: Gathered) -> list[Card]:
        skill_ids = [note.id for note in gathered.notes if note.kind == Kind.SKILL]
        return Sorter(
            request=self.request,
            gathered=gathered,
            tier=self.guarded.tier,
            track_records=track_records(self.actor, skill_ids) if skill_ids else {},
            now=self.now,
        ).cards()

    def _add_unread(self, cards: list[Card]) -> int:
        """A subject's unread messages stand in for the memories that they would have yielded."""
        newest, count = profile.unread_for_context(self.actor, self.scope)
        found = {card.id: card for card in cards if card.source == "message"}
        for message in newest if self.guarded.tier != 0 else ():
            card = found.get(str(message.id))
            if card is None:
                card = Card(str(message.id), "message", Lane.MESSAGES, message, self.scope)
                cards.append(card)
            card.reasons.append("unread")
            card.skip = None if without_served_context(card.record.content).strip() else Skip.EMPTY
        return count

    def _add_recent(self, cards: list[Card], lanes: dict[Lane, list[Card]], room: int) -> None:
        """A message that search also found has one card, which either lane may admit."""
        if self.conversation is None:
            return
        most = preset_of(self.guarded.tier).messages
        found = {card.id: card for card in cards if card.source == "message"}
        for message in recovery.newest_messages(
            self.actor, self.conversation, most=most, room=room
        ):
            card = found.get(str(message.id))
            if card is None:
                card = Card(
                    str(message.id), "message", Lane.RECENT, message, self.conversation.scope
                )
                cards.append(card)
            card.lane = Lane.RECENT
            card.reasons = ["recent", *(reason for reason in card.reasons if reason != "recent")]
            card.skip = None if without_served_context(message.content).strip() else Skip.EMPTY
            if not card.skip:
                lanes[Lane.RECENT].append(card)

    def _add_own(self, cards: list[Card], lanes: dict[Lane, list[Card]]) -> None:
        for place, own in enumerate(self.request.lanes):
            card = Card(own.name, "caller", Lane.CALLER, own, None, -place, ["given"])
            cards.append(card)
            if own.text.strip():
                lanes[Lane.CALLER].append(card)
            else:
                card.skip = Skip.EMPTY

    def _write(
        self,
        cards: list[Card],
        lanes: dict[Lane, list[Card]],
        circumstances: Circumstances,
        room: int,
        unread_rules: int,
    ) -> tuple[str, list[Card], list[str]]:
        writer = Writer(self.scope, frozenset(self.scope_filter.linked), self.now)
        opening = writing.OPENING
        preamble = writing.preamble(self.scope, self._linked())
        if room >= PREAMBLE_FROM and tokens.count(preamble) < room * GAPS_SHARE:
            opening += preamble
        room -= tokens.count(opening + writing.CLOSING)
        tells_gaps = (
            self.request.tier is not None
            or self.request.conversation
            or circumstances.unread_of_subject
            or (self.request.query and circumstances.mode != "hybrid")
        )
        foreseen = list(circumstances.gaps(cards)) if tells_gaps else []
        kept = tokens.count(writing.gaps_section(foreseen, int(room * GAPS_SHARE)))
        packer = Packer(writer, room - kept)
        rule_count = len(lanes[Lane.RULES]) + unread_rules
        order_rules = partial(nearest_first, task=self.request.query)
        packer.pack(lanes, rule_count=rule_count, order_rules=order_rules)
        left_out = rule_count - sum(card.line is not None for card in lanes[Lane.RULES])
        shown = (card for card in cards if card.line)
        admitted = writer.in_order(shown, rules_overflow=left_out > 0)
        gaps = list(circumstances.gaps(cards))
        text = opening + writer.sections(admitted, rules_missing=left_out)
        if tells_gaps:
            text += writing.gaps_section(gaps, packer.left + kept)
        return text + writing.CLOSING, admitted, gaps

    def _linked(self) -> list[Scope]:
        sources = {link.source_id: link.source for link in self.actor.assignments.links}
        return sorted(
            (sources[key] for key in self.scope_filter.linked), key=lambda scope: scope.label
        )


def _advice(actor: Actor, level: pressure.Pressure, checkpoint: Memory | None) -> str:
    if level != pressure.CRITICAL:
        return level.advice
    if actor.subject:
        return f"{level.advice} No checkpoint is saved for a subject."
    if checkpoint is None:
        return f"{level.advice} No checkpoint was saved: this token cannot write to an own scope."
    return f"{level.advice} A checkpoint was saved."


def _record(
    actor: Actor,
    request: Request,
    scope_filter: ScopeFilter,
    conversation: Conversation | None,
    context: Context,
    details: dict[str, Any],
) -> str | None:
    by_lane: Counter[str] = Counter()
    for card in context.admitted:
        by_lane[card.lane.value] += card.line.tokens if card.line else 0
    if conversation:
        scope_filter = replace(
            scope_filter, scope_ids=scope_filter.scope_ids | {conversation.scope_id}
        )
    lanes = {lane: tokens.reported(count) for lane, count in by_lane.items()}
    return traces.record(
        actor=actor,
        call=Call.CONTEXT,
        query=request.query,
        scope_filter=scope_filter,
        mode=context.mode,
        served=_rows(context.admitted),
        skipped=_rows(context.skipped),
        details=details | {"tier": context.tier, "tokens": context.tokens, "lanes": lanes},
    )


def _rows(cards: Sequence[Card]) -> list[dict[str, Any]]:
    rows = []
    for card in cards:
        row: dict[str, Any] = {"id": card.id, "source": card.source, "lane": card.lane.value}
        if card.source == "memory":
            row["version"] = card.note.version
        if card.source == "caller":
            # Its name is the caller's text, which a trace does not keep.
            row["id"] = f"lane {1 - int(card.score)}"
        else:
            row["score"] = round(card.score, 4)
        if card.line:
            size, truncated = tokens.reported(card.line.tokens), card.line.truncated
            row |= {"reasons": card.reasons, "tokens": size, "truncated": truncated}
        else:
            row["reason"] = card.skip
        rows.append(row)
    return rows
