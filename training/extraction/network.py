"""DeBERTa-v3, frozen, with low-rank adapters and a head that scores every token."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from memory.capture.quick.layout import MAX_TOKENS, WIDTH

LAYERS = 12
HEADS = 6
SIZE = 384
EPSILON = 1e-7
RANK = 16
# The lowest layers need no change, and leaving them alone spares their backward pass.
FIRST_ADAPTED_LAYER = 3
ADAPTED = (
    "attention.self.query_proj",
    "attention.self.key_proj",
    "attention.self.value_proj",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)


class Network(nn.Module):
    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.frozen = {name.removeprefix("deberta."): value for name, value in weights.items()}
        self.learnt: dict[str, nn.Parameter] = {}
        for layer in range(FIRST_ADAPTED_LAYER, LAYERS):
            for name in (f"encoder.layer.{layer}.{part}" for part in ADAPTED):
                outputs, inputs = self.frozen[f"{name}.weight"].shape
                self._learn(f"{name}.down", torch.randn(RANK, inputs) / math.sqrt(inputs))
                self._learn(f"{name}.up", torch.zeros(outputs, RANK))
        self._learn("head.weight", torch.randn(WIDTH, SIZE) * 0.01)
        self._learn("head.bias", torch.zeros(WIDTH))
        distances = self._normalise(self.frozen["encoder.rel_embeddings.weight"], "encoder")
        middle = len(distances) // 2
        distances = distances[None, middle - MAX_TOKENS : middle + MAX_TOKENS]
        # Distances are projected by the frozen weights alone, so once is enough.
        self.distances = {
            name: _split_heads(self._frozen_linear(distances, name))
            for layer in range(LAYERS)
            for name in (f"encoder.layer.{layer}.{part}" for part in ADAPTED[:2])
        }

    def _learn(self, name: str, value: Tensor) -> None:
        self.learnt[name] = nn.Parameter(value)
        self.register_parameter(name.replace(".", "_"), self.learnt[name])

    def _frozen_linear(self, value: Tensor, name: str) -> Tensor:
        return functional.linear(value, self.frozen[f"{name}.weight"], self.frozen[f"{name}.bias"])

    def _linear(self, value: Tensor, name: str) -> Tensor:
        result = self._frozen_linear(value, name)
        if f"{name}.up" not in self.learnt:
            return result
        narrow = functional.linear(value, self.learnt[f"{name}.down"])
        narrow = functional.dropout(narrow, 0.1, self.training)
        return result + functional.linear(narrow, self.learnt[f"{name}.up"])

    def _normalise(self, value: Tensor, name: str) -> Tensor:
        scale, shift = (self.frozen[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(value, (SIZE,), scale, shift, EPSILON)

    def _attend(self, states: Tensor, padding: Tensor, name: str) -> Tensor:
        batch, length, _ = states.shape
        query, key, value = (
            _split_heads(self._linear(states, f"{name}.{part}")) for part in ADAPTED[:3]
        )
        near = slice(MAX_TOKENS - length, MAX_TOKENS + length)
        distance_query, distance_key = (
            self.distances[f"{name}.{part}"][:, :, near].mT for part in ADAPTED[:2]
        )
        order = torch.arange(length)
        index = (order[:, None] - order[None, :] + length).expand(batch, HEADS, -1, -1)
        scores = query @ key.mT + (query @ distance_key).gather(-1, index)
        scores = scores + (key @ distance_query).gather(-1, index.mT).mT
        attention = (scores / math.sqrt(3 * SIZE / HEADS) + padding).softmax(-1)
        return (attention @ value).transpose(1, 2).reshape(batch, length, SIZE)

    def encode(self, tokens: Tensor) -> Tensor:
        padding = (tokens == 0)[:, None, None, :] * -1e4
        states = self.frozen["embeddings.word_embeddings.weight"][tokens]
        states = self._normalise(states, "embeddings")
        states = functional.dropout(states, 0.1, self.training)
        for name in (f"encoder.layer.{layer}" for layer in range(LAYERS)):
            attended = self._attend(states, padding, name)
            attended = self._linear(attended, f"{name}.attention.output.dense")
            states = self._normalise(states + attended, f"{name}.attention.output")
            hidden = functional.gelu(self._linear(states, f"{name}.intermediate.dense"))
            hidden = self._linear(hidden, f"{name}.output.dense")
            states = self._normalise(states + hidden, f"{name}.output")
        return states

    def forward(self, tokens: Tensor) -> Tensor:
        states = functional.dropout(self.encode(tokens), 0.1, self.training)
        return functional.linear(states, self.learnt["head.weight"], self.learnt["head.bias"])


def _split_heads(value: Tensor) -> Tensor:
    return value.unflatten(-1, (HEADS, -1)).transpose(1, 2)
