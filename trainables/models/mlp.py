"""The budget paper's network: ReLU layers of one width, with no skips."""

from torch import nn

from trainables.models import budgets
from trainables.models.base import Model, Shape
from trainables.models.networks import linears, relu_network


class Mlp(Model):
    name = "mlp"
    engines = ("tuned", "autograd", "stacked")

    def build(self, shape: Shape, width: int) -> nn.Sequential:
        network = relu_network([shape.inputs, *[width] * shape.hidden_layers, shape.outputs])
        # The paper's numbers depend on this order: torch's own draws first, and then these.
        for layer in linears(network):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
            nn.init.zeros_(layer.bias)
        return network

    def parameters(self, shape: Shape, width: int) -> int:
        return budgets.count_parameters(shape.inputs, shape.outputs, shape.hidden_layers, width)

    def width_for(self, budget: int, shape: Shape, rounding: budgets.Rounding) -> int:
        """The paper rounds the exact width, which is not always the nearest count."""
        return budgets.width_for(budget, shape.inputs, shape.outputs, shape.hidden_layers, rounding)
