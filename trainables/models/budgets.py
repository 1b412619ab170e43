"""From a parameter budget to a width."""

import math
from typing import Literal

Rounding = Literal["nearest", "at_most"]


def count_parameters(inputs: int, outputs: int, hidden_layers: int, width: int) -> int:
    return (hidden_layers - 1) * width**2 + (inputs + hidden_layers + outputs) * width + outputs


def width_for(
    budget: int, inputs: int, outputs: int, hidden_layers: int, rounding: Rounding
) -> int:
    """The width of equal hidden layers that spends `budget`; 0 if not even one unit fits."""
    if budget < count_parameters(inputs, outputs, hidden_layers, 1):
        return 0
    square, linear, spare = hidden_layers - 1, inputs + hidden_layers + outputs, budget - outputs
    exact = 2 * spare / (linear + math.sqrt(linear**2 + 4 * square * spare))
    width = round(exact)
    too_many = count_parameters(inputs, outputs, hidden_layers, width) > budget
    return width - 1 if rounding == "at_most" and too_many else width
