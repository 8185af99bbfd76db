"""The optimiser that every adapter is trained with."""

from collections.abc import Callable, Collection
from typing import Any

import torch


def adamw_step(
    weights: Collection[torch.Tensor], *, lr: float, steps: int, warm_up: float = 10, **options: Any
) -> Callable[[torch.Tensor], None]:
    """Returns a function that takes one AdamW step on a loss, with linear warm-up and decay."""
    optimiser = torch.optim.AdamW(weights, lr=lr, **({"weight_decay": 0.05} | options))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / warm_up, 1 - step / steps)
    )

    def step(loss: torch.Tensor) -> None:
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()

    return step
