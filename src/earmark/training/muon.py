"""Keller Jordan's Muon. PyTorch's own works in bfloat16, which is thirty times slower on most processors."""

from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM = 0.95
_NEWTON_SCHULZ_STEPS, _NEWTON_SCHULZ_FACTORS = 5, (3.4445, -4.7750, 2.0315)
_ADAMW_STEP_RMS = 0.2  # so that one learning rate suits both optimisers


class Muon(torch.optim.Optimizer):
    """Steps along the momentum with its singular values all made about 1. A kernel counts as a row for each filter."""

    def __init__(self, weights: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(weights, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            ahead = weight.grad.lerp(momentum.lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM).flatten(1)
            step = _orthogonalised(ahead).reshape(weight.shape) * (_ADAMW_STEP_RMS * max(ahead.shape) ** 0.5)
            weight.sub_(step + group["weight_decay"] * weight, alpha=group["lr"])


def _orthogonalised(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    linear, cubic, quintic = _NEWTON_SCHULZ_FACTORS
    matrix = matrix / (torch.linalg.matrix_norm(matrix) + 1e-7)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix
