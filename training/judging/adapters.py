"""Train a low-rank adapter for the NLI model's top layers.

The layers below are frozen, so they are run once, by the graph that the server uses, and cached.
"""

import hashlib
import json
import random
import sqlite3
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from tokenizers import Truncation
from torch.nn import functional

from memory.inference import convert_deberta, hub, runner
from memory.inference.judge import MAX_TOKENS, Relation
from training.encoder import Encoder
from training.judging.datasets import Example
from training.optimiser import adamw_step

LABELS = Relation._fields
RANK = 8
BATCH = 16
LEARNING_RATE = 6e-4
LABEL_NOISE = 0.01


class FrozenLayers:
    def __init__(self, cache: Path) -> None:
        cache.mkdir(parents=True, exist_ok=True)
        graph = cache / "frozen.onnx"
        if not graph.exists():
            model = onnx.load(hub.prepare(hub.NLI) / "model.onnx")
            cut = convert_deberta.FROZEN_STATES
            model.graph.value_info.append(onnx.helper.make_tensor_value_info(cut, 1, None))
            onnx.save(onnx.utils.Extractor(model).extract_model(["input_ids"], [cut]), graph)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(graph, options)
        self.tokenizer = runner.load(hub.NLI, wait=True).tokenizer
        self.store = sqlite3.connect(cache / "states.sqlite", isolation_level=None, timeout=60)
        self.store.execute("pragma synchronous = off")
        self.store.execute("create table if not exists states (digest primary key, value)")

    def states(self, pair: tuple[str, str]) -> torch.Tensor:
        digest = hashlib.sha256(json.dumps(pair).encode()).digest()
        row = self.store.execute("select value from states where digest = ?", [digest]).fetchone()
        if row is None:
            ids = self.tokenizer.encode(list(pair), truncation=Truncation(MAX_TOKENS)).ids
            states = self.session.run(None, {"input_ids": np.array([ids], dtype=np.int64)})[0]
            row = (states.astype(np.float16).tobytes(),)
            self.store.execute("insert or ignore into states values (?, ?)", [digest, *row])
        return torch.from_numpy(np.frombuffer(row[0], dtype=np.float16).reshape(-1, 768).copy())


class TopLayers(Encoder):
    """The adapted layers and the classifier, which read the states of `FrozenLayers`."""

    def __init__(self) -> None:
        super().__init__(hub.NLI, rank=RANK, first_adapted=-convert_deberta.ADAPTED_LAYERS)
        rows = [self.config["label2id"][label] for label in LABELS]
        for name in ("weight", "bias"):
            self.trained[f"head.{name}"] = self.frozen[f"classifier.{name}"][rows].requires_grad_()

    def trained_weights(self) -> dict[str, np.ndarray]:
        """The server's graph takes each matrix transposed."""
        return {name: value.T.copy() for name, value in super().trained_weights().items()}

    def load(self, weights: dict[str, np.ndarray]) -> None:
        for name, value in weights.items():
            self.trained[name].data = torch.from_numpy(value.T.copy())

    def logits(self, batch: list[torch.Tensor]) -> torch.Tensor:
        states = torch.nn.utils.rnn.pad_sequence(batch, batch_first=True).float()
        is_text = torch.arange(states.shape[1]) < torch.tensor([[len(each)] for each in batch])
        states = self.run(states, is_text, self.adapted_layers, cls_only=True)
        pooled = functional.gelu(self.linears["pooler.dense"](states[:, 0]))
        return functional.linear(pooled, self.trained["head.weight"], self.trained["head.bias"])


def batches(lengths: list[int], rng: random.Random) -> list[list[int]]:
    """Group examples of similar length, since padding costs as much as text."""
    order = sorted(range(len(lengths)), key=lambda each: lengths[each] + rng.uniform(0, 4))
    groups = [order[start : start + BATCH] for start in range(0, len(order), BATCH)]
    rng.shuffle(groups)
    return groups


def train(
    *,
    examples: list[Example],
    held_out: list[Example],
    epochs: int,
    start: dict[str, np.ndarray],
    cache: Path,
) -> dict[str, np.ndarray]:
    """Returns the adapter's weights. It continues from `start` unless that is empty."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    rng = random.Random(0)
    frozen = FrozenLayers(cache)
    states = [frozen.states(example.pair) for example in examples]
    held_out_states = [frozen.states(example.pair) for example in held_out]
    print(f"{len(examples)} examples are ready", flush=True)
    right = label_mask(examples)
    model = TopLayers()
    model.load(start)
    rate = LEARNING_RATE / 2 if start else LEARNING_RATE
    steps = epochs * -(-len(examples) // BATCH)
    optimise = adamw_step(model.trained.values(), lr=rate, steps=steps, warm_up=min(30, steps / 5))
    for epoch in range(epochs):
        for group in batches([len(each) for each in states], rng):
            logits = model.logits([states[each] for each in group])
            optimise(losses(logits, right[group]).mean())
        print(f"Epoch {epoch + 1}: {evaluate(model, held_out, held_out_states)}", flush=True)
    return model.trained_weights()


def label_mask(examples: list[Example]) -> torch.Tensor:
    return torch.tensor([[label in example.labels for label in LABELS] for example in examples])


def losses(logits: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    """Cross-entropy with a bounded loss for each example, since a few labels are wrong."""
    return -torch.log(
        (logits.softmax(1) * right).sum(1) * (1 - LABEL_NOISE) + LABEL_NOISE / len(LABELS)
    )


@torch.no_grad()
def evaluate(model: TopLayers, examples: list[Example], states: list[torch.Tensor]) -> str:
    logits = torch.zeros(len(examples), len(LABELS))
    for group in batches([len(each) for each in states], random.Random(0)):
        logits[group] = model.logits([states[each] for each in group]).float()
    right = label_mask(examples)
    accuracy = ((logits.softmax(1) * right).sum(1) > 0.5).float().mean()
    contradiction = LABELS.index("contradiction")
    scores, truth = logits.log_softmax(1)[:, contradiction], right[:, contradiction]
    area = (scores[truth, None] > scores[~truth]).float().mean()
    loss = losses(logits, right).mean()
    return f"development loss {loss:.3f}, accuracy {accuracy:.3f}, area under ROC {area:.3f}"
