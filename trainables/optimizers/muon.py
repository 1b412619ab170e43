"""Muon: each matrix steps along its momentum, with all singular values brought near 1.

The rule is that of `torch.optim.Muon` with `adjust_lr_fn="match_rms_adamw"`. That class rounds to
bfloat16, and takes neither biases nor a stack of matrices. Vectors take Adam's steps.
"""

import math
from collections.abc import Sequence

from torch import Tensor

from trainables.optimizers.base import Shapes
from trainables.optimizers.by_layer import (
    BETA1,
    LayerOptimizer,
    Moments,
    adam_direction,
    adam_moments,
)
from trainables.quantities import rounded

QUINTIC, ITERATIONS, LEAST_NORM = (3.4445, -4.775, 2.0315), 5, 1e-7


def is_orthogonalised(shape: Sequence[int], is_linear: bool) -> bool:
    return is_linear and min(shape) > 1


def adams_size(rows: int, columns: int) -> float:
    """This factor gives an orthogonal matrix about the size of a step of Adam."""
    return 0.2 * math.sqrt(max(rows, columns))


def _orthogonalised(x: Tensor) -> Tensor:
    """Newton and Schulz's iteration, with the Gram matrix of the shorter side."""
    if x.shape[1] < x.shape[2]:
        return _orthogonalised(x.mT).mT
    a, b, c = QUINTIC
    x = x / x.square().sum(dim=(1, 2), keepdim=True).sqrt().clamp(min=LEAST_NORM)
    for _ in range(ITERATIONS):
        gram = x.mT.bmm(x)
        x = x.baddbmm(x, gram.baddbmm(gram, gram, beta=b, alpha=c), beta=a)
    return x


class Muon(LayerOptimizer):
    name = "muon"
    defaults = {"lr": 0.03, "weight_decay": 0.1}
    ranges = {"lr": (1e-3, 1.0), "weight_decay": (1e-3, 10.0)}

    def start(self, like: Tensor, is_linear: bool) -> Moments:
        if is_orthogonalised(like.shape[1:], is_linear):
            return {"momentum": like.new_zeros(like.shape)}
        return adam_moments(like)

    def direction(self, moments: Moments, gradient: Tensor, count: int | Tensor) -> Tensor:
        if "momentum" not in moments:
            return adam_direction(moments, gradient, count)
        ahead = gradient.lerp(moments["momentum"].lerp_(gradient, 1 - BETA1), BETA1)  # Nesterov's
        return _orthogonalised(ahead) * adams_size(*gradient.shape[1:])

    def descent_defaults(self, steps: int, lr: float) -> tuple[int, float]:
        return steps, rounded(3 * lr)

    def flops(self, shapes: Shapes, of_gradient: float) -> float:
        an_iteration = sum(min(shape) ** 2 * (4 * max(shape) + min(shape)) for shape in shapes)
        return of_gradient + ITERATIONS * an_iteration

    def floats(self, shapes: Shapes) -> float:
        return sum(2 * min(shape) * sum(shape) for shape in shapes)
