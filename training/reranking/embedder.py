"""Fine-tune MiniLM to embed messages: python -m training.reranking.embedder

Only the messages' side is trained. Questions keep MiniLM's own vectors, so a search embeds its
query once, and compares it with memories, documents and messages alike.
"""

import argparse
import os
import random
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import django
import numpy as np
import torch
from safetensors.numpy import save_file
from torch import Tensor
from torch.nn import functional

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "teamlore.settings")
django.setup()

from memory.inference import english_embedder, hub  # noqa: E402
from memory.search.passages import passages  # noqa: E402
from memory.search.query_embedding import embed_query  # noqa: E402
from memory.search.terms import terms  # noqa: E402
from training.extraction.examples import read_examples  # noqa: E402
from training.minilm import MiniLM, pooled  # noqa: E402
from training.optimiser import adamw_step  # noqa: E402
from training.reranking import chats  # noqa: E402
from training.reranking.chats import Chat  # noqa: E402

EPOCHS = 2
LEARNING_RATE = 2e-3
SCALE = 20
SPEAKER_BONUS = 2
# A message is also kept away from the questions of this many earlier batches.
EARLIER_BATCHES = 12
EARLIER_WEIGHT = 0.15
# Technical text must stay near MiniLM's own vectors, or real transcripts are found less well.
ANCHOR_WEIGHT = 5
REMARKS_PER_BATCH = 16
PASSAGES_PER_BATCH = 5
REMARKS = Path(__file__).parents[1] / "extraction" / "messy"
MANUAL = Path(__file__).parents[2] / "docs"
NAMES = (
    "Adam Alice Amy Ben Carlos Chloe Daniel David Elena Emma Ethan Fatima Grace Hannah Henry Ian "
    "Jack Julia Karen Kevin Laura Leo Lucy Mark Maya Michael Nina Oliver Paul Priya Rachel Robert "
    "Ryan Sarah Sophie Tom Victor Wei Yusuf Zoe"
)
# Real messages wrap their news in small talk, which the model must learn to pass over.
OPENINGS = (
    *("Thanks, {}!", "Hey {}!", "Hi {}, good to hear from you.", "Wow, that sounds great!"),
    *("That's so cool, {}.", "Oh no, sorry to hear that.", "Yeah, totally."),
    *("I know what you mean.", "Good for you, {}!", "Ha, I love that."),
    "Agreed, it really matters.",
)
CLOSINGS = (
    *("How about you?", "What's new with you?", "It was amazing!", "I'm so glad.", "Talk soon!"),
    *("It means a lot to me.", "Let me know what you think.", "Anyway, how are things?"),
)


def batches(rng: random.Random) -> list[Chat]:
    """Two chats of a kind make one, with the same speakers, so that names give nothing away."""
    every, made = chats.read(), []
    for has_names in (True, False):
        alike = [chat for chat in every if bool(chat.messages[0][0]) == has_names]
        rng.shuffle(alike)
        for start in range(0, len(alike), 2):
            names, batch = rng.sample(NAMES.split(), 2), Chat()
            for chat in alike[start : start + 2]:
                append_as(batch, chat, names, rng)
            made.append(batch)
    return rng.sample(made, len(made))


def append_as(batch: Chat, chat: Chat, names: list[str], rng: random.Random) -> None:
    speakers = dict.fromkeys(name for name, _ in chat.messages if name)
    new_names = dict(zip(speakers, names, strict=False))

    def renamed(text: str) -> str:
        return re.sub(r"\w+", lambda word: new_names.get(word[0], word[0]), text)

    offset = len(batch.messages)
    for question, evidence in chat.questions:
        batch.questions.append((renamed(question), [offset + place for place in evidence]))
    for name, content in (map(renamed, message) for message in chat.messages):
        if name and rng.random() < 0.3:
            content = f"{rng.choice(OPENINGS).format(names[name == names[0]])} {content}"
        if name and rng.random() < 0.2:
            content = f"{content} {rng.choice(CLOSINGS)}"
        batch.messages.append((name, content))


def other_signals(batch: Chat) -> Tensor:
    """Roughly what keywords and speakers add in a search. The vectors learn what those miss."""
    names = {term for name, _ in batch.messages for term in terms(name)}
    said = [(name, set(terms(content))) for name, content in batch.messages]
    rows = []
    for question, _ in batch.questions:
        asked = set(terms(question)) - names
        shared = np.array([len(asked & words) for _, words in said]) / max(len(asked), 1) ** 0.5
        is_named = np.array([bool(name) and name in question for name, _ in said])
        rows.append(shared + SPEAKER_BONUS * is_named)
    return torch.tensor(np.array(rows), dtype=torch.float32)


def technical_texts(rng: random.Random) -> Iterator[list[str]]:
    """For each batch: what people tell coding agents, and Markdown such as those answer with."""
    remarks = [" ".join(point.text for point in each.points) for each in read_examples(REMARKS)]
    pages = [file.read_text("utf-8") for file in sorted(MANUAL.glob("*.md"))]
    markdown = [page[start:end] for page in pages for start, end in passages(page, 500)]
    while True:
        yield rng.sample(remarks, REMARKS_PER_BATCH) + rng.sample(markdown, PASSAGES_PER_BATCH)


def train(steps: list[Chat], anchors: Iterator[list[str]]) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model, embedder = MiniLM(hub.MINILM), english_embedder(wait=True)
    optimise = adamw_step(model.trained.values(), lr=LEARNING_RATE, steps=len(steps), warm_up=4)
    earlier: deque[Tensor] = deque(maxlen=EARLIER_BATCHES)
    for batch, technical in zip(steps, anchors, strict=False):
        asked = [embed_query(question, embedder).vector for question, _ in batch.questions]
        questions = torch.from_numpy(np.array(asked))
        messages = model.encode([chats.headed(*message) for message in batch.messages], pooled)
        logits = SCALE * questions @ messages.T
        is_right = torch.zeros_like(logits, dtype=torch.bool)
        for row, (_, evidence) in zip(is_right, batch.questions, strict=True):
            row[evidence] = True
        fused = logits + other_signals(batch)
        wrong = fused.masked_fill(is_right, -torch.inf).logsumexp(1, keepdim=True)
        loss = ((functional.softplus(wrong - fused) * is_right).sum(1) / is_right.sum(1)).mean()
        if earlier:
            unrelated = (SCALE * messages @ torch.cat(list(earlier)).T).logsumexp(1)
            loss += EARLIER_WEIGHT * functional.softplus(unrelated - logits)[is_right].mean()
        kept = model.encode(technical, pooled) * torch.from_numpy(embedder.embed(technical))
        optimise(loss + ANCHOR_WEIGHT * (1 - kept.sum(1)).mean())
        earlier.append(questions)
    return model.trained_weights()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=hub.MESSAGE_WEIGHTS)
    options = parser.parse_args()
    rng = random.Random(0)
    steps = [batch for _ in range(EPOCHS) for batch in batches(rng)]
    save_file(train(steps, technical_texts(rng)), options.output)


if __name__ == "__main__":
    main()
