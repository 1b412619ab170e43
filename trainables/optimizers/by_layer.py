"""Optimisers that treat a layer as one matrix, in which its biases are one more row.

Their rules take a batch of matrices, so that the reference engine and the stacked one share them.
"""

from abc import abstractmethod
from typing import Any

import torch
from torch import Tensor

from trainables.optimizers.adamw import EPSILON
from trainables.optimizers.base import Groups, Optimizer

BETA1, BETA2 = 0.95, 0.99

Moments = dict[str, Tensor]
"""What a rule remembers of a layer. It changes them in place, where a CUDA graph looks for them."""


def adam_moments(like: Tensor) -> Moments:
    return {"mean": like.new_zeros(like.shape), "square": like.new_zeros(like.shape)}


def adam_direction(moments: Moments, gradient: Tensor, count: int | Tensor) -> Tensor:
    mean = moments["mean"].lerp_(gradient, 1 - BETA1) / (1 - BETA1**count)
    square = moments["square"].lerp_(gradient.square(), 1 - BETA2) / (1 - BETA2**count)
    return mean / (square.sqrt() + EPSILON)


class LayerOptimizer(Optimizer):
    """A step shrinks the weights by their decay, and takes away the rate times a direction."""

    @abstractmethod
    def start(self, like: Tensor, is_linear: bool) -> Moments:
        """The moments for matrices of this shape. Only those of a linear map have a geometry."""

    @abstractmethod
    def direction(self, moments: Moments, gradient: Tensor, count: int | Tensor) -> Tensor:
        """The direction of step number `count`, from 1. It must not wait for the device."""

    def refreshes_after(self, count: int) -> bool:
        return False

    def refresh(self, moments: Moments) -> None:
        """Work that is too costly for every step."""

    def build(self, groups: Groups) -> torch.optim.Optimizer:
        return _TorchOptimizer(groups, self)


def _layers(named: dict[str, Tensor]) -> list[list[Tensor]]:
    """Each matrix or filter with its biases before it, and each other parameter alone."""
    layers = {name: [weights] for name, weights in named.items()}
    for name, weights in named.items():
        bias = name.removesuffix("weight") + "bias"
        if weights.ndim > 1 and bias in named and named[bias].shape == weights.shape[:1]:
            layers[name] = layers.pop(bias) + layers[name]
    return list(layers.values())


def _gradient_rows(weights: Tensor) -> Tensor:
    """A parameter's gradient, with a column for each output."""
    gradient = torch.zeros_like(weights) if weights.grad is None else weights.grad
    return gradient.reshape(len(gradient) if gradient.ndim else 1, -1).T


class _TorchOptimizer(torch.optim.Optimizer):
    def __init__(self, groups: Groups, rule: LayerOptimizer) -> None:
        super().__init__(groups, {"lr": 0.0, "weight_decay": 0.0})
        named = {
            name: weights
            for group in self.param_groups
            for name, weights in zip(group["param_names"], group["params"], strict=True)
            if weights.requires_grad
        }
        self._rule, self._layers = rule, _layers(named)

    def _directions(self, layer: list[Tensor]) -> tuple[Tensor, ...]:
        parts = [*map(_gradient_rows, layer)]
        gradient, state = torch.cat(parts)[None], self.state[layer[-1]]
        if not state:
            state.update(count=0, moments=self._rule.start(gradient, layer[-1].ndim > 1))
        state["count"] += 1
        direction = self._rule.direction(state["moments"], gradient, state["count"])[0]
        if self._rule.refreshes_after(state["count"]):
            self._rule.refresh(state["moments"])
        return direction.split_with_sizes([*map(len, parts)])

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group_of = {weights: group for group in self.param_groups for weights in group["params"]}
        for layer in self._layers:
            if all(weights.grad is None for weights in layer):
                continue
            for weights, direction in zip(layer, self._directions(layer), strict=True):
                rate, decay = group_of[weights]["lr"], group_of[weights]["weight_decay"]
                weights.mul_(1 - rate * decay).sub_(rate * direction.T.reshape(weights.shape))
