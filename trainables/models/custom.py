"""A user's own model: a function in a Python file, whose text travels in the spec."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import torch
from torch import nn

from trainables.data.user_code import UserCode, load_function
from trainables.models.base import Model, Shape
from trainables.models.networks import seeded
from trainables.models.registration import check_registered

VERSION = 2
"""Raise it when a user's module comes to be trained in another way."""


def _load(code: UserCode, name: str) -> Callable[..., Any]:
    with seeded(0):  # the file may draw or seed as it loads, which must not decide a run's start
        return load_function(code, name)


_load_once = cache(_load)


class CustomModel(Model):
    """FUNCTION(inputs, outputs, hidden_layers, width, **arguments) returns an `nn.Module`."""

    name = "custom"

    function: str
    """FILE.py:FUNCTION"""
    code: str
    arguments: dict[str, Any]
    version: int = 1

    @property
    def user_code(self) -> UserCode:
        return UserCode(self.code, self.function.rpartition(":")[0])

    def _call(self, make: Callable[..., Any], shape: Shape, width: int) -> nn.Module:
        network = make(shape.inputs, shape.outputs, shape.hidden_layers, width, **self.arguments)
        if not isinstance(network, nn.Module):
            raise TypeError(f"it must return an nn.Module, not {type(network).__name__}")
        return network

    def build(self, shape: Shape, width: int) -> nn.Module:
        """The file is run anew, or a layer that it makes as it loads would train on across runs."""
        return self._call(_load(self.user_code, self.function), shape, width)

    def rebuild(self, shape: Shape, width: int, seed: int, state: Mapping[str, Any]) -> nn.Module:
        network = super().rebuild(shape, width, seed, state)
        with (
            seeded(seed),
            torch.no_grad(),
        ):  # hooks, such as weight_norm's, derive weights in a pass
            network.eval()(torch.zeros(3, shape.inputs))
        return network

    def parameters(self, shape: Shape, width: int) -> int:
        with seeded(0):
            network = self._call(_load_once(self.user_code, self.function), shape, width)
        return sum(weights.numel() for weights in network.parameters())

    def check(self, shape: Shape, width: int) -> None:
        """Raise a ValueError unless the network has outputs of this shape, and can be trained."""
        network = self.build(shape, width)
        found = tuple(network.eval()(torch.zeros(3, shape.inputs)).shape)
        if found != (3, shape.outputs):
            raise ValueError(
                f"for 3 rows its network must give outputs of shape (3, {shape.outputs}), "
                f"not {found}"
            )
        check_registered(network, torch.zeros(3, shape.inputs))
