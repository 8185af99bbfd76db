"""Extraction by a language model, with the local extractor behind it."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from memory.capture.drafts import Draft, Excerpt, Extraction, Extractor, Turn
from memory.capture.llm_evidence import draft_from
from memory.capture.quick.proposals import SPEAKING_ROLES
from memory.providers import llm
from memory.providers.llm.settings import Endpoint
from memory.providers.prompts.extraction import EXTRACT
from memory.served import without_served_context
from permissions.models import Scope

MAX_NEW_TURNS = 30
MAX_EARLIER_TURNS = 4
# The part of each request that is kept for earlier turns.
EARLIER_SHARE = 0.25
URGENT_SECONDS = 30


def extractor_for(scope: Scope, *, local: Extractor, urgent: bool = False) -> Extractor:
    """The extractor for this scope's conversations.

    `urgent` is for a caller who is waiting. Otherwise the extractor may raise `llm.CapReached`,
    and the messages should stay unread until its `retry_at`.
    """
    endpoint = llm.configured()
    if endpoint is None or not llm.usable(scope):
        return local
    return LanguageModelExtractor(scope, endpoint, local, urgent)


@dataclass(frozen=True)
class LanguageModelExtractor:
    scope: Scope
    endpoint: Endpoint
    local: Extractor
    urgent: bool

    def __call__(self, excerpt: Excerpt) -> Extraction:
        turns = [*excerpt.earlier, *excerpt.new]
        sendable = {turn.id for turn in llm.may_send(self.scope, turns)}
        whole = {turn.id: turn for turn in turns}
        deadline = time.monotonic() + (URGENT_SECONDS if self.urgent else math.inf)
        left = {turn.id for turn in excerpt.new} - sendable
        notice = "Restricted text is kept from the language model." if left else ""
        drafts: list[Draft] = []
        batches = list(self._batches(excerpt, sendable))
        for position, batch in enumerate(batches):
            try:
                drafts += self._read(batch, whole, within=deadline - time.monotonic())
            except llm.NoAnswer as error:
                # Waiting after the first batch would pay for that one twice.
                if self._waits_out(error) and position == 0:
                    raise
                left |= {turn.id for later in batches[position:] for turn in later.new}
                notice = str(error)
                break
        kept = {
            (draft.kind, draft.text.casefold()): draft
            for draft in drafts
            if draft.source_ids[0] not in left
        }
        if not left:
            return Extraction(drafts=list(kept.values()))
        return Extraction(
            drafts=[*kept.values(), *self._read_locally(excerpt, left)],
            notice=f"{notice} The local models stood in.",
        )

    def _waits_out(self, error: llm.NoAnswer) -> bool:
        return isinstance(error, llm.CapReached) and self.endpoint.waits_at_cap and not self.urgent

    def _read(self, batch: Excerpt, whole: dict[str, Turn], *, within: float) -> list[Draft]:
        if within <= 0:
            raise llm.NoAnswer("The language model was too slow for a caller who was waiting.")
        material = {"earlier": batch.earlier, "new": batch.new}
        answer = llm.ask(EXTRACT, scope=self.scope, material=material, within=within)
        drafts = (draft_from(item, batch, whole, self.endpoint.name) for item in answer.items)
        return [draft for draft in drafts if draft]

    def _read_locally(self, excerpt: Excerpt, turn_ids: set[str]) -> list[Draft]:
        first = next(at for at, turn in enumerate(excerpt.new) if turn.id in turn_ids)
        rest = Excerpt(earlier=[*excerpt.earlier, *excerpt.new[:first]], new=excerpt.new[first:])
        return [draft for draft in self.local(rest).drafts if draft.source_ids[0] in turn_ids]

    def _batches(self, excerpt: Excerpt, sendable: set[str]) -> Iterator[Excerpt]:
        """Requests that fit the model. A long turn is cut into parts that share its id."""
        for_earlier = int(self.endpoint.max_characters * EARLIER_SHARE)
        for_new = self.endpoint.max_characters - for_earlier
        before = list(_parts(excerpt.earlier, sendable, for_new))
        batch: list[Turn] = []
        for part in _parts(excerpt.new, sendable, for_new):
            size = sum(len(turn.text) for turn in [*batch, part])
            if size > for_new or len(batch) == MAX_NEW_TURNS:
                yield Excerpt(earlier=_tail(before, for_earlier), new=batch)
                before, batch = [*before[-MAX_EARLIER_TURNS:], *batch], []
            batch.append(part)
        if batch:
            yield Excerpt(earlier=_tail(before, for_earlier), new=batch)


def _parts(turns: Sequence[Turn], sendable: set[str], longest: int) -> Iterator[Turn]:
    for turn in turns:
        # Tool output and system prompts yield no memories, so they are not sent.
        if turn.role not in SPEAKING_ROLES or turn.id not in sendable:
            continue
        text = without_served_context(turn.text).strip()
        while text:
            end = len(text) if len(text) <= longest else _last_break(text[:longest])
            yield replace(turn, text=text[:end])
            text = text[end:].lstrip()


def _last_break(text: str) -> int:
    for mark in ("\n", ". ", "。", " "):
        if (position := text.rfind(mark, len(text) // 2)) > 0:
            return position + 1
    return len(text)


def _tail(turns: Sequence[Turn], characters: int) -> list[Turn]:
    """The end of what was said, since that is what a reply answers."""
    kept: list[Turn] = []
    for turn in reversed(turns[-MAX_EARLIER_TURNS:]):
        if characters > 0:
            kept.insert(0, replace(turn, text=turn.text[-characters:]))
        characters -= len(turn.text)
    return kept
