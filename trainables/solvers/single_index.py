"""Fit y ≈ link(Zv), with a piecewise-linear link and a unit direction v."""

import math

import numpy as np
from scipy.optimize import minimize

from trainables.data.arrays import Array
from trainables.solvers.links import REACH, Fit, knot_values
from trainables.solvers.quadratic_forms import Forms

_EVALUATIONS = 50
_TINY = 1e-30


def _best_link(index: Array, y: Array, pieces: int) -> tuple[Array, Array, Array]:
    """The values at evenly spaced knots, and each row's residual and slope."""
    per_unit = pieces / (2 * REACH)
    place = np.clip((index + REACH) * per_unit, 0, pieces)
    piece = np.minimum(place.astype(np.intp), pieces - 1)
    along = place - piece
    values = knot_values(pieces + 1, piece, along, y)
    rise = np.diff(values)[piece]
    slopes = np.where(np.abs(index) < REACH, rise * per_unit, 0)
    return values, values[piece] + rise * along - y, slopes


def refine(forms: Forms, y: Array, direction: Array, pieces: int) -> Fit:
    """Descend on the direction by L-BFGS, with the link solved exactly at every step.

    The link is then stationary, so the gradient is the one that a fixed link would give.
    """
    _, residuals, slopes = _best_link(forms.values(direction), y, pieces)
    # L-BFGS's first step has length 1. This makes it a fraction of the error that is left.
    stride = min(1.0, 0.3 * math.sqrt(residuals @ residuals / (slopes @ slopes + _TINY)))

    def log_loss(step: Array) -> tuple[float, Array]:
        moved = direction + stride * step
        length = np.linalg.norm(moved)
        unit = moved / length
        _, residuals, slopes = _best_link(forms.values(unit), y, pieces)
        total = residuals @ residuals + _TINY
        gradient = forms.correlate(2 * residuals * slopes / total)
        return math.log(total), (gradient - unit * (gradient @ unit)) * stride / length

    limits = {"maxfun": _EVALUATIONS, "maxls": 6, "ftol": 1e-6, "gtol": 0}
    found = minimize(log_loss, 0 * direction, jac=True, method="L-BFGS-B", options=limits)
    best = direction + stride * found.x
    best /= np.linalg.norm(best)
    values, residuals, _ = _best_link(forms.values(best), y, pieces)
    return Fit(best, np.linspace(-REACH, REACH, pieces + 1), values, float(np.mean(residuals**2)))
