"""The multilayer perceptron. With its defaults it is the budget paper's network."""

import math
from itertools import pairwise
from typing import Annotated, Literal

import torch
from pydantic import BeforeValidator, Field
from torch import nn

from trainables.models import budgets
from trainables.models.base import Model, Shape
from trainables.models.blocks import Activation, Block
from trainables.models.networks import linears, relu_network
from trainables.optimizers.base import Optimizer
from trainables.quantities import Count, listed
from trainables.settings import EngineName

MUP_BASE_WIDTH = 64
"""At this width μP starts and trains exactly as the paper's network does."""

Widths = Annotated[tuple[Count, ...], BeforeValidator(listed), Field(max_length=1000)]


class Mlp(Model):
    name = "mlp"

    init: Literal["kaiming", "spread", "torch", "mup"] = "kaiming"
    activation: Activation = "relu"
    residual: bool = False
    norm: Literal["none", "layer"] = "none"
    widths: Widths | None = None
    """A width for each hidden layer, which takes the place of a depth and a budget."""

    @property
    def _is_plain(self) -> bool:
        return self.activation == "relu" and not self.residual and self.norm == "none"

    def engines(self) -> tuple[EngineName, ...]:
        # The stacked engine could take the others too, but their stored keys name the tuned one.
        stacks = self._is_plain and self.init != "mup"
        return ("tuned", "autograd", "stacked") if stacks else ("tuned", "autograd")

    def gpu_engine(self) -> EngineName:
        return "stacked"

    def own_depth(self) -> int | None:
        return len(self.widths) if self.widths else None

    def _sizes(self, shape: Shape, width: int) -> list[int]:
        return [shape.inputs, *(self.widths or [width] * shape.hidden_layers), shape.outputs]

    def _initialise(self, layers: list[nn.Linear]) -> None:
        if self.init == "torch":
            return
        # The paper's numbers depend on this order: torch's own draws first, and then these.
        for layer in layers:
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
            nn.init.zeros_(layer.bias)
        if self.init == "spread":
            nn.init.normal_(layers[0].bias)
        if self.init == "mup":
            with torch.no_grad():
                layers[-1].weight /= math.sqrt(layers[-1].in_features / MUP_BASE_WIDTH)

    def build(self, shape: Shape, width: int) -> nn.Sequential:
        network = relu_network(self._sizes(shape, width))
        *hidden, head = linears(network)
        self._initialise([*hidden, head])
        if self._is_plain:
            return network
        blocks = [
            Block(layer, self.activation, self.norm == "layer", self._skips(number, layer))
            for number, layer in enumerate(hidden)
        ]
        return nn.Sequential(*blocks, head)

    def _skips(self, number: int, layer: nn.Linear) -> bool:
        """A skip goes from one hidden layer to the next, where they are equally wide."""
        return self.residual and number > 0 and layer.in_features == layer.out_features

    def rate_scales(self, network: nn.Module, optimizer: Optimizer) -> dict[str, float]:
        """Scale the rates as μP does, with each width taken relative to the base width."""
        if self.init != "mup":
            return {}
        head = linears(network)[-1]
        first_weights = linears(network)[0].weight
        scales = {}
        for name, values in network.named_parameters():
            in_head = values is head.weight or values is head.bias
            wide_out = 1 if in_head else len(values) / MUP_BASE_WIDTH
            has_wide_input = values.ndim == 2 and values is not first_weights
            wide_in = values.shape[1] / MUP_BASE_WIDTH if has_wide_input else 1
            scales[name] = (1 if optimizer.normalises else wide_out) / wide_in
        return scales

    def parameters(self, shape: Shape, width: int) -> int:
        sizes = self._sizes(shape, width)
        in_norms = 2 * sum(sizes[1:-1]) if self.norm == "layer" else 0
        return in_norms + sum((fan_in + 1) * fan_out for fan_in, fan_out in pairwise(sizes))

    def width_for(self, budget: int, shape: Shape, rounding: budgets.Rounding) -> int:
        if self.widths:
            return max(self.widths)
        if self.norm == "layer":
            return super().width_for(budget, shape, rounding)
        # The paper rounds the exact width, which does not always give the nearest count.
        return budgets.width_for(budget, shape.inputs, shape.outputs, shape.hidden_layers, rounding)
