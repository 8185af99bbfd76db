"""Reads the next events for all of an organisation's waiting sockets at once."""

import asyncio
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from rest_framework.utils.encoders import JSONEncoder

from lorecore import limits
from lorecore.errors import Problem
from memory import access
from memory.api import feed
from memory.api.threads import SOCKETS, in_thread
from permissions.actor import Actor
from permissions.models import Event, Organisation

# Sockets that are all far behind share this many events in one batch.
MOST_EVENTS = 20_000

Headers = Mapping[str, str]
# Authenticates each socket again from its handshake headers.
LoadActors = Callable[[Sequence[Headers]], list[Actor | Problem]]


@dataclass
class Subscriber:
    headers: Headers
    # The number of the last event that has been read for it.
    sequence: int
    rule: access.EventRule = field(default_factory=access.EventRule)


class Delivery(NamedTuple):
    frames: list[str]
    sequence: int
    has_more: bool = False


class BatchReader:
    """Sockets that ask while a batch is being read are served together in the next batch."""

    def __init__(self, organisation: Organisation, load_actors: LoadActors) -> None:
        self._organisation = organisation
        self._load_actors = load_actors
        self._waiting: list[tuple[Subscriber, asyncio.Future]] = []
        self._running: asyncio.Task | None = None

    async def next_for(self, subscriber: Subscriber) -> Delivery:
        answer = asyncio.get_running_loop().create_future()
        self._waiting.append((subscriber, answer))
        if self._running is None or self._running.done():
            self._running = asyncio.create_task(self._run())
        outcome = await answer
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def _run(self) -> None:
        while self._waiting:
            taken, self._waiting = self._waiting, []
            subscribers = [subscriber for subscriber, _ in taken]
            outcomes: Sequence[Delivery | Exception]
            try:
                outcomes = await in_thread(
                    SOCKETS, read_batch, self._organisation, self._load_actors, subscribers
                )
            except Exception as error:
                # Each socket raises it again in `next_for`.
                outcomes = [error] * len(taken)
            for (_, answer), outcome in zip(taken, outcomes, strict=True):
                if not answer.cancelled():
                    answer.set_result(outcome)


def read_batch(
    organisation: Organisation, load_actors: LoadActors, subscribers: Sequence[Subscriber]
) -> list[Delivery | Problem]:
    until = feed.head(organisation)
    actors = load_actors([subscriber.headers for subscriber in subscribers])
    outcomes: list[Delivery | Problem] = []
    behind = {}
    for place, (subscriber, actor) in enumerate(zip(subscribers, actors, strict=True)):
        outcomes.append(actor if isinstance(actor, Problem) else Delivery([], subscriber.sequence))
        if isinstance(actor, Actor) and subscriber.sequence < until:
            behind[place] = access.Follower(actor, subscriber.rule, subscriber.sequence)
    if not behind:
        return outcomes

    @cache
    def frame(event: Event) -> str:
        return frame_of(feed.present_event(event))

    limit = min(max(MOST_EVENTS // len(behind), 1), limits.PAGE)
    found = access.next_events(organisation, list(behind.values()), until=until, limit=limit)
    for place, events in zip(behind, found, strict=True):
        is_full = len(events) == limit
        sequence = (events[-1].sequence or 0) if is_full else until
        outcomes[place] = Delivery(list(map(frame, events)), sequence, has_more=is_full)
    return outcomes


def frame_of(event: feed.EventShape) -> str:
    return json.dumps(event, cls=JSONEncoder)
