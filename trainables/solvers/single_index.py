"""Fit y ≈ link(z·v), with a piecewise-linear link and a unit direction v."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solveh_banded

from trainables.data import Array

REACH = 3.0
"""Links are constant beyond this many standard deviations of the index."""


@dataclass(frozen=True)
class Fit:
    direction: Array
    knots: Array
    values: Array
    loss: float


def _locate(knots: Array, index: Array) -> tuple[Array, Array]:
    piece = np.clip(np.searchsorted(knots, index) - 1, 0, len(knots) - 2)
    return piece, np.clip((index - knots[piece]) / np.diff(knots)[piece], 0, 1)


def link_values(knots: Array, index: Array, y: Array) -> Array:
    """Least squares at the knots. A light penalty on differences bridges empty pieces."""
    piece, right = _locate(knots, index)
    left, size, smooth = 1 - right, len(knots), 0.02

    def total(at: Array, weights: Array) -> Array:
        return np.bincount(at, weights, minlength=size)

    diagonal = total(piece, left**2) + total(piece + 1, right**2) + 2 * smooth
    beside = total(piece, left * right) - smooth
    moments = total(piece, left * y) + total(piece + 1, right * y)
    values: Array = solveh_banded(np.vstack([diagonal, beside]), moments, lower=True)
    return values


def _fit_link(z: Array, y: Array, direction: Array, knots: Array) -> Fit:
    index = z @ direction
    values = link_values(knots, index, y)
    loss = float(np.mean((np.interp(index, knots, values) - y) ** 2))
    return Fit(direction, knots, values, loss)


def _gauss_newton(z: Array, y: Array, fit: Fit) -> Array:
    index = z @ fit.direction
    slopes = (np.diff(fit.values) / np.diff(fit.knots))[_locate(fit.knots, index)[0]]
    jacobian = z * (slopes * (np.abs(index) < REACH))[:, None]
    normal = jacobian.T @ jacobian
    normal += (1e-6 * np.trace(normal) / len(normal) + 1e-12) * np.eye(len(normal))
    return np.linalg.solve(normal, jacobian.T @ (y - np.interp(index, fit.knots, fit.values)))


def refine(z: Array, y: Array, direction: Array, pieces: int, rounds: int) -> Fit:
    """Alternate the link and the direction for as long as the loss falls."""
    knots = np.linspace(-REACH, REACH, pieces + 1)
    fit = _fit_link(z, y, direction, knots)
    for _ in range(rounds):
        step = _gauss_newton(z, y, fit)
        # Far from the answer a rough link's slopes are mostly noise, and the step falls short.
        moved = [fit.direction + length * step for length in (0.5, 1, 3, 9)]
        trials = [_fit_link(z, y, v / np.linalg.norm(v), knots) for v in moved]
        best = min(trials, key=lambda trial: trial.loss)
        if best.loss > fit.loss * (1 - 1e-5):
            break
        fit = best
    return fit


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
