"""A target that depth 2 finds easy."""

import torch
from pydantic import PositiveInt
from torch import Generator

from trainables.data.tasks.base import Facts, InDimension, Sample
from trainables.data.tasks.inner_product import two_spheres


class Teacher(InDimension):
    """A random depth-2 network whose cost R_2 is at most 4."""

    name = "teacher"

    units: PositiveInt = 4

    def floats_a_row(self) -> int:
        return self.input_count() + self.units

    def facts(self) -> Facts:
        return {"shallow_target": True}

    def draw(self, rows: int, generator: Generator) -> Sample:
        directions = torch.randn(2 * self.d, self.units, generator=generator)
        inner = torch.nn.functional.normalize(directions, dim=0)
        outer = (-1.0) ** torch.arange(self.units) * 4 / self.units
        x = two_spheres(rows, generator, self.d)
        return x, (x @ inner).relu() @ outer
