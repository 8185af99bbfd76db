"""Turn a BERT or RoBERTa checkpoint in safetensors into an int8 ONNX graph, without torch.

The graph reads one unpadded sequence: `input_ids` and `token_type_ids`, each [1, tokens]. An
encoder gives its states, [1, tokens, width]; a sequence classifier gives logits, [1, labels].

This file imports nothing of the project and runs as a script, so that the memory a conversion
takes goes back to the system when it ends.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

ROBERTA_TYPES = {"roberta", "xlm-roberta", "camembert"}
RUNTIME_DOMAIN = "com.microsoft"
# Up to this, weights cannot overflow the faster kernel of a processor without VNNI.
MAX_FAST_WEIGHT = 64


def quantise(matrix: np.ndarray, largest: int = 127) -> tuple[np.ndarray, np.ndarray]:
    """Returns int8 rows, and the scale of each row."""
    scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / largest
    return np.round(matrix / scales[:, None]).astype(np.int8), scales.astype(np.float32)


class GraphBuilder:
    def __init__(self, config: dict[str, Any], weights: dict[str, np.ndarray]) -> None:
        self.config = config
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def weight(self, name: str) -> np.ndarray:
        return self.weights[name].astype(np.float32)

    def merged(self, name: str) -> np.ndarray:
        """A projection's weights, with its low-rank adapter merged in if it has one."""
        weight = self.weight(f"{name}.weight")
        if f"{name}.up" in self.weights:
            weight += self.weight(f"{name}.up") @ self.weight(f"{name}.down")
        return weight

    def constant(self, value: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
        return name

    def node(self, operator: str, *inputs: str, domain: str = "", **attributes: Any) -> str:
        name = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], domain=domain, **attributes))
        return name

    def linear(self, value: str, name: str) -> str:
        rows, scales = quantise(self.merged(name), MAX_FAST_WEIGHT)
        bias = self.constant(self.weight(f"{name}.bias"))
        operands = (value, self.constant(rows.T), self.constant(scales), "", bias)
        return self.node("DynamicQuantizeMatMul", *operands, domain=RUNTIME_DOMAIN)

    def float_linear(self, value: str, name: str) -> str:
        weight = self.constant(self.weight(f"{name}.weight"))
        bias = self.constant(self.weight(f"{name}.bias"))
        return self.node("Gemm", value, weight, bias, transB=1)

    def normalise(self, value: str, residual: str, name: str) -> str:
        return self.node(
            "LayerNormalization",
            self.node("Add", value, residual),
            self.constant(self.weight(f"{name}.weight")),
            self.constant(self.weight(f"{name}.bias")),
            epsilon=float(self.config.get("layer_norm_eps", 1e-12)),
        )

    def words(self, ids: str) -> str:
        rows, scales = quantise(self.weight("embeddings.word_embeddings.weight"))
        words = self.node("Gather", self.constant(rows), ids)
        words = self.node("Cast", words, to=TensorProto.FLOAT)
        return self.node("Mul", words, self.node("Gather", self.constant(scales[:, None]), ids))

    def embeddings(self) -> str:
        words = self.words("input_ids")
        table = self.weight("embeddings.position_embeddings.weight")
        if self.config["model_type"] in ROBERTA_TYPES:
            table = table[self.config.get("pad_token_id", 1) + 1 :]
        length = self.node("Shape", "input_ids", start=1)
        positions = self.node("Slice", self.constant(table), self.constant([0]), length)

        segments = self.weight("embeddings.token_type_embeddings.weight")
        if len(segments) == 1:
            segments = np.repeat(segments, 2, axis=0)
        segment = self.node("Gather", self.constant(segments), "token_type_ids")
        return self.normalise(self.node("Add", words, positions), segment, "embeddings.LayerNorm")

    def layer(self, states: str, number: int, *, first_token_only: bool) -> str:
        name = f"encoder.layer.{number}"
        queries = states
        if first_token_only:
            queries = self.node("Gather", states, self.constant([0]), axis=1)
        attended = self.node(
            "MultiHeadAttention",
            self.linear(queries, f"{name}.attention.self.query"),
            self.linear(states, f"{name}.attention.self.key"),
            self.linear(states, f"{name}.attention.self.value"),
            domain=RUNTIME_DOMAIN,
            num_heads=self.config["num_attention_heads"],
        )
        attended = self.linear(attended, f"{name}.attention.output.dense")
        attended = self.normalise(attended, queries, f"{name}.attention.output.LayerNorm")
        hidden = self.node("Gelu", self.linear(attended, f"{name}.intermediate.dense"))
        hidden = self.linear(hidden, f"{name}.output.dense")
        return self.normalise(hidden, attended, f"{name}.output.LayerNorm")

    def classifier(self, first_token: str) -> str:
        dense, output = "pooler.dense", "classifier"
        if self.config["model_type"] in ROBERTA_TYPES:
            dense, output = "classifier.dense", "classifier.out_proj"
        pooled = self.float_linear(self.node("Flatten", first_token), dense)
        return self.float_linear(self.node("Tanh", pooled), output)

    def build(self) -> onnx.ModelProto:
        classifies = any(name.startswith("classifier.") for name in self.weights)
        layers = self.config["num_hidden_layers"]
        value = self.embeddings()
        for number in range(layers):
            # A classifier reads only the first token, which saves most of the last layer.
            value = self.layer(value, number, first_token_only=classifies and number == layers - 1)
        if classifies:
            value = self.classifier(value)
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("input_ids", "token_type_ids")
        ]
        return self.model("transformer", inputs, value)

    def model(self, name: str, inputs: list[onnx.ValueInfoProto], result: str) -> onnx.ModelProto:
        output = helper.make_tensor_value_info(result, TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, name, inputs, [output], self.constants)
        operator_sets = [helper.make_opsetid("", 20), helper.make_opsetid(RUNTIME_DOMAIN, 1)]
        return helper.make_model(graph, opset_imports=operator_sets, ir_version=9)


def convert(
    config_file: Path, weights_file: Path, target: Path, trained_file: Path | None = None
) -> None:
    config = json.loads(config_file.read_text(encoding="utf-8"))
    if config.get("model_type") not in {"bert", *ROBERTA_TYPES}:
        raise ValueError(
            f"a model of type {config.get('model_type')!r} cannot be converted: use a BERT or "
            "RoBERTa model, or a folder that holds model.onnx"
        )
    if config.get("hidden_act", "gelu") != "gelu":
        raise ValueError(f"the activation {config['hidden_act']!r} cannot be converted")
    if config.get("position_embedding_type", "absolute") != "absolute":
        raise ValueError("only absolute position embeddings can be converted")
    weights = {
        name.removeprefix("bert.").removeprefix("roberta."): value
        for name, value in load_file(weights_file).items()
    }
    if trained_file:
        weights |= load_file(trained_file)
    onnx.save(GraphBuilder(config, weights).build(), target)


if __name__ == "__main__":
    convert(*map(Path, sys.argv[1:5]))
