"""Stage 2: make each selected record a candidate, with a lane, a score and reasons.

A candidate that should stay out whatever the budget is gets its `skip` here. Only `rescore_rules`
reads anything that is not in the selection.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from memory.context import salience
from memory.context.candidates import LANE_ORDER, ContextCandidate, Lane, SkipReason, best_first
from memory.context.diversity import diversified
from memory.context.request import PRESETS, ContextCall
from memory.context.select import (
    LATEST_KINDS,
    LATEST_PER_KIND,
    RECENT_DECISIONS,
    RECENT_PERIOD,
    Selection,
)
from memory.context.skills import TrackRecord
from memory.freshness import freshness
from memory.inference import ModelUnavailable, rule_finder
from memory.kinds import POLICY, RULES, SUMMARY_KINDS, Kind
from memory.models import EdgeType, Message, Status
from memory.models.memories import IMPORTANT
from memory.rules.matching import LONGEST_WHOLE_RULE
from memory.rules.vectors import rule_vectors
from memory.search.context_store import MOST_WITH_RARE_NAME, ContextRow
from memory.search.hits import Hit
from memory.text.served import without_served_context
from permissions.models import Scope

# A search result is a weak match below this relevance.
LEAST_RELEVANCE = 0.3
# It needs this much instead if its score is under this share of the best result's.
LEAST_LAGGING_RELEVANCE = 0.5
LAGGING_SHARE = 0.25
# What each reason adds to a score. Any of them puts a memory in the important lane.
BOOSTS = {"due": 0.15, "important": 0.15, "dated": 0.07, "caution": 0.1, "entity": 0.15}
# That lane takes this many memories that are at least this similar to the task.
MOST_IMPORTANT = 8
LEAST_SIMILARITY = 0.1
# It also takes this many with each of these reasons, whatever the task is.
ALWAYS_IMPORTANT = {"due": 4, "important": 2}
# The share of a seed's relevance that a memory inherits, by how the seed leads to it.
CAUSE_SHARE = 0.9
SHARED_ENTITY_SHARE = 0.7
MOST_PASSAGES = 4
LANES_OF_EVERY_TOPIC = (Lane.PROFILE, Lane.RULES, Lane.PINS)
SKILL_SKIPS = {"failing": SkipReason.FAILING, "unverified": SkipReason.UNVERIFIED}
PROFILE_KINDS = (Kind.FACT, Kind.PREFERENCE, Kind.DECISION)


def score(call: ContextCall, selection: Selection) -> list[ContextCandidate]:
    """The memories with the best first, then messages and documents, then the caller's lanes."""
    scorer = _Scorer(call, selection)
    memories = sorted(filter(None, map(scorer.memory, selection.memories)), key=best_first)
    memories = sorted(scorer.with_important_limited(memories), key=best_first)
    return [
        *_with_edges_applied(memories, selection),
        *_with_conversation(list(scorer.passages()), call, selection),
        *_caller_lanes(call),
    ]


def rescore_rules(candidates: Sequence[ContextCandidate], task: str) -> Sequence[ContextCandidate]:
    """Raise each rule's similarity to what the rule finder gives it, if that is higher.

    A rule seldom has the words of a task that would break it. The finder, which `check` also uses,
    is a different model from the one that search embedded the task with.
    """
    rules = sorted((one for one in candidates if one.lane == Lane.RULES), key=best_first)
    texts = [(rule.memory.text, UUID(rule.id)) for rule in rules]
    texts = [pair for pair in texts if len(pair[0]) <= LONGEST_WHOLE_RULE]
    if not task or not texts:
        return candidates
    try:
        vectors = rule_vectors(texts)
        [task_vector] = rule_finder().embed([task])
    except ModelUnavailable:
        return candidates
    raised = {}
    for rule in rules:
        if rule.memory.text in vectors:
            gain = max(float(vectors[rule.memory.text] @ task_vector) - rule.similarity, 0)
            raised[rule] = replace(rule, score=rule.score + gain, similarity=rule.similarity + gain)
    return [raised.get(one, one) for one in candidates]


class _Rating(NamedTuple):
    score: float
    similarity: float
    reasons: tuple[str, ...]

    def boosted(self, reason: str, degree: float = 1.0) -> "_Rating":
        if degree <= 0:
            return self
        score = self.score + BOOSTS[reason] * degree
        return _Rating(score, self.similarity, _leading_with(reason, self.reasons))

    def at_least(self, relevance: float, reason: str) -> "_Rating":
        score, similarity = max(self.score, relevance), max(self.similarity, relevance)
        return _Rating(score, similarity, (reason, *self.reasons))


