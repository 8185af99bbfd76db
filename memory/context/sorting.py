"""Giving each candidate its lane, its score and its reasons, or the reason to pass it over."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from memory.context import salience
from memory.context.cards import Card, Lane, Skip
from memory.context.gathering import Gathered
from memory.context.notes import (
    LATEST_FACTS,
    LATEST_KINDS,
    MOST_BY_NAME,
    RECENT_DAYS,
    RECENT_DECISIONS,
    Note,
)
from memory.context.request import Request, preset_of
from memory.context.skills import TrackRecord
from memory.context.variety import varied
from memory.freshness import freshness
from memory.kinds import POLICY, RULES, SUMMARY_KINDS, Kind
from memory.models import EdgeType
from memory.models.memories import IMPORTANT
from memory.search.hits import Hit

# A search result is a weak match below this relevance. It needs more if it lags far behind.
LEAST_RELEVANCE = 0.3
LEAST_LAGGING_RELEVANCE = 0.5
LEAST_SHARE_OF_BEST = 0.25
# What matters in itself need only be this near the task.
LEAST_NEARNESS = 0.1
# And this many of the most pressing go in whatever the task is.
ALWAYS = {"due": 4, "important": 2}
MOST_IMPORTANT = 8
# What each adds to a memory's nearness. With one of these it may matter, though it is no match.
BONUSES = {"due": 0.15, "important": 0.15, "dated": 0.07, "caution": 0.1, "entity": 0.15}
# What a memory inherits of the relevance of the match that leads to it.
CAUSE_SHARE = 0.9
SHARED_ENTITY_SHARE = 0.7
MOST_PASSAGES = 4
STANDING_LANES = (Lane.PROFILE, Lane.RULES, Lane.PINS)
PROFILE_KINDS = (Kind.FACT, Kind.PREFERENCE, Kind.DECISION)


@dataclass
class Sorter:
    request: Request
    gathered: Gathered
    tier: int | None
    track_records: Mapping[str, TrackRecord]
    now: datetime

    def cards(self) -> list[Card]:
        """Best first."""
        memories = sorted(filter(None, map(self._memory_card, self.gathered.notes)), key=best_first)
        self._limit_important(memories)
        self._tie(memories)
        return [*memories, *self._passage_cards()]

    def _memory_card(self, note: Note) -> Card | None:
        hit = self._hits.get(note.id)
        card = Card(note.id, "memory", Lane.RECALLED, note, note.scope)
        card.nearness = max(self._closeness(note.cosine), hit.relevance if hit else 0)
        card.score = card.nearness
        if hit:
            card.reasons += hit.reasons
        self._add_leads(card)
        if lane := self._standing_lane(note):
            self._stand(card, *lane)
        elif note.kind == Kind.SKILL:
            self._offer(card)
        elif not self._recall(card, hit):
            return None
        topic = self.request.topic.strip().lower()
        if topic and note.topic.lower() not in ("", topic) and card.lane not in STANDING_LANES:
            card.skip = Skip.OTHER_TOPIC
        return card

    def _closeness(self, cosine: float | None) -> float:
        baseline = self.gathered.baseline
        return max((cosine - baseline) / (1 - baseline), 0) if cosine else 0.0

    def _add_leads(self, card: Card) -> None:
        """The ways, other than its words, in which the task leads to it."""
        note = card.note
        names = [key for key in note.entity_keys if key in self._rare_entities]
        if not self._named.isdisjoint(names):
            self._credit(card, "entity")
        names += salience.capitalised(note.text) if note.has_rare_name else []
        seeds = (self.gathered.leads.get(name) for name in names)
        if led := [seed.relevance for seed in seeds if seed and card.id not in self._seed_ids]:
            self._inherit(card, "shared_entity", max(led) * SHARED_ENTITY_SHARE)
        if cause := self._causes.get(card.id):
            inherited = self._hits[str(cause.seed_id)].relevance * CAUSE_SHARE**cause.depth
            self._inherit(card, "cause", inherited + self.gathered.asks_why)
            card.led_to = str(cause.effect_id)

    def _standing_lane(self, note: Note) -> tuple[Lane, str] | None:
        if note.labelled or note.status != "active":
            return None
        home = POLICY[note.kind].lane
        if home == Lane.RULES:
            return Lane.RULES, "standing_rule"
        if note.of_subject and note.kind in PROFILE_KINDS:
            return Lane.PROFILE, "profile"
        if note.pinned and home != Lane.SKILLS:
            return Lane.PINS, "pinned"
        if note.form == "checkpoint":
            return Lane.STATE, "checkpoint"
        if note.form == "recap" and self.tier is not None:
            return Lane.RECAP, "recap"
        if note.kind == Kind.DECISION:
            return (Lane.STATE, "recent_decision") if note.id in self._recent_decisions else None
        if home == Lane.STATE:
            return Lane.STATE, "open"
        return (Lane.PREFERENCES, "preference") if home == Lane.PREFERENCES else None

    def _stand(self, card: Card, lane: Lane, reason: str) -> None:
        note = card.note
        card.lane = lane
        card.reasons.insert(0, reason)
        card.score += 0.2 * note.importance + 0.05 * note.pinned + (reason == "checkpoint")
        if note.due_at or note.valid_until:
            self._credit(card, "due", salience.urgency(note, self.now))
        if lane == Lane.PROFILE:
            # An allergy must not be what a small budget leaves out.
            self._credit(card, "caution", salience.is_caution(note))
            card.score += note.pinned
        if lane == Lane.RECAP and not preset_of(self.tier).recap:
            card.skip = Skip.TIER

    def _offer(self, card: Card) -> None:
        record = card.track_record = self.track_records.get(card.id, TrackRecord())
        card.lane = Lane.SKILLS
        is_related = card.nearness >= LEAST_RELEVANCE or card.note.pinned or not self.request.query
        if not is_related:
            card.skip = Skip.WEAK
        elif record.standing != "verified":
            card.skip = Skip.FAILING if record.standing == "failing" else Skip.UNVERIFIED
        card.reasons.insert(0, "approved" if record.approved else "verified")
        card.score = (card.nearness + 0.01) * record.reliability

    def _recall(self, card: Card, hit: Hit | None) -> bool:
        """False if it was read on a cue that proved false, and so is no candidate."""
        note = card.note
        # A digest only quotes other records, which can speak for themselves.
        if not note.labelled and note.kind not in SUMMARY_KINDS:
            plea = "due" if salience.is_ending(note) else "dated"
            self._credit(card, plea, salience.urgency(note, self.now))
            self._credit(card, "important", note.importance >= IMPORTANT)
            self._credit(card, "caution", salience.is_caution(note))
        if self.request.topic and note.topic.lower() == self.request.topic.strip().lower():
            card.score = card.nearness + LEAST_RELEVANCE
            card.reasons.append("topic")
        elif self._may_matter(card):
            card.lane = Lane.IMPORTANT
        elif note.id in self._latest_facts:
            card.score = note.importance * round(freshness(note, self.now), 2)
            card.reasons.append("recent")
        elif hit is None:
            return False
        else:
            card.score = hit.score
            card.skip = Skip.WEAK if self._is_weak(hit) else None
        return True

    def _may_matter(self, card: Card) -> bool:
        """A best match that only names the task's entity is an ordinary result."""
        pleas = {*BONUSES, "shared_entity", "cause"}.intersection(card.reasons)
        return bool(pleas) and (card.id not in self._seed_ids or not pleas <= {"entity"})

    def _limit_important(self, cards: list[Card]) -> None:
        """The rest are ordinary results if search found them, and weak matches if not."""
        kept: Counter[str] = Counter()
        for card in varied([one for one in cards if one.lane == Lane.IMPORTANT and not one.skip]):
            plea = next((reason for reason in ALWAYS if reason in card.reasons), "")
            is_near = card.nearness >= LEAST_NEARNESS and kept.total() < MOST_IMPORTANT
            if is_near or kept[plea] < ALWAYS.get(plea, 0) or card.led_to:
                kept[plea] += 1
                continue
            hit = self._hits.get(card.id)
            card.lane, card.score = Lane.RECALLED, hit.score if hit else 0.0
            if card.id not in self._latest_facts and (hit is None or self._is_weak(hit)):
                card.skip = Skip.WEAK
        cards.sort(key=best_first)

    def _tie(self, cards: list[Card]) -> None:
        """Mark the disputed, and keep one of those that say the same: the earliest lane's."""
        by_id = {card.id: card for card in cards}
        same_as: dict[str, str] = {}
        for source, type, target in self.gathered.ties:
            if source in by_id and target in by_id and type == EdgeType.CONTRADICTS:
                by_id[source].conflicts += (target,)
                by_id[target].conflicts += (source,)
            elif target in by_id and by_id[target].kind not in RULES:
                same_as[source] = target
        order = list(Lane)
        seen: set[tuple] = set()
        for card in sorted(cards, key=lambda card: order.index(card.lane)):
            note = by_id[same_as.get(card.id, card.id)].note
            words = (note.kind, note.text, card.note.reason or note.reason, note.body)
            if not card.skip and card.lane != Lane.RULES:
                card.skip = Skip.DUPLICATE if words in seen else None
                seen.add(words)

    def _passage_cards(self) -> Iterator[Card]:
        """A document's passages make one card, so that each id is listed once."""
        documents: dict[str, list[Hit]] = defaultdict(list)
        for hit in self.gathered.hits:
            if hit.source == "document":
                documents[str(hit.id)].append(hit)
            elif hit.source == "message":
                card = self._hit_card(hit, Lane.MESSAGES, hit.record)
                card.focus = hit.start
                yield card
        for best, *others in documents.values():
            strong = [hit for hit in others if not self._is_weak(hit)]
            yield self._hit_card(best, Lane.EVIDENCE, [best, *strong][:MOST_PASSAGES])

    def _hit_card(self, hit: Hit, lane: Lane, record: object) -> Card:
        card = Card(str(hit.id), hit.source, lane, record, hit.scope, hit.score, list(hit.reasons))
        card.skip = Skip.WEAK if self._is_weak(hit) else None
        return card

    def _is_weak(self, hit: Hit) -> bool:
        best = self._best_scores[hit.source]
        lags = hit.score < LEAST_SHARE_OF_BEST * best
        return hit.relevance < (LEAST_LAGGING_RELEVANCE if lags else LEAST_RELEVANCE)

    @staticmethod
    def _credit(card: Card, reason: str, degree: float = 1.0) -> None:
        if degree > 0:
            card.score += BONUSES[reason] * degree
            card.reasons = [reason, *(other for other in card.reasons if other != reason)]

    @staticmethod
    def _inherit(card: Card, reason: str, relevance: float) -> None:
        card.score = max(card.score, relevance)
        card.nearness = max(card.nearness, relevance)
        card.reasons.insert(0, reason)

    @cached_property
    def _hits(self) -> dict[str, Hit]:
        return {str(hit.id): hit for hit in self.gathered.hits}

    @cached_property
    def _best_scores(self) -> dict[str, float]:
        return {hit.source: hit.score for hit in reversed(self.gathered.hits)}

    @cached_property
    def _seed_ids(self) -> set[str]:
        return {str(seed.id) for seed in self.gathered.seeds}

    @cached_property
    def _causes(self) -> dict:
        return {str(cause.id): cause for cause in self.gathered.causes}

    @cached_property
    def _named(self) -> set[str]:
        return self._rare_entities.intersection(self.gathered.names)

    @cached_property
    def _rare_entities(self) -> set[str]:
        counts = Counter(key for note in self.gathered.notes for key in note.entity_keys)
        return {key for key, count in counts.items() if count <= MOST_BY_NAME}

    @cached_property
    def _recent_decisions(self) -> set[str]:
        since = self.now - timedelta(days=RECENT_DAYS)
        return self._newest(Kind.DECISION, RECENT_DECISIONS, since)

    @cached_property
    def _latest_facts(self) -> set[str]:
        has_no_matches = self.gathered.mode == "recency"
        kinds = LATEST_KINDS if has_no_matches else ()
        return {key for kind in kinds for key in self._newest(kind, LATEST_FACTS, None)}

    def _newest(self, kind: str, most: int, since: datetime | None) -> set[str]:
        notes = [
            note
            for note in self.gathered.notes
            if note.kind == kind and not note.labelled and (not since or note.occurred_at > since)
        ]
        notes.sort(key=lambda note: (self.now - note.occurred_at, note.id))
        return {note.id for note in notes[:most]}


def best_first(card: Card) -> tuple:
    return -card.score, -card.note.occurred_at.timestamp(), card.note.text, card.id
