"""Fit y ≈ link(Zv): Z holds the rows' quadratic features, and the link is piecewise linear."""

import math
from dataclasses import dataclass

import numpy as np
import scipy  # it loads `optimize` on first use, which most workers never make
from scipy.linalg import solveh_banded

from trainables.data.arrays import Array
from trainables.solvers.quadratic_forms import Forms

_KNOT_LIMIT = 3.0
"""Links are constant beyond this many standard deviations of the index."""
_EVALUATIONS = 50
_TINY = 1e-30


@dataclass(frozen=True)
class Fit:
    """y ≈ link(Z·direction), where the link takes `values` at `knots`."""

    direction: Array
    knots: Array
    values: Array
    loss: float


def _knot_values(size: int, piece: Array, right: Array, y: Array) -> Array:
    """Least squares at `size` knots. A light penalty on differences bridges empty pieces."""
    left, smooth = 1 - right, 0.02

    def total(at: Array, weights: Array) -> Array:
        return np.bincount(at, weights, minlength=size)

    diagonal = total(piece, left**2) + total(piece + 1, right**2) + 2 * smooth
    beside = total(piece, left * right) - smooth
    moments = total(piece, left * y) + total(piece + 1, right * y)
    values: Array = solveh_banded(np.vstack([diagonal, beside]), moments, lower=True)
    return values


def _best_link(index: Array, y: Array, pieces: int) -> tuple[Array, Array, Array]:
    """Fit the link by least squares. Return its knots' values, the residuals and the slopes."""
    pieces_per_unit = pieces / (2 * _KNOT_LIMIT)
    position = np.clip((index + _KNOT_LIMIT) * pieces_per_unit, 0, pieces)
    piece = np.minimum(position.astype(np.intp), pieces - 1)
    fraction = position - piece
    values = _knot_values(pieces + 1, piece, fraction, y)
    rise = np.diff(values)[piece]
    slopes = np.where(np.abs(index) < _KNOT_LIMIT, rise * pieces_per_unit, 0)
    return values, values[piece] + rise * fraction - y, slopes


def refine(forms: Forms, y: Array, direction: Array, pieces: int) -> Fit:
    """Descend on the direction by L-BFGS, with the link solved exactly at every step.

    The link is optimal for each direction, so the gradient can treat it as fixed.
    """
    _, residuals, slopes = _best_link(forms.values(direction), y, pieces)
    # L-BFGS's first step has length 1. So steps are scaled by the size of the residuals.
    step_scale = min(1.0, 0.3 * math.sqrt(residuals @ residuals / (slopes @ slopes + _TINY)))

    def log_squared_error(step: Array) -> tuple[float, Array]:
        moved = direction + step_scale * step
        length = np.linalg.norm(moved)
        unit = moved / length
        _, residuals, slopes = _best_link(forms.values(unit), y, pieces)
        total = residuals @ residuals + _TINY
        gradient = forms.correlate(2 * residuals * slopes / total)
        return math.log(total), (gradient - unit * (gradient @ unit)) * step_scale / length

    limits = {"maxfun": _EVALUATIONS, "maxls": 6, "ftol": 1e-6, "gtol": 0}
    found = scipy.optimize.minimize(
        log_squared_error, 0 * direction, jac=True, method="L-BFGS-B", options=limits
    )
    best = direction + step_scale * found.x
    best /= np.linalg.norm(best)
    values, residuals, _ = _best_link(forms.values(best), y, pieces)
    return Fit(
        best,
        np.linspace(-_KNOT_LIMIT, _KNOT_LIMIT, pieces + 1),
        values,
        float(np.mean(residuals**2)),
    )


def thin_knots(
    fit: Fit, index: Array, y: Array, share: float, max_width: int | None
) -> tuple[Array, Array]:
    """Drop the knots that explain less than this share of y's variance, or than noise would.

    Those that matter least go until the link fits `max_width`: a unit a knot, and two for a slope.
    """
    of_noise = 2 * math.log(len(y)) * fit.loss / len(y)  # about the most, among so many knots
    tolerance, most = max(share * y.var(), of_noise), (max_width or np.inf) - 2
    knots, values = fit.knots, fit.values
    ordered = np.sort(index)
    while len(knots) > 2:
        along = (knots[1:-1] - knots[:-2]) / (knots[2:] - knots[:-2])
        height = values[1:-1] - values[:-2] - along * (values[2:] - values[:-2])
        below = np.searchsorted(ordered, knots) / len(index)
        harm = height**2 * (below[2:] - below[:-2]) / 3
        if harm.min() > tolerance and len(knots) <= most:
            break
        knots, values = np.delete(knots, harm.argmin() + 1), np.delete(values, harm.argmin() + 1)
    piece = np.clip(np.searchsorted(knots, index) - 1, 0, len(knots) - 2)
    fraction = np.clip((index - knots[piece]) / np.diff(knots)[piece], 0, 1)
    return knots, _knot_values(len(knots), piece, fraction, y)
