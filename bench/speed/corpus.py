"""Many distinct, natural memories: the sentences of the public chats."""

import random
import re

from bench.recall.datasets import Chat

SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
FEWEST_WORDS = 5
MOST_WORDS = 24


def sentences(chats: list[Chat], count: int) -> list[str]:
    """When the chats run out, the first half of one sentence is joined to the second of another."""
    found: dict[str, None] = {}
    for chat in chats:
        for turn in (turn for turns in chat.conversations for turn in turns):
            for sentence in SENTENCE_END.split(turn["content"].replace("*", "")):
                words = sentence.lstrip("-# ").split()[:MOST_WORDS]
                if len(words) >= FEWEST_WORDS:
                    found[" ".join(words)] = None
    draw = random.Random(0)
    natural = [sentence.split() for sentence in found]
    while len(found) < count:
        first = draw.randrange(len(natural))
        # From close by, so that it keeps to one subject.
        head, tail = natural[first], natural[first - draw.randint(1, 200)]
        found[" ".join(head[: len(head) // 2] + tail[len(tail) // 2 :])] = None
    return draw.sample(list(found), count)


def questions(chats: list[Chat], count: int = 300) -> list[str]:
    asked = [question.text for chat in chats for question in chat.questions]
    return random.Random(0).sample(asked, min(count, len(asked)))