class _Scorer:
    """Scores one record at a time, from lookup tables over the whole selection."""

    def __init__(self, call: ContextCall, selection: Selection) -> None:
        self.call, self.selection = call, selection
        self.topic = call.request.topic.strip().lower()
        self.hits = {str(hit.id): hit for hit in selection.hits}
        self.best_scores = {hit.source: hit.score for hit in reversed(selection.hits)}
        self.seed_ids = {str(seed.id) for seed in selection.seeds}
        self.causes = {str(cause.id): cause for cause in selection.causes}
        counts = Counter(key for memory in selection.memories for key in memory.entity_keys)
        self.rare_entities = {key for key, count in counts.items() if count <= MOST_WITH_RARE_NAME}
        self.task_entities = self.rare_entities.intersection(selection.task_names)
        since = call.now - RECENT_PERIOD
        self.recent_decisions = self._newest(Kind.DECISION, RECENT_DECISIONS, since)
        kinds = LATEST_KINDS if selection.mode == "recency" else ()
        self.latest = {key for kind in kinds for key in self._newest(kind, LATEST_PER_KIND)}

    def memory(self, memory: ContextRow) -> ContextCandidate | None:
        """None if it was selected for a cue word or a name that turns out not to matter."""
        rating = self._rating(memory)
        if standing := self._standing_lane(memory):
            return self._standing(memory, rating, *standing)
        if memory.kind == Kind.SKILL:
            return self._skill(memory, rating)
        return self._related(memory, rating)

    def with_important_limited(self, memories: list[ContextCandidate]) -> list[ContextCandidate]:
        """Those past the lane's limit become ordinary results, or weak matches."""
        kept: Counter[str] = Counter()
        demoted = {}
        important = [one for one in memories if one.lane == Lane.IMPORTANT and not one.skip]
        for one in diversified(important):
            reason = next((reason for reason in ALWAYS_IMPORTANT if reason in one.reasons), "")
            is_similar = one.similarity >= LEAST_SIMILARITY and kept.total() < MOST_IMPORTANT
            if is_similar or kept[reason] < ALWAYS_IMPORTANT.get(reason, 0) or one.led_to:
                kept[reason] += 1
                continue
            hit = self.hits.get(one.id)
            skip = None if one.id in self.latest else self._skip_if_weak(hit)
            score = hit.score if hit else 0.0
            demoted[one] = replace(one, lane=Lane.RECALLED, score=score, skip=skip)
        return [demoted.get(one, one) for one in memories]

    def passages(self) -> Iterator[ContextCandidate]:
        """A document's passages make one candidate, so that each id is listed once."""
        documents: dict[UUID, list[Hit]] = defaultdict(list)
        for hit in self.selection.hits:
            if hit.source == "document":
                documents[hit.id].append(hit)
            elif hit.source == "message":
                yield self._passage(hit, Lane.MESSAGES, hit.record, hit.start)
        for best, *others in documents.values():
            strong = [hit for hit in others if not self._skip_if_weak(hit)]
            yield self._passage(best, Lane.EVIDENCE, (best, *strong)[:MOST_PASSAGES], 0)

    def _rating(self, memory: ContextRow) -> _Rating:
        """Its similarity to the task, raised if an entity, a name or a cause leads to it."""
        hit, baseline = self.hits.get(memory.id), self.selection.baseline
        rescaled = max((memory.cosine - baseline) / (1 - baseline), 0) if memory.cosine else 0.0
        similarity = max(rescaled, hit.relevance if hit else 0)
        rating = _Rating(similarity, similarity, tuple(hit.reasons) if hit else ())
        names = [key for key in memory.entity_keys if key in self.rare_entities]
        if not self.task_entities.isdisjoint(names):
            rating = rating.boosted("entity")
        names += salience.capitalised(memory.text) if memory.has_rare_name else []
        seeds = [seed for name in names if (seed := self.selection.seeds_by_name.get(name))]
        if seeds and memory.id not in self.seed_ids:
            relevance = max(seed.relevance for seed in seeds) * SHARED_ENTITY_SHARE
            rating = rating.at_least(relevance, "shared_entity")
        if cause := self.causes.get(memory.id):
            relevance = self.hits[str(cause.seed_id)].relevance * CAUSE_SHARE**cause.depth
            rating = rating.at_least(relevance + self.selection.asks_why, "cause")
        return rating

    def _standing_lane(self, memory: ContextRow) -> tuple[Lane, str] | None:
        """The lane and the reason for a memory that is a candidate whatever the task is."""
        if memory.is_labelled or memory.status != Status.ACTIVE:
            return None
        usual = POLICY[memory.kind].lane
        if usual == Lane.RULES:
            return Lane.RULES, "standing_rule"
        if memory.subject and memory.kind in PROFILE_KINDS:
            return Lane.PROFILE, "profile"
        if memory.pinned and usual != Lane.SKILLS:
            return Lane.PINS, "pinned"
        if memory.form == "checkpoint":
            return Lane.STATE, "checkpoint"
        if memory.form == "recap" and self.call.tier is not None:
            return Lane.RECAP, "recap"
        if memory.kind == Kind.DECISION:
            return (Lane.STATE, "recent_decision") if memory.id in self.recent_decisions else None
        if usual == Lane.STATE:
            return Lane.STATE, "open"
        return (Lane.PREFERENCES, "preference") if usual == Lane.PREFERENCES else None

    def _standing(
        self, memory: ContextRow, rating: _Rating, lane: Lane, reason: str
    ) -> ContextCandidate:
        bonus = 0.2 * memory.importance + 0.05 * memory.pinned + (reason == "checkpoint")
        rating = _Rating(rating.score + bonus, rating.similarity, (reason, *rating.reasons))
        if memory.due_at or memory.valid_until:
            rating = rating.boosted("due", salience.urgency(memory, self.call.now))
        if lane == Lane.PROFILE:
            # An allergy must not be what a small budget leaves out.
            rating = rating.boosted("caution", salience.is_caution(memory))
            rating = rating._replace(score=rating.score + memory.pinned)
        is_above_tier = lane == Lane.RECAP and not PRESETS[self.call.tier].recap
        return self._candidate(memory, lane, rating, SkipReason.TIER if is_above_tier else None)

    def _skill(self, memory: ContextRow, rating: _Rating) -> ContextCandidate:
        record = self.selection.track_records.get(memory.id, TrackRecord())
        skip = SKILL_SKIPS.get(record.standing)
        if self.call.request.query and rating.similarity < LEAST_RELEVANCE and not memory.pinned:
            skip = SkipReason.WEAK
        score = (rating.similarity + 0.01) * record.reliability
        reasons = ("approved" if record.approved else "verified", *rating.reasons)
        rating = _Rating(score, rating.similarity, reasons)
        return self._candidate(memory, Lane.SKILLS, rating, skip)

    def _related(self, memory: ContextRow, rating: _Rating) -> ContextCandidate | None:
        # An episode or a summary only quotes other records, which get these boosts themselves.
        if not memory.is_labelled and memory.kind not in SUMMARY_KINDS:
            urgency = salience.urgency(memory, self.call.now)
            rating = (
                rating.boosted("due" if salience.has_deadline(memory) else "dated", urgency)
                .boosted("important", memory.importance >= IMPORTANT)
                .boosted("caution", salience.is_caution(memory))
            )
        lane, skip, (score, similarity, reasons) = Lane.RECALLED, None, rating
        if self.call.request.topic and memory.topic.lower() == self.topic:
            score, reasons = similarity + LEAST_RELEVANCE, (*reasons, "topic")
        elif self._is_important(memory, reasons):
            lane = Lane.IMPORTANT
        elif memory.id in self.latest:
            score = memory.importance * round(freshness(memory, self.call.now), 2)
            reasons = (*reasons, "recent")
        elif hit := self.hits.get(memory.id):
            score, skip = hit.score, self._skip_if_weak(hit)
        else:
            return None
        return self._candidate(memory, lane, _Rating(score, similarity, reasons), skip)

    def _is_important(self, memory: ContextRow, reasons: Sequence[str]) -> bool:
        """Naming the task's entity counts only for a rare entity, and not for a seed."""
        found = {*BOOSTS, "shared_entity", "cause"}.intersection(reasons)
        # Search gives this reason too, for an entity however common.
        if memory.id in self.seed_ids or self.task_entities.isdisjoint(memory.entity_keys):
            found.discard("entity")
        return bool(found)

    def _candidate(
        self, memory: ContextRow, lane: Lane, rating: _Rating, skip: SkipReason | None
    ) -> ContextCandidate:
        is_off_topic = self.topic and memory.topic.lower() not in ("", self.topic)
        cause = self.causes.get(memory.id)
        return ContextCandidate(
            memory.id,
            "memory",
            memory,
            memory.scope,
            lane,
            *rating,
            SkipReason.OTHER_TOPIC if is_off_topic and lane not in LANES_OF_EVERY_TOPIC else skip,
            led_to=str(cause.effect_id) if cause else "",
            task=self.selection.task_states.get(memory.id),
            track_record=self.selection.track_records.get(memory.id)
            if lane == Lane.SKILLS
            else None,
        )

    def _passage(self, hit: Hit, lane: Lane, record: Any, start: int) -> ContextCandidate:
        return ContextCandidate(
            str(hit.id),
            hit.source,
            record,
            hit.scope,
            lane,
            score=hit.score,
            reasons=tuple(hit.reasons),
            skip=self._skip_if_weak(hit),
            match_start=start,
        )

    def _skip_if_weak(self, hit: Hit | None) -> SkipReason | None:
        if hit is None:
            return SkipReason.WEAK
        lags = hit.score < LAGGING_SHARE * self.best_scores[hit.source]
        least = LEAST_LAGGING_RELEVANCE if lags else LEAST_RELEVANCE
        return SkipReason.WEAK if hit.relevance < least else None

    def _newest(self, kind: str, most: int, since: datetime | None = None) -> set[str]:
        dated = [
            (self.call.now - one.occurred_at, one.id)
            for one in self.selection.memories
            if one.kind == kind and not one.is_labelled and (not since or one.occurred_at > since)
        ]
        return {memory_id for _, memory_id in sorted(dated)[:most]}


