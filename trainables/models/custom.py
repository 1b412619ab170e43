"""A user's own model: a function in a Python file, whose text travels in the spec."""

from typing import Any

import torch
from torch import nn

from trainables.data.user_code import UserCode, load_once
from trainables.models.base import Model, Shape
from trainables.models.networks import seeded


class CustomModel(Model):
    """FUNCTION(inputs, outputs, hidden_layers, width, **arguments) returns an `nn.Module`."""

    name = "custom"

    function: str
    """FILE.py:FUNCTION"""
    code: str
    arguments: dict[str, Any]

    @property
    def user_code(self) -> UserCode:
        return UserCode(self.code, self.function.rpartition(":")[0])

    def build(self, shape: Shape, width: int) -> nn.Module:
        make = load_once(self.user_code, self.function, "")
        network = make(shape.inputs, shape.outputs, shape.hidden_layers, width, **self.arguments)
        if not isinstance(network, nn.Module):
            raise TypeError(f"it must return an nn.Module, not {type(network).__name__}")
        return network

    def parameters(self, shape: Shape, width: int) -> int:
        with seeded(0):
            return sum(weights.numel() for weights in self.build(shape, width).parameters())

    def check(self, shape: Shape, width: int) -> None:
        """Raise a ValueError unless the network gives a row of outputs for each row of inputs."""
        found = tuple(self.build(shape, width).eval()(torch.zeros(3, shape.inputs)).shape)
        if found != (3, shape.outputs):
            raise ValueError(
                f"for 3 rows its network must give outputs of shape (3, {shape.outputs}), "
                f"not {found}"
            )
