"""Train a low-rank adapter for the NLI model's top layers.

The layers below are frozen, so they are run once, by the graph that the server uses, and cached.
"""

import hashlib
import json
import random
import sqlite3
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from tokenizers import Truncation
from torch.nn import functional

from memory.inference import convert_deberta, hub, runner
from memory.inference.judge import MAX_TOKENS, Relation
from training.judging.datasets import Example
from training.learning import learner

LABELS = Relation._fields
RANK = 8
BATCH = 16
LEARNING_RATE = 6e-4
NOISE = 0.01
PROJECTIONS = (
    "attention.self.query_proj",
    "attention.self.key_proj",
    "attention.self.value_proj",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)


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


class TopLayers:
    """The same computation as the top of `convert_deberta`'s graph, on padded batches."""

    def __init__(self) -> None:
        def fetch(file: str) -> Path:
            return Path(hf_hub_download(hub.NLI, file, revision=hub.PINNED_REVISIONS[hub.NLI]))

        config = json.loads(fetch("config.json").read_text(encoding="utf-8"))
        weights = convert_deberta.read_weights(fetch("model.safetensors"))
        count = config["num_hidden_layers"]
        numbers = range(count - convert_deberta.ADAPTED_LAYERS, count)
        self.layers = [f"encoder.layer.{number}" for number in numbers]
        self.heads = config["num_attention_heads"]
        self.epsilon = config["layer_norm_eps"]
        self.distances = torch.tensor(convert_deberta.distance_table(config, weights)).float()
        self.frozen = {
            name: torch.tensor(value).float()
            for name, value in weights.items()
            if name.startswith((*self.layers, "pooler", "classifier"))
        }
        self.tables = {
            name: self.by_head(self.plain(self.distances[None], name))
            for layer in self.layers
            for name in (f"{layer}.{PROJECTIONS[0]}", f"{layer}.{PROJECTIONS[1]}")
        }
        rows = [config["label2id"][label] for label in LABELS]
        self.trained = {
            "head.weight": self.frozen["classifier.weight"][rows].T.clone(),
            "head.bias": self.frozen["classifier.bias"][rows].clone(),
        }
        for name in (f"{layer}.{each}" for layer in self.layers for each in PROJECTIONS):
            outputs, inputs = self.frozen[f"{name}.weight"].shape
            self.trained[f"{name}.down"] = torch.randn(inputs, RANK) * inputs**-0.5
            self.trained[f"{name}.up"] = torch.zeros(RANK, outputs)
        for value in self.trained.values():
            value.requires_grad_()
        self.training = False

    def plain(self, value: torch.Tensor, name: str) -> torch.Tensor:
        return functional.linear(value, self.frozen[f"{name}.weight"], self.frozen[f"{name}.bias"])

    def project(self, value: torch.Tensor, name: str) -> torch.Tensor:
        narrow = functional.dropout(value @ self.trained[f"{name}.down"], 0.1, self.training)
        return self.plain(value, name) + narrow @ self.trained[f"{name}.up"]

    def normalise(self, value: torch.Tensor, name: str) -> torch.Tensor:
        weight, bias = self.frozen[f"{name}.weight"], self.frozen[f"{name}.bias"]
        return functional.layer_norm(value, weight.shape, weight, bias, self.epsilon)

    def by_head(self, value: torch.Tensor) -> torch.Tensor:
        return value.unflatten(2, (self.heads, -1)).transpose(1, 2)

    def block(self, states: torch.Tensor, padding: torch.Tensor, layer: str) -> torch.Tensor:
        names = [f"{layer}.{each}" for each in PROJECTIONS]
        asking = states[:, :1] if layer == self.layers[-1] else states
        query = self.by_head(self.project(asking, names[0]))
        key, value = (self.by_head(self.project(states, name)) for name in names[1:3])
        length, longest = states.shape[1], convert_deberta.MAX_TOKENS
        in_use = slice(longest - length, longest + length - 1)
        scores = query @ key.mT
        pairs = torch.arange(asking.shape[1])[:, None] - torch.arange(length) + length - 1
        pairs = pairs.expand(scores.shape)
        scores = scores + (query @ self.tables[names[1]][:, :, in_use].mT).gather(3, pairs)
        scores = scores + (self.tables[names[0]][:, :, in_use] @ key.mT).gather(2, pairs)
        scores = (scores * (3 * key.shape[3]) ** -0.5).masked_fill(padding[:, None, None], -1e9)
        attended = self.project((scores.softmax(3) @ value).transpose(1, 2).flatten(2), names[3])
        attended = self.normalise(attended + asking, f"{layer}.attention.output.LayerNorm")
        hidden = self.project(functional.gelu(self.project(attended, names[4])), names[5])
        return self.normalise(hidden + attended, f"{layer}.output.LayerNorm")

    def logits(self, batch: list[torch.Tensor]) -> torch.Tensor:
        states = torch.nn.utils.rnn.pad_sequence(batch, batch_first=True).float()
        lengths = torch.tensor([len(each) for each in batch])
        padding = torch.arange(states.shape[1]) >= lengths[:, None]
        for layer in self.layers:
            states = self.block(states, padding, layer)
        pooled = functional.gelu(self.plain(states[:, 0], "pooler.dense"))
        return pooled @ self.trained["head.weight"] + self.trained["head.bias"]