def _with_edges_applied(
    memories: list[ContextCandidate], selection: Selection
) -> list[ContextCandidate]:
    """Mark the disputed and the flagged. Of those that say the same, keep the earliest lane's."""
    rows = {one.id: one.memory for one in memories}
    disputed: set[str] = set()
    originals = {}
    for source, type, target in selection.edges:
        if type == EdgeType.CONTRADICTS and source in rows and target in rows:
            disputed |= {source, target}
        elif type == EdgeType.RESTATES and target in rows and rows[target].kind not in RULES:
            originals[source] = rows[target]
    memories = [replace(one, disputed=True) if one.id in disputed else one for one in memories]
    flagged = selection.changed_causes
    memories = [
        replace(one, has_changed_cause=True) if one.id in flagged else one for one in memories
    ]
    seen, duplicates = set(), {}
    for one in sorted(memories, key=lambda one: LANE_ORDER[one.lane]):
        if not one.skip and one.lane != Lane.RULES:
            original = originals.get(one.id, one.memory)
            reason = one.memory.reason or original.reason
            content = (original.kind, original.text, reason, original.body, *original.paths)
            if content in seen:
                duplicates[one] = replace(one, skip=SkipReason.DUPLICATE)
            seen.add(content)
    return [duplicates.get(one, one) for one in memories]


