"""Fit y ≈ link(Zv): Z holds the rows' quadratic features, and the link is piecewise linear."""

import math

import numpy as np
from scipy.optimize import minimize

from trainables.data.arrays import Array
from trainables.solvers.links import KNOT_LIMIT, Fit, knot_values
from trainables.solvers.quadratic_forms import Forms

_EVALUATIONS = 50
_TINY = 1e-30


def _best_link(index: Array, y: Array, pieces: int) -> tuple[Array, Array, Array]:
    """Fit the link by least squares. Return its knots' values, the residuals and the slopes."""
    pieces_per_unit = pieces / (2 * KNOT_LIMIT)
    position = np.clip((index + KNOT_LIMIT) * pieces_per_unit, 0, pieces)
    piece = np.minimum(position.astype(np.intp), pieces - 1)
    fraction = position - piece
    values = knot_values(pieces + 1, piece, fraction, y)
    rise = np.diff(values)[piece]
    slopes = np.where(np.abs(index) < KNOT_LIMIT, rise * pieces_per_unit, 0)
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
    found = minimize(log_squared_error, 0 * direction, jac=True, method="L-BFGS-B", options=limits)
    best = direction + step_scale * found.x
    best /= np.linalg.norm(best)
    values, residuals, _ = _best_link(forms.values(best), y, pieces)
    return Fit(
        best, np.linspace(-KNOT_LIMIT, KNOT_LIMIT, pieces + 1), values, float(np.mean(residuals**2))
    )
