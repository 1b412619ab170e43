"""Cheap depth-2 networks through every training row, and what they cost."""

import math

import numpy as np
import scipy  # it loads `spatial` on first use, which most workers never make
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.blas import dsyrk
from torch import nn

from trainables.data.arrays import Array, with_ones
from trainables.models.cost import balanced_cost
from trainables.theory.constructions import shallow
from trainables.theory.tiles import lower_blocks, tiles

KERNEL_ROWS = 400_000
"""Past this many rows, one step towards the kernel interpolant takes minutes."""
SAMPLED_ROWS = 4096
"""Up to this many rows, a memoriser of finite width takes only seconds to build."""
_UNITS_A_ROW, _SPARE_UNITS = 4, 64
_TREE_INPUTS = 8
"""With more inputs than this, comparing all pairs is quicker than a tree."""


def _nearest_by_tree(x: Array, squared_norms: Array) -> Array:
    """From distances, as 2 x·x′ = ‖x‖² + ‖x′‖² − ‖x − x′‖². It is tight on one sphere."""
    distances = scipy.spatial.KDTree(x).query(x, k=2)[0][:, 1]
    longest = (1 + 1e-12) * squared_norms.max()  # more than float64 can lose
    bounds: Array = np.maximum(squared_norms + longest - distances**2, 0) / 2
    return bounds


def _nearest(x: Array) -> Array:
    """Bound from above each row's largest inner product with another row. The bound is ≥ 0."""
    squared_norms = np.square(x).sum(axis=1)
    is_sphere = np.ptp(squared_norms) < 1e-6 * squared_norms.max()
    if is_sphere and len(x) > SAMPLED_ROWS and x.shape[1] <= _TREE_INPUTS:
        return _nearest_by_tree(x, squared_norms)
    x32, largest = x.astype(np.float32), np.zeros(len(x), np.float32)
    for rows, columns in lower_blocks(len(x)):
        products = x32[rows] @ x32[columns].T
        if rows == columns:
            np.fill_diagonal(products, 0)
        largest[rows] = np.maximum(largest[rows], products.max(axis=1))
        largest[columns] = np.maximum(largest[columns], products.max(axis=0))
    # More than float32 can lose in rounding two rows and summing their products.
    rounding = (x.shape[1] + 2) * 2.0**-23 * squared_norms.max()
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

    @property
    def prices(self) -> Array:
        """What each cap costs for a label of 1, if they exist."""
        prices: Array = self._lengths / self._heights
        return prices

    def cost(self, y: Array) -> float:
        return float(np.abs(y) @ self.prices) if self.exist else math.inf

    def network(self, y: Array) -> nn.Sequential:
        used = y != 0
        used[0] = True  # a network needs a unit
        return shallow(self._x[used].T, -self._thresholds[used], (y / self._heights)[used])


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
    gram[np.diag_indices_from(gram)] += 1e-12 * gram.diagonal().max()  # for near twins
    factor = cho_factor(gram, lower=True, overwrite_a=True, check_finite=False)
    weights = cho_solve(factor, y.astype(np.float64), check_finite=False)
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


def interpolant_seconds(rows: int, inputs: int) -> float:
    """Roughly how long a certificate takes to memorise this many rows."""
    kernel = 2e-4 * rows + 1.3e-8 * rows**2 if rows <= KERNEL_ROWS else 0
    return network_seconds(rows, inputs) + kernel


def interpolant_bytes(rows: int) -> float:
    return 16 * min(rows, SAMPLED_ROWS) ** 2 + (16_000 * rows if rows <= KERNEL_ROWS else 0)