def _with_conversation(
    passages: list[ContextCandidate], call: ContextCall, selection: Selection
) -> list[ContextCandidate]:
    """Add the unread and the recent messages. One that search also found stays one candidate."""
    by_id = {(one.source, one.id): one for one in passages}
    for message in selection.unread_messages:
        key = ("message", str(message.id))
        one = by_id.get(key) or _message(message, Lane.MESSAGES, call.scope)
        by_id[key] = replace(one, reasons=(*one.reasons, "unread"), skip=_skip_if_empty(one.record))
    for message in selection.recent_messages:
        key = ("message", str(message.id))
        one = by_id.get(key) or _message(message, Lane.RECENT, message.conversation.scope)
        skips = {one.lane: one.skip, Lane.RECENT: _skip_if_empty(message)}
        paid_by = tuple(lane for lane, skip in skips.items() if not skip)
        reasons, skip = _leading_with("recent", one.reasons), None if paid_by else SkipReason.EMPTY
        by_id[key] = replace(one, lane=Lane.RECENT, paid_by=paid_by, reasons=reasons, skip=skip)
    return list(by_id.values())


def _message(message: Message, lane: Lane, scope: Scope) -> ContextCandidate:
    return ContextCandidate(str(message.id), "message", message, scope, lane)


def _skip_if_empty(message: Message) -> SkipReason | None:
    return None if without_served_context(message.content).strip() else SkipReason.EMPTY


def _caller_lanes(call: ContextCall) -> Iterator[ContextCandidate]:
    for index, given in enumerate(call.request.lanes):
        skip = None if given.text.strip() else SkipReason.EMPTY
        yield ContextCandidate(
            given.name, "caller", given, None, Lane.CALLER, -index, reasons=("given",), skip=skip
        )


def _leading_with(reason: str, reasons: Sequence[str]) -> tuple[str, ...]:
    return (reason, *(other for other in reasons if other != reason))
