"""A task for examples/scaling.yaml."""

from itertools import pairwise

import torch


def deep(rows: int, generator: torch.Generator, d: int = 4) -> tuple[torch.Tensor, torch.Tensor]:
    """A random ReLU network on a cube, far larger than any student."""
    sizes = pairwise([d, 400, 400, 1])
    layers = [torch.randn(a, b, generator=generator) / a**0.5 for a, b in sizes]
    y = x = torch.rand(rows, d, generator=generator) * 2 - 1
    for weights in layers[:-1]:
        y = (y @ weights + 0.3 * torch.randn(weights.shape[1], generator=generator)).relu()
    return x, y @ layers[-1]