def batches(lengths: list[int], chance: random.Random) -> list[list[int]]:
    """Group examples of like length, since padding costs as much as text."""
    order = sorted(range(len(lengths)), key=lambda each: lengths[each] + chance.uniform(0, 4))
    groups = [order[start : start + BATCH] for start in range(0, len(order), BATCH)]
    chance.shuffle(groups)
    return groups


def train(
    *,
    examples: list[Example],
    held_out: list[Example],
    epochs: int,
    start: dict[str, np.ndarray],
    cache: Path,
    report: Callable[[str], object],
) -> dict[str, np.ndarray]:
    """Give the adapter's weights."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    chance = random.Random(0)
    frozen = FrozenLayers(cache)
    states = [frozen.states(example.pair) for example in examples]
    held_out_states = [frozen.states(example.pair) for example in held_out]
    report(f"{len(examples)} examples are ready")
    right = right_labels(examples)
    model = TopLayers()
    for name, value in start.items():
        model.trained[name].data = torch.tensor(value)
    rate = LEARNING_RATE / 2 if start else LEARNING_RATE
    steps = epochs * -(-len(examples) // BATCH)
    learn = learner(model.trained.values(), rate=rate, steps=steps, warm_up=min(30, steps / 5))
    for epoch in range(epochs):
        model.training = True
        for group in batches([len(each) for each in states], chance):
            logits = model.logits([states[each] for each in group])
            learn(losses(logits, right[group]).mean())
        model.training = False
        report(f"Epoch {epoch + 1}: {progress(model, held_out, held_out_states)}")
    return {name: value.detach().half().numpy() for name, value in model.trained.items()}


def right_labels(examples: list[Example]) -> torch.Tensor:
    return torch.tensor([[label in example.labels for label in LABELS] for example in examples])


def losses(logits: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    """A few labels are wrong, so no single example may cost without bound."""
    return -torch.log((logits.softmax(1) * right).sum(1) * (1 - NOISE) + NOISE / len(LABELS))


@torch.no_grad()
def progress(model: TopLayers, examples: list[Example], states: list[torch.Tensor]) -> str:
    logits = torch.zeros(len(examples), len(LABELS))
    for group in batches([len(each) for each in states], random.Random(0)):
        logits[group] = model.logits([states[each] for each in group])
    right = right_labels(examples)
    accuracy = ((logits.softmax(1) * right).sum(1) > 0.5).float().mean()
    contrary = LABELS.index("contradiction")
    scores, truth = logits.log_softmax(1)[:, contrary], right[:, contrary]
    area = (scores[truth, None] > scores[~truth]).float().mean()
    loss = losses(logits, right).mean()
    return f"development loss {loss:.3f}, accuracy {accuracy:.3f}, area under ROC {area:.3f}"
