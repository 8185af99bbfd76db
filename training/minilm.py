"""A MiniLM with a low-rank adapter to train: `convert`'s graph, in torch and on padded batches."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from memory.inference import hub, runner

RANK = 32
DROPOUT = 0.1
TEXTS_IN_A_PASS = 32
PROJECTIONS = (
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)


class MiniLM:
    def __init__(self, model: str) -> None:
        def fetch(file: str) -> Path:
            return Path(hf_hub_download(model, file, revision=hub.PINNED_REVISIONS[model]))

        config = json.loads(fetch("config.json").read_text(encoding="utf-8"))
        self.heads = config["num_attention_heads"]
        self.epsilon = config["layer_norm_eps"]
        self.layers = [f"encoder.layer.{number}" for number in range(config["num_hidden_layers"])]
        self.tokenizer = runner.load(model, wait=True).tokenizer
        weights = load_file(fetch("model.safetensors"))
        self.frozen = {name.removeprefix("bert."): value for name, value in weights.items()}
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

    def read(
        self,
        inputs: Sequence[runner.Input],
        head: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
    ) -> torch.Tensor:
        """`head` is given the last states, and which of them are not padding.

        Inputs of like length go together, since padding costs as much as text.
        """
        parts = [each if isinstance(each, str) else list(each) for each in inputs]
        encodings = [self.tokenizer.encode(each, padding=None) for each in parts]
        order = torch.tensor([len(each.ids) for each in encodings]).argsort(stable=True)
        passes = [[encodings[at] for at in some] for some in order.split(TEXTS_IN_A_PASS)]
        return torch.cat([head(*self._states(some)) for some in passes])[order.argsort()]

    def _states(self, encodings: list) -> tuple[torch.Tensor, torch.Tensor]:
        ids, segments = (
            pad_sequence([torch.tensor(getattr(each, name)) for each in encodings], True)
            for name in ("ids", "type_ids")
        )
        is_text = ids > 0
        states = (
            self.frozen["embeddings.word_embeddings.weight"][ids]
            + self.frozen["embeddings.position_embeddings.weight"][: ids.shape[1]]
            + self.frozen["embeddings.token_type_embeddings.weight"][segments]
        )
        states = self.normalise(states, "embeddings.LayerNorm")
        for layer in self.layers:
            states = self.block(states, is_text, layer)
        return states, is_text

    def adapter(self) -> dict[str, np.ndarray]:
        return {name: value.detach().half().numpy() for name, value in self.trained.items()}
