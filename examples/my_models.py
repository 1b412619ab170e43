"""A custom model for the grid: `model: {name: "my_models.py:gated", dropout: 0.1}`."""

from torch import nn


def gated(
    inputs: int, outputs: int, hidden_layers: int, width: int, dropout: float = 0.0
) -> nn.Module:
    """Layers of gated linear units. Each unit has two sets of weights, and both count."""
    layers: list[nn.Module] = []
    for fan_in in [inputs, *[width] * (hidden_layers - 1)]:
        layers += [nn.Linear(fan_in, 2 * width), nn.GLU(), nn.Dropout(dropout)]
    return nn.Sequential(*layers, nn.Linear(width, outputs))
