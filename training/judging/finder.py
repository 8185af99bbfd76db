"""Train a low-rank adapter for MiniLM that puts a step near the rules that bear on it."""

import json
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch.nn import functional

from memory.providers import default_embedder, hub

RANK = 32
RULES_IN_A_BATCH = 48
ROUTINE_IN_A_BATCH = 12
COMPANIONS = 3
NEAR_RULES = 20
TEXTS_IN_A_PASS = 32
LEARNING_RATE = 1.5e-3
DROPOUT = 0.1
SHARPNESS = 20.0
# A step's own rule should lie above this cosine, and every other rule below it.
NO_RULE = 0.3
# Rules this alike may well be broken by each other's steps, so they are not pushed apart.
SAME_SUBJECT = 0.6
PROJECTIONS = (
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)


@dataclass(frozen=True)
class Subject:
    rule: str
    # Those that break the rule and those that keep it: telling them apart is the judge's work.
    steps: list[str]


class Encoder:
    """The same computation as `convert`'s graph, on padded batches."""

    def __init__(self) -> None:
        def fetch(file: str) -> Path:
            revision = hub.PINNED_REVISIONS[hub.MINILM]
            return Path(hf_hub_download(hub.MINILM, file, revision=revision))

        config = json.loads(fetch("config.json").read_text(encoding="utf-8"))
        self.heads = config["num_attention_heads"]
        self.epsilon = config["layer_norm_eps"]
        self.layers = [f"encoder.layer.{number}" for number in range(config["num_hidden_layers"])]
        self.tokenizer = default_embedder(wait=True).transformer.tokenizer
        self.frozen = load_file(fetch("model.safetensors"))
        self.trained = {}
        for name in (f"{layer}.{each}" for layer in self.layers for each in PROJECTIONS):
            outputs, inputs = self.frozen[f"{name}.weight"].shape
            self.trained[f"{name}.down"] = torch.randn(RANK, inputs) * inputs**-0.5
            self.trained[f"{name}.up"] = torch.zeros(outputs, RANK)
        for value in self.trained.values():
            value.requires_grad_()

    def project(self, value: torch.Tensor, name: str) -> torch.Tensor:
        weight, bias = self.frozen[f"{name}.weight"], self.frozen[f"{name}.bias"]
        narrow = value @ self.trained[f"{name}.down"].T
        narrow = functional.dropout(narrow, DROPOUT, torch.is_grad_enabled())
        return functional.linear(value, weight, bias) + narrow @ self.trained[f"{name}.up"].T

    def normalise(self, value: torch.Tensor, name: str) -> torch.Tensor:
        weight, bias = self.frozen[f"{name}.weight"], self.frozen[f"{name}.bias"]
        return functional.layer_norm(value, weight.shape, weight, bias, self.epsilon)

    def block(self, states: torch.Tensor, is_text: torch.Tensor, layer: str) -> torch.Tensor:
        names = [f"{layer}.{each}" for each in PROJECTIONS]
        query, key, value = (
            self.project(states, name).unflatten(2, (self.heads, -1)).transpose(1, 2)
            for name in names[:3]
        )
        mixed = functional.scaled_dot_product_attention(query, key, value, is_text[:, None, None])
        attended = self.project(mixed.transpose(1, 2).flatten(2), names[3])
        attended = self.normalise(attended + states, f"{layer}.attention.output.LayerNorm")
        hidden = self.project(functional.gelu(self.project(attended, names[4])), names[5])
        return self.normalise(hidden + attended, f"{layer}.output.LayerNorm")

    def pooled(self, batch: list[torch.Tensor]) -> torch.Tensor:
        ids = torch.nn.utils.rnn.pad_sequence(batch, batch_first=True)
        is_text = ids > 0
        states = (
            self.frozen["embeddings.word_embeddings.weight"][ids]
            + self.frozen["embeddings.position_embeddings.weight"][: ids.shape[1]]
            + self.frozen["embeddings.token_type_embeddings.weight"][0]
        )
        states = self.normalise(states, "embeddings.LayerNorm")
        for layer in self.layers:
            states = self.block(states, is_text, layer)
        return functional.normalize((states * is_text[:, :, None]).sum(1), dim=1)

    def embed(self, texts: Sequence[str]) -> torch.Tensor:
        """Texts of like length go together, since padding costs as much as text."""
        ids = [torch.tensor(self.tokenizer.encode(text, padding=None).ids) for text in texts]
        order = torch.tensor([len(each) for each in ids]).argsort(stable=True)
        passes = [self.pooled([ids[at] for at in some]) for some in order.split(TEXTS_IN_A_PASS)]
        return torch.cat(passes)[order.argsort()]


def train(
    *,
    subjects: list[Subject],
    routine: list[str],
    epochs: int,
    report: Callable[[Callable[[Sequence[str]], np.ndarray]], object],
) -> dict[str, np.ndarray]:
    """`routine` steps bear on no rule. After each epoch `report` is given a way to embed."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    chance = random.Random(0)
    model = Encoder()
    embed = torch.no_grad()(model.embed)
    rules = embed([subject.rule for subject in subjects])
    cosines = rules @ rules.T
    steps = epochs * -(-len(subjects) // RULES_IN_A_BATCH)
    optimiser = torch.optim.AdamW(model.trained.values(), lr=LEARNING_RATE, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 10, 1 - step / steps)
    )
    for _ in range(epochs):
        for batch in batches(cosines, chance):
            owned = [(at, step) for at, each in enumerate(batch) for step in subjects[each].steps]
            texts = [subjects[each].rule for each in batch] + [step for _, step in owned]
            vectors = model.embed(texts + chance.sample(routine, ROUTINE_IN_A_BATCH))
            owners = torch.tensor([at for at, _ in owned])
            alike = cosines[batch][:, batch] > SAME_SUBJECT
            loss_of(vectors[len(batch) :] @ vectors[: len(batch)].T, owners, alike).backward()
            torch.nn.utils.clip_grad_norm_(model.trained.values(), 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
        report(lambda texts: embed(texts).numpy())
    return {name: value.detach().half().numpy() for name, value in model.trained.items()}


def batches(cosines: torch.Tensor, chance: random.Random) -> list[list[int]]:
    """Each rule comes with a few near ones, since far ones are told apart already."""
    order: dict[int, None] = {}
    for first in chance.sample(range(len(cosines)), len(cosines)):
        if first not in order:
            nearest = cosines[first].masked_fill(cosines[first] > SAME_SUBJECT, -1).topk(NEAR_RULES)
            free = [each for each in nearest.indices.tolist() if each not in order]
            order |= dict.fromkeys([first, *chance.sample(free, min(len(free), COMPANIONS))])
    rules = list(order)
    made = [rules[at : at + RULES_IN_A_BATCH] for at in range(0, len(rules), RULES_IN_A_BATCH)]
    return chance.sample(made, len(made))


def loss_of(cosines: torch.Tensor, owners: torch.Tensor, alike: torch.Tensor) -> torch.Tensor:
    """The rows are steps, first those that have an owner and then routine ones."""
    logits = SHARPNESS * (cosines - NO_RULE)
    own = logits[torch.arange(len(owners)), owners]
    spared = functional.pad(alike[owners], (0, 0, 0, len(logits) - len(own)))
    others = logits.masked_fill(spared, -99).logsumexp(1)
    ranking = functional.softplus(others[: len(own)] - own).mean()
    levels = functional.softplus(-own).mean() + functional.softplus(others).mean()
    return ranking + levels / 2
