"""Splits conversations into segments on one topic, and stores an episode for each."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from django.db.models import F
from django.utils import timezone

from memory import access
from memory.access import withheld
from memory.kinds import Kind
from memory.models import Conversation, Message, MessageRole
from memory.search.statement_vectors import statement_vectors
from memory.upkeep.run import Run
from memory.upkeep.summarize import composing, sentences
from memory.write import summaries
from memory.write.drafts import Draft, Origin, Passage

# The schedule leaves a conversation alone until it has been quiet for this long.
QUIET = timedelta(hours=1)
LONG_PAUSE = timedelta(hours=3)
MESSAGES_AT_A_TIME = 200
LONGEST_EPISODE = 40
# Messages compared on each side of a possible cut, and the cosine under which it is one.
WINDOW = 4
NEW_TOPIC = 0.3
FEWEST_WORDS = 8
FEWEST_WORDS_IN_A_SENTENCE = 3
MOST_SENTENCES = 4
MOST_READ_OF_A_MESSAGE = 20


class Spoken(NamedTuple):
    message: Message
    spans: list[tuple[int, int]]

    @property
    def texts(self) -> list[str]:
        return [self.message.content[start:end] for start, end in self.spans]


def work(run: Run) -> Iterator[None]:
    waiting = access.conversations(run.actor(system=True)).filter(
        message_count__gt=F("messages_in_episodes"), stamp={}
    )
    if run.job.requested_by_id is None:
        waiting = waiting.filter(updated_at__lt=timezone.now() - QUIET)
    for (conversation,) in run.batches("episodes", waiting, size=1):
        run.mention("conversations", [conversation])
        while not run.dry_run and conversation.messages_in_episodes < conversation.message_count:
            if not _cut_next(run, conversation):
                break
            conversation.refresh_from_db(fields=["messages_in_episodes"])
        yield


def _cut_next(run: Run, conversation: Conversation) -> bool:
    system = run.actor(system=True)
    rest = access.messages(system).filter(
        conversation=conversation,
        position__gte=conversation.messages_in_episodes,
        position__lt=conversation.message_count,
        role__in=[MessageRole.USER, MessageRole.ASSISTANT],
    )
    messages = withheld.as_searched(rest.order_by("position")[:MESSAGES_AT_A_TIME])
    segments = segments_of([spoken for spoken in map(_spoken, messages) if spoken.spans])
    if len(messages) == MESSAGES_AT_A_TIME and len(segments) > 1:
        # Its topic may go on past this window, so it is read again with the next.
        cut = segments.pop()[0].message.position
        messages = [message for message in messages if message.position < cut]
    drafts = [draft for one in segments if (draft := _episode(run, conversation, one))]
    is_stored = summaries.store_episodes(
        actor=system, conversation=conversation, messages=messages, drafts=drafts
    )
    if is_stored and drafts:
        cited = access.citations(system).filter(message__in=messages).values("memory")
        episodes = access.memories(system).filter(id__in=cited, provenance__form="episode")
        run.mention("episodes", episodes.only("id"))
    return is_stored


def _spoken(message: Message) -> Spoken:
    spans = [
        (start, end)
        for start, end in sentences.spans_of(message.content)[:MOST_READ_OF_A_MESSAGE]
        if len(sentences.words_of(message.content[start:end])) >= FEWEST_WORDS_IN_A_SENTENCE
    ]
    return Spoken(message, spans)


def segments_of(turns: Sequence[Spoken]) -> list[list[Spoken]]:
    """Split at a long pause, or at the user turn where the text before and after differs most."""
    if not turns:
        return []
    texts = [" ".join(turn.texts) for turn in turns]
    by_text = statement_vectors(
        [
            (text, turn.message.id if text == turn.message.content else None)
            for text, turn in zip(texts, turns, strict=True)
        ]
    )
    vectors = np.array([by_text[text] for text in texts], dtype=np.float32)
    openings = [place for place, turn in enumerate(turns) if turn.message.role == MessageRole.USER]
    alike = {
        place: _alike_across(vectors, place) for place in openings if 2 <= place < len(turns) - 1
    }
    cuts = [0]
    for place, (before, turn) in enumerate(pairwise(turns), start=1):
        nearby = [value for other, value in alike.items() if abs(other - place) < WINDOW]
        turns_away = place in alike and alike[place] == min(nearby) and alike[place] < NEW_TOPIC
        has_paused = turn.message.at - before.message.at > LONG_PAUSE
        if turns_away or has_paused or place - cuts[-1] >= LONGEST_EPISODE:
            cuts.append(place)
    return [list(turns[start:end]) for start, end in pairwise([*cuts, len(turns)])]


def _alike_across(vectors: np.ndarray, place: int) -> float:
    before = vectors[max(place - WINDOW, 0) : place].sum(axis=0)
    after = vectors[place : place + WINDOW].sum(axis=0)
    return float(before @ after / (np.linalg.norm(before) * np.linalg.norm(after)))


def _episode(run: Run, conversation: Conversation, segment: list[Spoken]) -> Draft | None:
    said = " ".join(text for turn in segment for text in turn.texts)
    if len(segment) < 2 or len(sentences.words_of(said)) < FEWEST_WORDS:
        return None
    messages = [turn.message for turn in segment]
    quoted: dict[Message, list[tuple[int, int]]] = {}
    words = composing.in_prose(run, "episode", messages)
    if words is None:
        words, quoted = _in_own_words(segment)
    # An empty passage cites a message that the episode is based on but does not quote.
    passages = [Passage(one.id, *span) for one in messages for span in quoted.get(one, [(0, 0)])]
    is_private = not conversation.shared
    return Draft(
        scope=run.scope.label,
        subject=conversation.subject,
        kind=Kind.EPISODE,
        text=words.text,
        occurred_at=messages[-1].at,
        origin=Origin(
            provenance=words.provenance("episode"),
            passages=passages,
            unless_erased=True,
            private_to=conversation.person if is_private else None,
            private_agent=conversation.autonomous_agent if is_private else None,
        ),
    )


def _in_own_words(segment: list[Spoken]) -> tuple[composing.SummaryText, dict]:
    """Quote the users. An assistant's sentence, out of context, would make a proposal look true."""
    turns = [turn for turn in segment if turn.message.role == MessageRole.USER] or segment
    pieces = [
        (turn.message, span, text)
        for turn in turns
        for span, text in zip(turn.spans, turn.texts, strict=True)
    ]
    has_several_speakers = len({turn.message.name for turn in turns}) > 1
    lines = []
    quoted: dict[Message, list[tuple[int, int]]] = {}
    for place in sentences.choose([text for _, _, text in pieces], MOST_SENTENCES):
        message, span, text = pieces[place]
        speaker = f"{message.name}: " if has_several_speakers and message.name else ""
        lines.append((speaker + text, [message]))
        quoted.setdefault(message, []).append(span)
    return composing.SummaryText(lines), quoted
