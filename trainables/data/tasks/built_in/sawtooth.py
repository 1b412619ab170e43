"""The norm paper's target, and its easier relatives."""

import math
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from trainables.data.arrays import Array
from trainables.data.tasks.base import Facts
from trainables.data.tasks.inner_product import MOST_CYCLES, PiecewiseLinearTask
from trainables.data.tasks.profile import Link


def psi(t: Tensor, cycles: int) -> Tensor:
    """The sawtooth with this many cycles on [-1, 1], and zero outside."""
    phase = (cycles * (t + 1) + 0.5) % 2
    return torch.where(t.abs() <= 1, 2 * (phase - 1).abs() - 1, 0)


class Sawtooth(PiecewiseLinearTask):
    """ψ_n(√d ⟨x¹, x²⟩), with n cycles."""

    name = "sawtooth"

    cycles: Annotated[PositiveInt, Field(le=MOST_CYCLES)] | Literal["sqrt", "paper"] = 1

    @property
    def n(self) -> int:
        if self.cycles == "sqrt":
            return round(math.sqrt(self.d))
        return 3 * self.d if self.cycles == "paper" else self.cycles

    def g(self, t: Tensor) -> Tensor:
        return psi(math.sqrt(self.d) * t, self.n)

    def frequency(self) -> float:
        return math.pi * self.n * math.sqrt(self.d)

    def breaks(self) -> Array:
        kinks = (2 * np.arange(2 * self.n) + 1) / (2 * self.n) - 1
        return np.concatenate([[-1], kinks, [1]], dtype=np.float64) / math.sqrt(self.d)

    def construction(self) -> Link:
        """The norm paper's own, in 2n + 2 units (A.8)."""
        n, j = self.n, np.arange(1, self.n + 1)
        kinks, slopes = (2 * j - 1) / (2 * n), 4.0 * n * (-1.0) ** (j + n)
        biases = np.concatenate([[1, -1], kinks, -kinks])
        outer = np.concatenate([[-2 * n, 2 * n], slopes, -slopes])
        return Link(math.sqrt(self.d), biases, outer)

    def facts(self) -> Facts:
        return super().facts() | {"cycles": self.n}


def paper_target(d: int) -> Sawtooth:
    """f_d."""
    return Sawtooth(d=d, cycles="paper")
