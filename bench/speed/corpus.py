"""Many distinct memories in natural language, made from the sentences of the public chats."""

import random
import re

import numpy as np

from bench.recall.datasets import Chat
from bench.recall.offline import Cache
from memory.inference import get_embedder
from memory.inference.embedder import unit_length

SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
FEWEST_WORDS = 5
MOST_WORDS = 24
MOST_SENTENCES = 15_000
# Halves are joined from this close together, so that the result keeps to one subject.
NEARBY = 100
# The length of the random part of a blended vector, whose other part has length 1.
NOISE = 0.5


def sentences(chats: list[Chat]) -> list[str]:
    """An even sample of the distinct ones, in their order."""
    found: dict[str, None] = {}
    for chat in chats:
        for turn in (turn for turns in chat.conversations for turn in turns):
            for sentence in SENTENCE_END.split(turn["content"].replace("*", "")):
                words = sentence.lstrip("-# ").split()[:MOST_WORDS]
                if len(words) >= FEWEST_WORDS:
                    found[" ".join(words)] = None
    distinct = list(found)
    kept = random.Random(0).sample(range(len(distinct)), min(len(distinct), MOST_SENTENCES))
    return [distinct[place] for place in sorted(kept)]


def memories(chats: list[Chat], count: int, cache: Cache) -> list[tuple[str, np.ndarray]]:
    """Texts and their vectors, shuffled.

    The sentences are embedded. Each of the rest is the first half of one and the second half of
    another, and its vector is a blend of theirs, with noise.
    """
    embedder, texts = get_embedder(), sentences(chats)
    name = embedder.name
    vectors = [cache.get(f"{name}|{text}", lambda t=text: embedder.embed([t])) for text in texts]
    made = dict(zip(texts, vectors, strict=True))
    draw = np.random.default_rng(0)
    while len(made) < count:
        first = draw.integers(len(texts))
        second = first - draw.integers(1, NEARBY)
        head, tail = texts[first].split(), texts[second].split()
        blend = unit_length(vectors[first] + vectors[second])
        blend += NOISE * unit_length(draw.normal(size=len(blend)))
        text = " ".join(head[: len(head) // 2] + tail[len(tail) // 2 :])
        made.setdefault(text, unit_length(blend))
    return random.Random(0).sample(list(made.items()), count)


def questions(chats: list[Chat], count: int = 200) -> list[str]:
    asked = [question.text for chat in chats for question in chat.questions]
    return random.Random(0).sample(asked, min(count, len(asked)))
