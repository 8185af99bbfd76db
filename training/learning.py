"""The optimiser that the judges' and the reranker's adapters are trained with."""

from collections.abc import Callable, Collection

import torch


def learner(
    weights: Collection[torch.Tensor], *, rate: float, steps: int, warm_up: float = 10
) -> Callable[[torch.Tensor], None]:
    """Gives a function that takes one step down a loss. The rate rises, then falls to nothing."""
    optimiser = torch.optim.AdamW(weights, lr=rate, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / warm_up, 1 - step / steps)
    )

    def learn(loss: torch.Tensor) -> None:
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()

    return learn
