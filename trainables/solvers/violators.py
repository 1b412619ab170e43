"""The dual constraint of depth 2: the unit u that maximises |νᵀ[X̃u]₊|."""

import itertools

import numpy as np
from scipy.optimize import nnls

from trainables.data.arrays import Array
from trainables.engines.kernels import ADD, aligned, gate, padded, product
from trainables.engines.simd import LANES

ENUMERABLE_SAMPLES = 10
_TILE = 128


def normalised(units: Array) -> Array:
    unit: Array = units / np.maximum(np.linalg.norm(units, axis=0), 1e-30)
    return unit


def ascend(x: Array, nu: Array, units: Array, signs: Array, steps: int, stride: Array) -> Array:
    """Climb sign × νᵀ[X̃u]₊ on the sphere from each column of `units`; return the best points.

    The function is piecewise linear and peaks on its kinks, so the stride has to shrink.
    """
    x32 = np.ascontiguousarray(x, np.float32)
    weighted = (x * (nu / (np.abs(nu).max() or 1))[:, None]).astype(np.float32)
    size, count = units.shape
    point, gradient = aligned(size, padded(count)), aligned(size, padded(count))
    head, mask = aligned(1, padded(count)), aligned(_TILE, padded(count))
    sums = aligned(_TILE, LANES)
    u, velocity = point[:, :count], np.zeros(units.shape, np.float32)
    u[:] = units
    best, best_value = units.copy(), np.full(count, -np.inf)
    for shrink in np.geomspace(1, 0.01, steps):
        gradient.fill(0)
        for top in range(0, len(x), _TILE):
            gate(x32[top : top + _TILE], point, head, mask, sums)
            product(weighted[top : top + _TILE].T, mask, gradient, ADD)
        slope = gradient[:, :count] * signs.astype(np.float32)
        value = (slope * u).sum(axis=0)
        better = value > best_value
        best[:, better], best_value[better] = u[:, better], value[better]
        velocity = 0.5 * velocity + 0.5 * normalised(slope - value * u)
        u[:] = normalised(u + shrink * stride * velocity)
    return normalised(best)


def enumerate_best(x: Array, nu: Array) -> tuple[Array, Array]:
    """The exact maximiser for each sign, over all 2^m activation patterns.

    Within one pattern the function is linear on a cone, and peaks at its gradient's projection.
    """
    signs = np.array([1.0, -1.0])
    units, lengths = np.zeros((x.shape[1], 2)), np.zeros(2)
    for pattern in map(np.array, itertools.product([0.0, 1.0], repeat=len(x))):
        walls = x.T * (2 * pattern - 1)
        for column, sign in enumerate(signs):
            slope = sign * x.T @ (nu * pattern)
            multipliers, length = nnls(walls, -slope)
            if length > lengths[column]:
                units[:, column], lengths[column] = slope + walls @ multipliers, length
    return normalised(units), signs
