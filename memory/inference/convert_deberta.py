"""Turn a DeBERTa-v3 classifier in safetensors into an int8 ONNX graph that takes adapters.

The graph reads one unpadded sequence, `input_ids` [1, tokens], and gives the pooled state,
[1, width]. Each projection of its top layers also reads a low-rank adapter as two inputs,
`NAME.down` and `NAME.up`, so one copy of the weights serves several tasks.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper
from safetensors.numpy import load_file

from memory.inference.convert import RUNTIME_DOMAIN, GraphBuilder, quantise

# DeBERTa buckets longer distances on a logarithmic scale, which this graph leaves out.
MAX_TOKENS = 128
ADAPTED_LAYERS = 5
FROZEN_STATES = "frozen_states"


def distance_table(config: dict, weights: dict[str, np.ndarray]) -> np.ndarray:
    """The normalised embedding of each distance between two tokens, the most negative first."""
    middle = config["position_buckets"]
    rows = weights["encoder.rel_embeddings.weight"].astype(np.float32)
    rows = rows[middle - MAX_TOKENS + 1 : middle + MAX_TOKENS]
    spread = np.sqrt(rows.var(axis=1, keepdims=True) + config["layer_norm_eps"])
    rows = (rows - rows.mean(axis=1, keepdims=True)) / spread
    return rows * weights["encoder.LayerNorm.weight"] + weights["encoder.LayerNorm.bias"]


def read_weights(file: Path) -> dict[str, np.ndarray]:
    return {name.removeprefix("deberta."): value for name, value in load_file(file).items()}


class DebertaBuilder(GraphBuilder):
    pools = True

    def __init__(self, config: dict, weights: dict[str, np.ndarray]) -> None:
        super().__init__(config, weights)
        self.heads = config["num_attention_heads"]
        self.head_width = config["hidden_size"] // self.heads
        self.first_adapted = config["num_hidden_layers"] - ADAPTED_LAYERS
        self.distances = distance_table(config, weights)
        self.adapter_inputs: list[str] = []

    def scalar(self, value: int) -> str:
        return self.node("Squeeze", self.constant([value]))

    def project(self, value: str, name: str) -> str:
        # A few tokens have huge activations. One int8 scale for all of them ruins the answers,
        # so each token is scaled to the same range first.
        peak = self.node("ReduceMax", self.node("Abs", value), self.constant([1]))
        result = self.node("Mul", self.unbiased(self.node("Div", value, peak), name), peak)
        result = self.node("Add", result, self.constant(self.weight(f"{name}.bias")))
        if int(name.split(".")[2]) < self.first_adapted:
            return result
        self.adapter_inputs += [f"{name}.down", f"{name}.up"]
        correction = self.node("MatMul", self.node("MatMul", value, f"{name}.down"), f"{name}.up")
        return self.node("Add", result, correction)

    def unbiased(self, value: str, name: str) -> str:
        rows, scales = quantise(self.merged(name))
        operands = (value, self.constant(rows.T), self.constant(scales))
        return self.node("DynamicQuantizeMatMul", *operands, domain=RUNTIME_DOMAIN)

    def split_heads(self, value: str) -> str:
        split = self.node("Reshape", value, self.constant([-1, self.heads, self.head_width]))
        return self.node("Transpose", split, perm=[1, 0, 2])

    def scores(self, left: str, right: str) -> str:
        scale = (3 * self.head_width) ** -0.5
        return self.node("FusedMatMul", left, right, transB=1, alpha=scale, domain=RUNTIME_DOMAIN)

    def projected_distances(self, name: str, in_use: str) -> str:
        table = self.distances @ self.weight(f"{name}.weight").T + self.weight(f"{name}.bias")
        rows = self.node("Gather", self.constant(table.astype(np.float16)), in_use)
        return self.split_heads(self.node("Cast", rows, to=TensorProto.FLOAT))

    def positions(self) -> tuple[str, str]:
        """The distance table's rows that this length needs, and each token pair's among them."""
        length = self.node("Squeeze", self.node("Shape", "input_ids", start=1))
        first = self.node("Sub", self.scalar(MAX_TOKENS), length)
        end = self.node("Add", self.scalar(MAX_TOKENS - 1), length)
        in_use = self.node("Range", first, end, self.scalar(1))
        places = self.node("Range", self.scalar(0), length, self.scalar(1))
        pairs = self.node("Sub", self.node("Unsqueeze", places, self.constant([1])), places)
        pairs = self.node("Add", pairs, self.node("Sub", length, self.scalar(1)))
        return in_use, self.node("Expand", pairs, self.constant([self.heads, 1, 1]))

    def attend(self, queries: str, states: str, name: str, in_use: str, pairs: str) -> str:
        query = self.split_heads(self.project(queries, f"{name}.query_proj"))
        key = self.split_heads(self.project(states, f"{name}.key_proj"))
        value = self.split_heads(self.project(states, f"{name}.value_proj"))
        to_distance = self.scores(query, self.projected_distances(f"{name}.key_proj", in_use))
        from_distance = self.scores(self.projected_distances(f"{name}.query_proj", in_use), key)
        total = self.node(
            "Sum",
            self.scores(query, key),
            self.node("GatherElements", to_distance, pairs, axis=2),
            self.node("GatherElements", from_distance, pairs, axis=1),
        )
        mixed = self.node("MatMul", self.node("Softmax", total), value)
        mixed = self.node("Transpose", mixed, perm=[1, 0, 2])
        return self.node("Reshape", mixed, self.constant([-1, self.config["hidden_size"]]))

    def block(self, states: str, number: int, in_use: str, pairs: str) -> str:
        name = f"encoder.layer.{number}"
        queries = states
        if self.pools and number == self.config["num_hidden_layers"] - 1:
            # Only the first token is read afterwards.
            queries = self.node("Gather", states, self.constant([0]))
            pairs = self.node("Gather", pairs, self.constant([0]), axis=1)
        attended = self.attend(queries, states, f"{name}.attention.self", in_use, pairs)
        attended = self.project(attended, f"{name}.attention.output.dense")
        attended = self.normalise(attended, queries, f"{name}.attention.output.LayerNorm")
        hidden = self.node("Gelu", self.project(attended, f"{name}.intermediate.dense"))
        hidden = self.project(hidden, f"{name}.output.dense")
        return self.normalise(hidden, attended, f"{name}.output.LayerNorm")

    def embeddings(self) -> str:
        words = self.words(self.node("Squeeze", "input_ids", self.constant([0])))
        zero = self.constant(np.zeros(1, dtype=np.float32))
        return self.normalise(words, zero, "embeddings.LayerNorm")

    def build(self) -> onnx.ModelProto:
        in_use, pairs = self.positions()
        states = self.embeddings()
        for number in range(self.config["num_hidden_layers"]):
            if number == self.first_adapted:
                # Named so that training can cut the graph here.
                self.nodes.append(helper.make_node("Identity", [states], [FROZEN_STATES]))
                states = FROZEN_STATES
            states = self.block(states, number, in_use, pairs)
        pooled = self.node("Gelu", self.float_linear(states, "pooler.dense"))
        describe = helper.make_tensor_value_info
        inputs = [describe("input_ids", TensorProto.INT64, [1, "tokens"])]
        inputs += [describe(name, TensorProto.FLOAT, None) for name in self.adapter_inputs]
        return self.model("deberta", inputs, pooled)


def convert(config_file: Path, weights_file: Path, target: Path) -> None:
    config = json.loads(config_file.read_text(encoding="utf-8"))
    if not config.get("share_att_key") or config.get("position_biased_input", True):
        raise ValueError("of the DeBERTa models, only version 3 can be converted")
    model = DebertaBuilder(config, read_weights(weights_file)).build()
    # Weights in a file of their own are memory-mapped, so unused tokens take no memory.
    onnx.save(model, target, save_as_external_data=True, location="model.weights")


if __name__ == "__main__":
    convert(*map(Path, sys.argv[1:4]))
