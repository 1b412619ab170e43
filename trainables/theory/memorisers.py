"""Cheap depth-2 networks through every training row, and what they cost."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.linalg import LinAlgError
from scipy.linalg.blas import dsyrk
from torch import nn

from trainables.data.arrays import Array, with_ones
from trainables.models.cost import balanced_cost
from trainables.theory.constructions import shallow
from trainables.theory.kernel import (
    apply_kernel,
    direct_weights,
    iterated_weights,
    lower_blocks,
    solve_in_place,
    tiles,
)

_DIRECT_ROWS = 16_384
"""The kernel's matrix takes 2 GB at this size."""
_ITERATED_ROWS = 200_000
"""Conjugate gradients take about half an hour at this size."""
_CAPS_SHARE = 0.1
"""They stop about when the caps for their residual would add this share to the cost."""
SAMPLED_ROWS = 4096
"""Up to this many rows, a memoriser of finite width takes only seconds to build."""
_COST_A_NORM = 30
"""The kernel interpolant of labels that look like noise costs about this times their norm."""
_UNITS_A_ROW, _SPARE_UNITS = 4, 64


def _nearest(x: Array) -> Array:
    """Bound from above each row's largest inner product with another row. The bound is ≥ 0."""
    x32, largest = x.astype(np.float32), np.zeros(len(x), np.float32)
    for rows, columns in lower_blocks(len(x)):
        products = x32[rows] @ x32[columns].T
        if rows == columns:
            np.fill_diagonal(products, 0)
        largest[rows] = np.maximum(largest[rows], products.max(axis=1))
        largest[columns] = np.maximum(largest[columns], products.max(axis=0))
    # More than float32 can lose in rounding two rows and summing their products.
    rounding = (x.shape[1] + 2) * 2.0**-23 * np.square(x).sum(axis=1).max()
    bounds: Array = largest.astype(np.float64) + rounding
    return bounds


class Caps:
    """A unit for each row, which cuts off the cap of the sphere that holds that row alone."""

    def __init__(self, x: Array) -> None:
        self._x = x.astype(np.float64)
        squared_norms = np.square(self._x).sum(axis=1)
        self._thresholds = _nearest(self._x)
        self._heights = squared_norms - self._thresholds
        self._lengths = np.sqrt(squared_norms + self._thresholds**2)

    @property
    def exist(self) -> bool:
        """Distinct rows on one sphere have caps. Repeated rows, and those inside, may not."""
        return bool((self._heights > 0).all())

    def cost(self, y: Array) -> float:
        return float(np.abs(y) @ (self._lengths / self._heights)) if self.exist else math.inf

    def network(self, y: Array) -> nn.Sequential:
        used = y != 0
        used[0] = True  # a network needs a unit
        return shallow(self._x[used].T, -self._thresholds[used], (y / self._heights)[used])


def kernel_interpolant(x: Array, y: Array, tolerance: float | None = None) -> tuple[float, Array]:
    """A bound on the cost of Σ_j w_j K(·, x_j), with w solved to fit y, and what it leaves of y.

    Both come from the kernel computed afresh, so they hold however inexact the solve was. With a
    `tolerance`, the solve is iterative.
    """
    inputs, y = with_ones(x.astype(np.float64)), y.astype(np.float64)
    weights = iterated_weights(inputs, y, tolerance) if tolerance else direct_weights(inputs, y)
    fitted = apply_kernel(inputs, weights)
    return math.sqrt(max(float(weights @ fitted), 0)), y - fitted


def sampled_network(x: Array, y: Array, width: int, seed: int) -> nn.Sequential:
    """The kernel interpolant made finite: random units, with the least outer weights that fit."""
    inputs = with_ones(x.astype(np.float64))
    units = np.random.default_rng([seed, 4]).standard_normal((width, inputs.shape[1]))
    units /= np.linalg.norm(units, axis=1, keepdims=True)

    def features(part: slice) -> Array:
        active: Array = np.maximum(units[part] @ inputs.T, 0)
        return active

    gram = np.zeros((len(x), len(x)), order="F")
    for part in tiles(width):
        gram = dsyrk(1.0, features(part).T, beta=1.0, c=gram, lower=True, overwrite_c=True)
    weights = solve_in_place(gram, y.astype(np.float64))
    outer = np.concatenate([features(part) @ weights for part in tiles(width)])
    return shallow(units[:, 1:].T, units[:, 0], outer)


def memoriser(x: Array, y: Array, seed: int) -> nn.Sequential:
    """The cheaper of the two networks through the rows that can be built at this size."""
    caps = Caps(x)
    networks = [caps.network(y)] if caps.exist else []
    if len(y) <= SAMPLED_ROWS:
        networks.append(sampled_network(x, y, most_units(len(y)), seed))
    if not networks:
        raise ValueError(
            f"over {SAMPLED_ROWS:,} rows can be memorised only if they are distinct points of one "
            "sphere. Lower samples"
        )
    return min(networks, key=balanced_cost)


def most_units(rows: int) -> int:
    """The width that `memoriser` may have."""
    return _UNITS_A_ROW * rows + _SPARE_UNITS if rows <= SAMPLED_ROWS else rows


def network_seconds(rows: int, inputs: int) -> float:
    """Roughly how long `memoriser` takes."""
    sampled = 1.5e-10 * rows**3 if rows <= SAMPLED_ROWS else 0
    return 3e-11 * rows**2 * inputs + sampled


@dataclass(frozen=True)
class Interpolant:
    kind: Literal["kernel", "caps"]
    cost: float
    """Some depth-2 network passes exactly through the rows at this cost or less."""


def _with_caps(x: Array, y: Array, caps: Caps, tolerance: float | None) -> tuple[float, float]:
    """The cost of the kernel interpolant, and that of the caps which make it exact."""
    try:
        cost, residual = kernel_interpolant(x, y, tolerance)
    except LinAlgError:  # rows too close to tell apart
        return 0, math.inf
    return cost, caps.cost(residual)


def cheapest_interpolant(x: Array, y: Array, caps: Caps) -> Interpolant:
    """The cheaper of the caps and the kernel interpolant, if the rows are few enough for that."""
    alone = Interpolant("caps", caps.cost(y))
    if len(y) > _ITERATED_ROWS or not (caps.exist and y.any()):
        return alone
    cost, correction = 0.0, math.inf
    if len(y) > SAMPLED_ROWS:
        guess = _COST_A_NORM * float(np.linalg.norm(y))
        cost, correction = _with_caps(x, y, caps, _CAPS_SHARE * min(guess / alone.cost, 1))
    if len(y) <= _DIRECT_ROWS and correction > _CAPS_SHARE * cost:
        cost, correction = _with_caps(x, y, caps, None)
    return min(alone, Interpolant("kernel", cost + correction), key=lambda found: found.cost)


def interpolant_seconds(rows: int, inputs: int) -> float:
    """Roughly how long `cheapest_interpolant` takes."""
    return network_seconds(rows, inputs) + (2.5e-8 * rows**2 if rows <= _ITERATED_ROWS else 0)


def interpolant_bytes(rows: int) -> float:
    return 8 * rows**2 if rows <= _DIRECT_ROWS else 8000 * min(rows, _ITERATED_ROWS)
