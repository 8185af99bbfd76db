"""Rebuild the tagger's weights: python -m training.extraction.train"""

import argparse
import random
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.numpy import save_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from memory.capture.pieces import pieces_of
from memory.capture.quick import layout
from memory.inference import hub
from training.encoder import Encoder, dropout
from training.extraction.examples import Example, Point, Variations, read_examples
from training.optimiser import adamw_step

TOKENS_PER_BATCH = 448
LEARNING_RATE = 1.5e-3
SEED = 7
RANK = 16
# The lowest layers need no change, and leaving them frozen saves their backward pass.
FIRST_ADAPTED_LAYER = 3


class Tagger(Encoder):
    """DeBERTa-v3 with a head that scores every token."""

    def __init__(self) -> None:
        super().__init__(hub.TAGGER_BASE, rank=RANK, first_adapted=FIRST_ADAPTED_LAYER)
        weight = torch.randn(layout.WIDTH, self.config["hidden_size"]) * 0.01
        self.trained["head.weight"] = weight.requires_grad_()
        self.trained["head.bias"] = torch.zeros(layout.WIDTH, requires_grad=True)

    def __call__(self, ids: Tensor) -> Tensor:
        states = dropout(self.run(dropout(self.embed(ids)), ids > 0, self.layers))
        return functional.linear(states, self.trained["head.weight"], self.trained["head.bias"])


@dataclass
class Piece:
    positions: range
    point: int
    is_reason: bool


@dataclass
class Encoded:
    tokens: list[int]
    points: tuple[Point, ...]
    pieces: list[Piece]


def encode(example: Example, tokenizer: Tokenizer) -> Encoded:
    def ids(text: str) -> list[int]:
        return list(tokenizer.encode(text.strip(), add_special_tokens=False).ids)

    parts = [
        (ids(piece), number, is_reason)
        for number, point in enumerate(example.points)
        for text, is_reason in ((point.text, False), (point.reason, True))
        for piece in pieces_of(text)
    ]
    tokens, positions = layout.arrange(ids(example.context), [part[0] for part in parts])
    pieces = [Piece(where, *part[1:]) for where, part in zip(positions, parts, strict=True)]
    return Encoded(tokens, example.points, pieces)


def batches(examples: list[Example], tokenizer: Tokenizer) -> list[list[Encoded]]:
    encoded = [encode(example, tokenizer) for example in examples]
    encoded = [each for each in encoded if len(each.tokens) <= layout.MAX_TOKENS]
    encoded.sort(key=lambda each: len(each.tokens) + random.uniform(-2, 2))
    result: list[list[Encoded]] = [[]]
    for each in encoded:
        if (len(result[-1]) + 1) * len(each.tokens) > TOKENS_PER_BATCH:
            result.append([])
        result[-1].append(each)
    return random.sample(result, len(result))


def score(tagger: Tagger, batch: list[Encoded]) -> tuple[Tensor, list[tuple[str, str]]]:
    """The batch's loss, and each point's true and predicted class."""
    length = max(len(each.tokens) for each in batch)
    padded = [each.tokens + [0] * (length - len(each.tokens)) for each in batch]
    scores = tagger(torch.tensor(padded)).flatten(0, 1)
    points: list[Point] = []
    members, owners, reasons, firsts, begins = [], [], [], [], []
    for row, each in enumerate(batch):
        for before, piece in zip([None, *each.pieces], each.pieces, strict=False):
            start = row * length + piece.positions.start
            member = torch.zeros(len(scores))
            member[start : start + len(piece.positions)] = 1
            members.append(member)
            owners.append(len(points) + piece.point)
            reasons.append(float(piece.is_reason))
            labels = {each.points[part.point].label for part in (before, piece) if part}
            # Where one bit of small talk ends and the next begins does not matter.
            if before and labels != {"nothing"}:
                firsts.append(start)
                begins.append(float(before.point != piece.point))
        points.extend(each.points)

    in_piece = torch.stack(members)
    in_point = torch.zeros(len(points), len(scores)).index_add(0, torch.tensor(owners), in_piece)
    by_piece = functional.normalize(in_piece, p=1) @ scores
    by_point = functional.normalize(in_point, p=1) @ scores
    count = len(layout.CLASSES)
    classes = torch.tensor([layout.CLASSES.index(point.label) for point in points])
    flags = torch.tensor([[flag in point.flags for flag in layout.FLAGS] for point in points])
    kept = classes > 0

    def class_loss(logits: Tensor, right: Tensor) -> Tensor:
        return functional.cross_entropy(logits, right, label_smoothing=0.05, reduction="sum")

    def mark_loss(logits: Tensor, right: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(logits, right.float(), reduction="sum")

    loss = (
        class_loss(by_point[:, :count], classes)
        + 0.15 * class_loss(by_piece[:, :count], classes[owners])
        + 0.4 * mark_loss(by_point[kept, count : layout.BEGINS], flags[kept])
        + 0.7 * mark_loss(scores[firsts, layout.BEGINS], torch.tensor(begins))
        + 0.3 * mark_loss(by_piece[:, layout.REASON], torch.tensor(reasons))
    )
    predicted = [layout.CLASSES[number] for number in by_point[:, :count].argmax(1)]
    return loss, list(zip((point.label for point in points), predicted, strict=True))


def report(tagger: Tagger, held_out: list[list[Encoded]]) -> str:
    with torch.no_grad():
        pairs = [pair for batch in held_out for pair in score(tagger, batch)[1]]
    mistakes = Counter(f"{right}>{given}" for right, given in pairs if right != given)
    return f"held-out accuracy {1 - mistakes.total() / len(pairs):.3f} {mistakes.most_common(8)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=7)
    parser.add_argument("--hold-out", type=float, default=0, help="share of lines to report on")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--output", type=Path, default=hub.TAGGER_WEIGHTS)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.set_flush_denormal(True)
    torch.manual_seed(SEED)
    random.seed(SEED)

    name, revision = hub.TAGGER_BASE, hub.PINNED_REVISIONS[hub.TAGGER_BASE]
    tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json", revision=revision))
    tokenizer = tokenizer.compile()
    tagger = Tagger()
    examples = read_examples()
    random.shuffle(examples)
    cut = int(len(examples) * options.hold_out)
    variations = Variations(SEED)
    held_out = batches(variations.of(examples[:cut]), tokenizer) if cut else []
    epochs = [batches(variations.of(examples[cut:]), tokenizer) for _ in range(options.epochs)]

    optimise = adamw_step(
        tagger.trained.values(),
        lr=LEARNING_RATE,
        steps=sum(map(len, epochs)),
        warm_up=40,
        betas=(0.9, 0.98),
        weight_decay=0.01,
    )
    for number, epoch in enumerate(epochs, start=1):
        for batch in epoch:
            optimise(score(tagger, batch)[0])
        result = report(tagger, held_out) if held_out else ""
        print(f"epoch {number}, {time.process_time():.0f} CPU s {result}", flush=True)
        save_file(tagger.trained_weights(), options.output)


if __name__ == "__main__":
    main()
