"""A radial target."""

import math

import torch
from torch import Generator

from trainables.data.tasks.base import InDimension, Sample


class Ball(InDimension):
    """The indicator of a ball that holds half of a normal cloud."""

    name = "ball"

    def draw(self, rows: int, generator: Generator) -> Sample:
        x = torch.randn(rows, 2 * self.d, generator=generator) / math.sqrt(self.d)
        median = 2 * (1 - 1 / (9 * self.d)) ** 3  # of ‖x‖², by Wilson and Hilferty's approximation
        return x, (x.square().sum(dim=1) <= median).float()
