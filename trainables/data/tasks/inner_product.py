"""Targets g(⟨x¹, x²⟩). On two unit spheres, these are the ones that can be certified."""

import math
from abc import abstractmethod
from typing import Literal

import numpy as np
import torch
from torch import Generator, Tensor

from trainables.data.arrays import Array
from trainables.data.tasks.base import Facts, InDimension, Sample
from trainables.data.tasks.profile import Link, Profile

MOST_CYCLES = 1000


def two_spheres(rows: int, generator: Generator, d: int) -> Tensor:
    x = torch.randn(rows, 2, d, generator=generator)
    return torch.nn.functional.normalize(x, dim=2).reshape(rows, 2 * d)


def two_gaussians(rows: int, generator: Generator, d: int) -> Tensor:
    """Each half has a mean squared norm of 1, as on the spheres."""
    return torch.randn(rows, 2 * d, generator=generator) / math.sqrt(d)


def inner_product(x: Tensor) -> Tensor:
    first, second = x.chunk(2, dim=1)
    return (first * second).sum(dim=1)


class InnerProductTask(InDimension):
    """Its rows and its error floors come from the one function `g`, so they cannot disagree."""

    later_parameters = ("inputs",)

    inputs: Literal["spheres", "gaussian"] = "spheres"

    @property
    def on_spheres(self) -> bool:
        """Every floor and construction needs this."""
        return self.inputs == "spheres"

    @abstractmethod
    def g(self, t: Tensor) -> Tensor:
        """The target at these inner products, in their precision."""

    @abstractmethod
    def frequency(self) -> float:
        """Radians of g's main wave for each unit of t. It sets how finely g is integrated."""

    def breaks(self) -> Array:
        """The points of [−1, 1] at which g has a kink or a jump."""
        return np.zeros(0)

    def facts(self) -> Facts:
        return {name: value for name, value in self if name != self.dimension}

    def draw(self, rows: int, generator: Generator) -> Sample:
        x = (two_spheres if self.on_spheres else two_gaussians)(rows, generator, self.d)
        return x, self.g(inner_product(x))

    def profile(self) -> Profile:
        if not self.on_spheres:
            raise ValueError(f"a target has no profile on {self.inputs} inputs")

        def function(t: Array) -> Array:
            return self.g(torch.from_numpy(t)).numpy()

        edges = np.union1d(self.breaks(), [-1, 1])
        # Nothing need be integrated, or built, over an outer piece on which g is zero.
        if not function(np.linspace(edges[0], edges[1], 1001)[1:-1]).any():
            edges = edges[1:]
        if not function(np.linspace(edges[-2], edges[-1], 1001)[1:-1]).any():
            edges = edges[:-1]
        return Profile(self.d, function, edges, self.frequency())


class PiecewiseLinearTask(InnerProductTask):
    """Its g is continuous, and linear between its `breaks`, so depth 3 can be built for it."""

    def construction(self) -> Link:
        """g exactly, as a network."""
        profile = self.profile()
        return Link.through(profile.breaks, profile.function(profile.breaks))
