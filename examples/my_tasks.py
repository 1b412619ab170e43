"""A custom task, for the grid or the separation. See examples/custom.yaml."""

import torch


def make(
    rows: int, generator: torch.Generator, d: int = 4, power: float = 2
) -> tuple[torch.Tensor, torch.Tensor]:
    """A bump that depends only on the distance from the origin."""
    x = torch.randn(rows, d, generator=generator)
    radius = x.norm(dim=1) / d**0.5
    return x, torch.exp(-(radius**power))  # integers 0, 1, ... would be classes
