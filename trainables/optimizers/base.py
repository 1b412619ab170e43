"""What planning and the engines ask of an optimiser."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import torch

from trainables.settings import Named

Groups = list[dict[str, Any]]
"""Torch's groups of named parameters, each with its `weight_decay`."""


class Optimizer(Named):
    """A rule that turns gradients into steps. The engine adds any penalty to the gradient."""

    defaults: ClassVar[Mapping[str, float]] = {}
    """Its own `lr` and `weight_decay`, where a task's, which are AdamW's, do not suit it."""
    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {}
    """Likewise, the ranges in which they are tuned."""
    normalises: ClassVar[bool] = True
    """Whether its steps ignore the scale of the gradient, which decides μP's rates."""
    needs_closure: ClassVar[bool] = False
    """Whether a step evaluates the objective again, as a line search does."""

    @abstractmethod
    def build(self, groups: Groups) -> torch.optim.Optimizer:
        """The reference engine trains with this, and sets each group's `lr` before every step."""

    def decay_steps(self, steps: float) -> float:
        """How many times, in effect, this many steps apply the weight decay."""
        return steps
