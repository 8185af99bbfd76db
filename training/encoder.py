"""A frozen BERT or DeBERTa-v3 encoder with LoRA adapters, on padded batches.

It computes what the graphs of `memory.inference.convert` and `convert_deberta` do. `transformers`
and `peft` would do so too, but they need `tokenizers` below 1.0, which the server cannot use.
"""

import json
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from torch import Tensor, nn
from torch.nn import functional

from memory.inference import convert_deberta, hub

DROPOUT = 0.1


def dropout(value: Tensor) -> Tensor:
    """Active only in training, since evaluation runs under `torch.no_grad`."""
    return functional.dropout(value, DROPOUT, torch.is_grad_enabled())


class LoRA(nn.Module):
    """A frozen layer whose weight is `weight + up @ down`."""

    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        outputs, inputs = frozen.weight.shape
        self.frozen = frozen
        self.down = nn.Parameter(torch.randn(rank, inputs) * inputs**-0.5)
        self.up = nn.Parameter(torch.zeros(outputs, rank))

    def forward(self, value: Tensor) -> Tensor:
        # Merging the matrices first would cost the gradient of the whole weight.
        return self.frozen(value) + value @ dropout(self.down).T @ self.up.T


class Encoder:
    def __init__(self, model: str, *, rank: int, first_adapted: int = 0) -> None:
        """Layers from `first_adapted` upwards get adapters. A negative one counts from the top."""

        def fetch(file: str) -> Path:
            return Path(hf_hub_download(model, file, revision=hub.PINNED_REVISIONS[model]))

        self.config = json.loads(fetch("config.json").read_bytes())
        weights = {
            name.removeprefix("bert.").removeprefix("deberta."): value.astype(np.float32)
            for name, value in load_file(fetch("model.safetensors")).items()
        }
        self.frozen = {name: torch.from_numpy(value) for name, value in weights.items()}
        self.layers = [f"encoder.layer.{x}" for x in range(self.config["num_hidden_layers"])]
        self.adapted_layers = self.layers[first_adapted:]
        self.is_deberta = self.config["model_type"] == "deberta-v2"
        self.linears: dict[str, nn.Module] = {}
        for name in (x.removesuffix(".weight") for x in weights if x.endswith(".weight")):
            if f"{name}.bias" in weights and weights[f"{name}.weight"].ndim == 2:
                linear = self.linears[name] = nn.Linear(*weights[f"{name}.weight"].T.shape)
                linear.load_state_dict({x: self.frozen[f"{name}.{x}"] for x in ("weight", "bias")})
                linear.requires_grad_(False)
        if self.is_deberta:
            # As in the server's graph, distances are projected without the adapters.
            table = torch.from_numpy(convert_deberta.distance_table(self.config, weights))[None]
            names = [name for layer in self.layers for name in self._projections(layer)[:2]]
            self.distances = {name: self._heads(self.linears[name](table)) for name in names}
        # By the names that the server loads them under.
        self.trained: dict[str, Tensor] = {}
        for name in (name for layer in self.adapted_layers for name in self._projections(layer)):
            lora = self.linears[name] = LoRA(self.linears[name], rank)
            self.trained |= {f"{name}.down": lora.down, f"{name}.up": lora.up}

    def trained_weights(self) -> dict[str, np.ndarray]:
        return {name: value.detach().half().numpy() for name, value in self.trained.items()}

    def embed(self, ids: Tensor, segments: Tensor | None = None) -> Tensor:
        states = self.frozen["embeddings.word_embeddings.weight"][ids]
        if not self.is_deberta:
            states = states + self.frozen["embeddings.position_embeddings.weight"][: ids.shape[1]]
            states = states + self.frozen["embeddings.token_type_embeddings.weight"][segments]
        return self._normalise(states, "embeddings")

    def run(
        self, states: Tensor, is_text: Tensor, layers: list[str], *, cls_only: bool = False
    ) -> Tensor:
        """`is_text` is False for padding. With `cls_only` the last layer computes one token."""
        for layer in layers:
            queries = states[:, :1] if cls_only and layer == layers[-1] else states
            output, expand, contract = (self.linears[x] for x in self._projections(layer)[3:])
            attended = output(self._attend(queries, states, is_text, layer))
            states = self._normalise(queries + attended, f"{layer}.attention.output")
            hidden = contract(functional.gelu(expand(states)))
            states = self._normalise(states + hidden, f"{layer}.output")
        return states

    def _attend(self, queries: Tensor, states: Tensor, is_text: Tensor, layer: str) -> Tensor:
        names = self._projections(layer)
        query = self._heads(self.linears[names[0]](queries))
        key, value = (self._heads(self.linears[name](states)) for name in names[1:3])
        mask, scale = is_text[:, None, None], None
        if self.is_deberta:
            # Disentangled attention adds content-to-position and position-to-content scores.
            length, longest = states.shape[1], convert_deberta.MAX_TOKENS
            in_use = slice(longest - length, longest + length - 1)
            position_query, position_key = (self.distances[x][:, :, in_use] for x in names[:2])
            pairs = torch.arange(queries.shape[1])[:, None] - torch.arange(length) + length - 1
            pairs = pairs.expand(*query.shape[:2], -1, -1)
            bias = (query @ position_key.mT).gather(3, pairs)
            bias = bias + (position_query @ key.mT).gather(2, pairs)
            scale = (3 * key.shape[3]) ** -0.5
            mask = (bias * scale).masked_fill(~mask, -torch.inf)
        mixed = functional.scaled_dot_product_attention(query, key, value, mask, scale=scale)
        return mixed.transpose(1, 2).flatten(2)

    def _projections(self, layer: str) -> list[str]:
        suffix = "_proj" if self.is_deberta else ""
        attention = [f"attention.self.{name}{suffix}" for name in ("query", "key", "value")]
        dense = ["attention.output.dense", "intermediate.dense", "output.dense"]
        return [f"{layer}.{name}" for name in attention + dense]

    def _heads(self, value: Tensor) -> Tensor:
        return value.unflatten(2, (self.config["num_attention_heads"], -1)).transpose(1, 2)

    def _normalise(self, value: Tensor, name: str) -> Tensor:
        scale, shift = (self.frozen[f"{name}.LayerNorm.{x}"] for x in ("weight", "bias"))
        epsilon = self.config["layer_norm_eps"]
        return functional.layer_norm(value, scale.shape, scale, shift, epsilon)
