"""The outer weights of fixed units: a non-negative quadratic programme."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from trainables.data.arrays import Array


def _value(gram: Array, linear: Array, weights: Array) -> float:
    return float(weights @ (gram @ weights / 2 - linear))


def _free_optimum(gram: Array, linear: Array, free: Array) -> Array:
    block = gram[np.ix_(free, free)]
    # Repeated units make the block singular; the ridge turns that into a long step to a bound.
    block[np.diag_indices_from(block)] += 1e-11
    target = np.zeros_like(linear)
    if free.any():
        factor = cho_factor(block, overwrite_a=True, check_finite=False)
        target[free] = cho_solve(factor, linear[free], check_finite=False)
    return target


def _projected_step(gram: Array, linear: Array, weights: Array, target: Array) -> Array:
    """Go towards `target` at least to the first bound, and past more of them if that is better."""
    blocked = np.flatnonzero(target < 0)
    reach = weights[blocked] / (weights[blocked] - target[blocked])
    steps = np.unique(np.quantile(reach, [0, 0.05, 0.1, 0.2, 0.4, 0.7, 1], method="lower"))
    points = weights + steps[:, None] * (target - weights)
    points[:, blocked] *= reach > steps[:, None]
    values = np.einsum("ij,ij->i", points, points @ gram / 2 - linear)
    best: Array = points[values.argmin()]
    return best


def _without_negatives(gram: Array, linear: Array, target: Array) -> Array:
    while (target < 0).any():
        target = _free_optimum(gram, linear, target > 0)
    return target


def improve(gram: Array, linear: Array, weights: Array) -> Array:
    """Lower wᵀGw/2 − bᵀw over w ≥ 0, to the exact optimum among the weights that stay positive.

    A weight that leaves is not tried again here: the caller's next search finds it if it is needed.
    """
    free = (weights > 0) | (linear > gram @ weights)
    while ((target := _free_optimum(gram, linear, free)) < 0).any():
        if (stuck := (target < 0) & (weights == 0)).any():
            free &= ~stuck
            continue
        shortcut = _without_negatives(gram, linear, target)
        if _value(gram, linear, shortcut) < _value(gram, linear, weights):
            return shortcut
        weights = _projected_step(gram, linear, weights, target)
        free = weights > 0
    return target
