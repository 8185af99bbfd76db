"""A MiniLM with adapters that takes text, for the embedders and the reranker."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from memory.inference import runner
from training.encoder import Encoder

RANK = 32
TEXTS_PER_PASS = 16


def pooled(states: Tensor, is_text: Tensor) -> Tensor:
    return functional.normalize((states * is_text[:, :, None]).sum(1), dim=1)


class MiniLM(Encoder):
    def __init__(self, model: str) -> None:
        super().__init__(model, rank=RANK)
        self.tokenizer = runner.load(model, wait=True).tokenizer

    def encode(
        self,
        inputs: Sequence[runner.Input],
        head: Callable[[Tensor, Tensor], Tensor],
        *,
        cls_only: bool = False,
    ) -> Tensor:
        """`head` receives the last layer's states, and a mask that is False for padding.

        Inputs of similar length are batched together, since padding costs as much as text.
        """
        parts = [each if isinstance(each, str) else list(each) for each in inputs]
        encodings = [self.tokenizer.encode(each, padding=None) for each in parts]
        order = torch.tensor([len(each.ids) for each in encodings]).argsort(stable=True)
        outputs = []
        for batch in order.split(TEXTS_PER_PASS):
            ids, segments = (
                pad_sequence([torch.tensor(getattr(encodings[at], name)) for at in batch], True)
                for name in ("ids", "type_ids")
            )
            states = self.run(self.embed(ids, segments), ids > 0, self.layers, cls_only=cls_only)
            outputs.append(head(states, ids > 0))
        return torch.cat(outputs)[order.argsort()]
