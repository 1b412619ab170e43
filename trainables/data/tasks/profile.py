"""The function g of a target g(⟨x¹, x²⟩), in the forms that proofs and constructions take."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from trainables.data.arrays import Array


@dataclass(frozen=True)
class Profile:
    """The function g, with x¹ and x² on the unit sphere of R^d."""

    d: int
    function: Callable[[Array], Array]
    breaks: Array
    """Rising points of [−1, 1]. g is smooth between them, and zero beyond the outer two."""
    frequency: float
    """Radians of g's main wave for each unit of the inner product."""


def slope_changes(knots: Array, values: Array) -> Array:
    """At each knot of the function through these points that is constant beyond them."""
    return np.diff(np.diff(values) / np.diff(knots), prepend=0, append=0)


@dataclass(frozen=True)
class Link:
    """A depth-2 network of one input: t ↦ Σ outer_k [scale·t + biases_k]₊ + constant."""

    scale: float
    biases: Array
    outer: Array
    constant: float = 0.0

    @classmethod
    def through(cls, knots: Array, values: Array) -> Self:
        """Linear between these points, and constant beyond them."""
        return cls(1.0, -knots, slope_changes(knots, values), float(values[0]))
