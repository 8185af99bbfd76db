"""Merge the tagger's trained adapters into DeBERTa-v3, as an int8 ONNX graph.

The graph reads `input_ids` [1, tokens] and scores every token, [1, tokens, scores].
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper
from safetensors.numpy import load_file

from memory.inference.convert_deberta import DebertaBuilder, read_weights


class TaggerBuilder(DebertaBuilder):
    pools = False

    def __init__(self, config: dict, weights: dict[str, np.ndarray]) -> None:
        super().__init__(config, weights)
        # No layer takes adapters at run time: they are merged into its weights.
        self.first_adapted = config["num_hidden_layers"]

    def build(self) -> onnx.ModelProto:
        in_use, pairs = self.positions()
        states = self.embeddings()
        for number in range(self.config["num_hidden_layers"]):
            states = self.block(states, number, in_use, pairs)
        scores = self.node("Unsqueeze", self.float_linear(states, "head"), self.constant([0]))
        inputs = [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])]
        return self.model("tagger", inputs, scores)


def convert(config_file: Path, weights_file: Path, target: Path, trained_file: Path) -> None:
    config = json.loads(config_file.read_text(encoding="utf-8"))
    trained = load_file(trained_file)
    width = trained["head.weight"].shape[1]
    if config.get("model_type") != "deberta-v2" or config["hidden_size"] != width:
        raise ValueError("the tagger's weights were trained for nli-deberta-v3-xsmall")
    model = TaggerBuilder(config, read_weights(weights_file) | trained).build()
    onnx.save(model, target, save_as_external_data=True, location="model.weights")


if __name__ == "__main__":
    convert(*map(Path, sys.argv[1:5]))
