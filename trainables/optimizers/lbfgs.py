"""L-BFGS with a line search, whose first trial is the rate. A step is one iteration."""

import math
from collections.abc import Callable
from contextlib import suppress

import torch

from trainables.optimizers.base import Groups, Optimizer, Shapes

_HISTORY = 20


class _DecayedLbfgs(torch.optim.LBFGS):
    """Torch's takes one group and no decay. Here the decay is a penalty, which the search sees."""

    def __init__(self, groups: Groups) -> None:
        self._decays = [
            (weights, group["weight_decay"] * group["rate_scale"])
            for group in groups
            for _, weights in group["params"]
            if group["weight_decay"]
        ]
        named = [pair for group in groups for pair in group["params"]]
        super().__init__(
            [{"params": named, "rate_scale": 1.0}],
            max_iter=1,
            max_eval=25,
            history_size=_HISTORY,
            line_search_fn="strong_wolfe",
        )

    def step(self, closure: Callable[[], torch.Tensor]) -> None:  # type: ignore[override]
        def decayed() -> float:
            objective = float(closure())
            for weights, decay in self._decays:
                if weights.grad is not None:
                    weights.grad = weights.grad.add(weights.detach(), alpha=decay)
                    objective += decay / 2 * float(weights.detach().square().sum())
            if not math.isfinite(objective):
                raise FloatingPointError
            return objective

        with suppress(FloatingPointError):  # it has diverged, and torch's search would raise
            super().step(decayed)  # type: ignore[no-untyped-call]


class Lbfgs(Optimizer):
    name = "lbfgs"
    defaults = {"lr": 1.0, "weight_decay": 1e-3}
    ranges = {"lr": (0.1, 10.0), "weight_decay": (1e-6, 1e-2)}
    needs_closure = True
    needs_all_rows = True

    def build(self, groups: Groups) -> torch.optim.Optimizer:
        return _DecayedLbfgs(groups)

    def descent_defaults(self, steps: int, lr: float) -> tuple[int, float]:
        return math.ceil(steps / 20), 1.0

    def flops(self, shapes: Shapes, of_gradient: float) -> float:
        return 2.5 * of_gradient  # one at the start, and the line search's

    def floats(self, shapes: Shapes) -> float:
        return 2 * _HISTORY * sum(rows * columns for rows, columns in shapes)
