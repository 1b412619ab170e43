"""What planning and the engines ask of an optimiser."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, ClassVar

import torch

from trainables.settings import Named

Groups = list[dict[str, Any]]
"""Torch's groups of named parameters, each with its `weight_decay` and its `rate_scale`."""
Shapes = Sequence[tuple[int, int]]
"""The rows and columns of each layer's matrix."""


def layer_shapes(sizes: Sequence[int]) -> Shapes:
    """`sizes` counts the inputs and then each layer's units. The biases are a row."""
    return [(1 + fan_in, width) for fan_in, width in pairwise(sizes)]


class Optimizer(Named):
    """A rule that turns gradients into steps. The engine adds any penalty to the gradient."""

    defaults: ClassVar[Mapping[str, float]] = {}
    """Its own `lr` and `weight_decay` in the grid, where a task's are chosen for AdamW."""
    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {}
    """Likewise, the ranges in which they are tuned."""
    normalises: ClassVar[bool] = True
    """Whether its steps ignore the scale of the gradient, which decides μP's rates."""
    needs_closure: ClassVar[bool] = False
    """Whether a step may evaluate the objective again, as a line search does."""
    needs_all_rows: ClassVar[bool] = False
    """Whether every step takes all training rows, whatever the batch size."""

    @abstractmethod
    def build(self, groups: Groups) -> torch.optim.Optimizer:
        """The reference engine trains with this, and sets each group's `lr` before every step."""

    def decay_steps(self, steps: float) -> float:
        """How many times, in effect, this many steps apply the weight decay."""
        return steps

    def descent_defaults(self, steps: int, lr: float) -> tuple[int, float]:
        """Its steps and rate in the norm study, from Adam's, which suit the start and the width."""
        return steps, lr

    def flops(self, shapes: Shapes, of_gradient: float) -> float:
        """Guess the arithmetic of a whole step."""
        return of_gradient

    def floats(self, shapes: Shapes) -> float:
        """Guess how many numbers it holds, beyond AdamW's."""
        return 0
