"""Cheap depth-2 networks through every training row, and what they cost."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from scipy.linalg.blas import dsyrk
from torch import nn

from trainables.data.arrays import Array, with_ones
from trainables.models.cost import balanced_cost
from trainables.theory.constructions import shallow

KERNEL_ROWS = 16_384
"""The kernel interpolant's matrix takes 2 GB at this size."""
SAMPLED_ROWS = 4096
"""Up to this many rows, a memoriser of finite width takes only seconds to build."""
_UNITS_A_ROW, _SPARE_UNITS = 4, 64
_TILE = 512


def _tiles(rows: int, size: int = _TILE) -> Iterator[slice]:
    return (slice(top, min(top + size, rows)) for top in range(0, rows, size))


def _nearest(x: Array) -> Array:
    """Bound from above each row's largest inner product with another row. The bound is ≥ 0."""
    x32, largest = x.astype(np.float32), np.zeros(len(x), np.float32)
    for rows in _tiles(len(x)):
        for columns in _tiles(rows.stop):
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


def kernel(first: Array, second: Array) -> Array:
    """The mean of [u·a]₊[u·b]₊ over unit vectors u, for each row a of `first` and b of `second`."""
    norms = np.outer(np.linalg.norm(first, axis=1), np.linalg.norm(second, axis=1))
    cosine = np.clip(first @ second.T / norms, -1, 1)
    shape = np.sqrt(1 - cosine**2) + np.arccos(-cosine) * cosine
    values: Array = norms * shape / (2 * math.pi * first.shape[1])
    return values


def _solve(gram: Array, y: Array) -> Array:
    """Solve in place, from the lower triangle. A faint ridge keeps near twins factorable."""
    gram[np.diag_indices_from(gram)] += 1e-12 * gram.diagonal().max()
    factor = cho_factor(gram, lower=True, overwrite_a=True, check_finite=False)
    solution: Array = cho_solve(factor, y, check_finite=False)
    return solution


def kernel_interpolant(x: Array, y: Array) -> tuple[float, Array]:
    """A bound on the cost of Σ_j w_j K(·, x_j), with w solved to fit y, and what it leaves of y.

    Both come from the kernel computed afresh, so they hold however inexact the solve was.
    """
    inputs = with_ones(x.astype(np.float64))
    blocks = [(rows, columns) for rows in _tiles(len(x)) for columns in _tiles(rows.stop)]
    gram = np.zeros((len(x), len(x)), order="F")
    for rows, columns in blocks:
        gram[rows, columns] = kernel(inputs[columns], inputs[rows]).T
    weights, fitted = _solve(gram, y.astype(np.float64)), np.zeros(len(x))
    for rows, columns in blocks:
        block = kernel(inputs[rows], inputs[columns])
        fitted[rows] += block @ weights[columns]
        if rows != columns:
            fitted[columns] += weights[rows] @ block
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
    for part in _tiles(width):
        gram = dsyrk(1.0, features(part).T, beta=1.0, c=gram, lower=True, overwrite_c=True)
    weights = _solve(gram, y.astype(np.float64))
    outer = np.concatenate([features(part) @ weights for part in _tiles(width)])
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


def cheapest_interpolant(x: Array, y: Array, caps: Caps) -> Interpolant:
    """The cheaper of the caps and the kernel interpolant, if the rows are few enough for that."""
    found = [Interpolant("caps", caps.cost(y))]
    if len(y) <= KERNEL_ROWS:
        try:
            cost, residual = kernel_interpolant(x, y)
        except LinAlgError:  # rows too close to tell apart
            return found[0]
        # Caps take up the rounding, so that the sum interpolates exactly.
        found.append(Interpolant("kernel", cost + caps.cost(residual)))
    return min(found, key=lambda interpolant: interpolant.cost)
