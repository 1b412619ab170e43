"""Piecewise-linear functions of one number, the index, fitted by least squares."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solveh_banded

from trainables.data.arrays import Array

KNOT_LIMIT = 3.0
"""Links are constant beyond this many standard deviations of the index."""


@dataclass(frozen=True)
class Fit:
    """y ≈ link(Z·direction), where the link takes `values` at `knots`."""

    direction: Array
    knots: Array
    values: Array
    loss: float


def locate(knots: Array, index: Array) -> tuple[Array, Array]:
    """Each point's piece, and how far along that piece it lies, from 0 to 1."""
    piece = np.clip(np.searchsorted(knots, index) - 1, 0, len(knots) - 2)
    return piece, np.clip((index - knots[piece]) / np.diff(knots)[piece], 0, 1)


def knot_values(size: int, piece: Array, right: Array, y: Array) -> Array:
    """Least squares at `size` knots. A light penalty on differences bridges empty pieces."""
    left, smooth = 1 - right, 0.02

    def total(at: Array, weights: Array) -> Array:
        return np.bincount(at, weights, minlength=size)

    diagonal = total(piece, left**2) + total(piece + 1, right**2) + 2 * smooth
    beside = total(piece, left * right) - smooth
    moments = total(piece, left * y) + total(piece + 1, right * y)
    values: Array = solveh_banded(np.vstack([diagonal, beside]), moments, lower=True)
    return values


def link_values(knots: Array, index: Array, y: Array) -> Array:
    return knot_values(len(knots), *locate(knots, index), y)


def thin_knots(
    fit: Fit, index: Array, y: Array, tolerance: float, most: float
) -> tuple[Array, Array]:
    """Drop the knots that matter least, until the next would add `tolerance` to the loss.

    No more than `most` are left, whatever that adds.
    """
    knots, values = fit.knots, fit.values
    ordered = np.sort(index)
    while len(knots) > 2:
        share = (knots[1:-1] - knots[:-2]) / (knots[2:] - knots[:-2])
        height = values[1:-1] - values[:-2] - share * (values[2:] - values[:-2])
        below = np.searchsorted(ordered, knots) / len(index)
        harm = height**2 * (below[2:] - below[:-2]) / 3
        if harm.min() > tolerance and len(knots) <= most:
            break
        knots, values = np.delete(knots, harm.argmin() + 1), np.delete(values, harm.argmin() + 1)
    return knots, link_values(knots, index, y)
