"""A depth-3 start from training rows alone, assuming only that y depends on one quadratic form."""

import numpy as np
from torch import nn

from trainables.data import Array, Split
from trainables.solvers.single_index import Fit, refine, thin_knots
from trainables.theory.constructions import compose, shallow, square, sum_of_squares

_CANDIDATES_PER_END = 2


def _whitened_squares(x: Array) -> tuple[Array, Array, Array]:
    """Z, with the mean and the map that give it from the products x_i x_j, i ≤ j."""
    rows, columns = np.triu_indices(x.shape[1])
    products = x[:, rows] * x[:, columns]
    mean = products.mean(axis=0)
    products -= mean
    variances, axes = np.linalg.eigh(products.T @ products / len(x))
    kept = variances > 1e-8 * variances.max()
    whiten = axes[:, kept] / np.sqrt(variances[kept])
    return products @ whiten, mean, whiten


def _best_fit(z: Array, y: Array, d: int) -> Fit:
    # A fast oscillation is uncorrelated with every quadratic, but its envelope is not.
    envelope = np.abs(y)
    _, vectors = np.linalg.eigh(z.T @ (z * (envelope - envelope.mean())[:, None]))
    fits = []
    for direction in (*vectors.T[:_CANDIDATES_PER_END], *vectors.T[-_CANDIDATES_PER_END:]):
        for target, pieces in ((envelope, 12), (envelope, 24), (y, 24 * d)):
            fit = refine(z, target, direction, pieces, rounds=30)
            direction = fit.direction
        fits.append(fit)
    return refine(z, y, min(fits, key=lambda fit: fit.loss).direction, 72 * d, rounds=30)


def _quadratic_network(
    x: Array, coefficients: Array, constant: float, pieces: int
) -> nn.Sequential:
    form = np.zeros((x.shape[1], x.shape[1]))
    form[np.triu_indices(len(form))] = coefficients
    factors, directions = np.linalg.eigh((form + form.T) / 2)
    unit = square(float(np.abs(x @ directions).max()), pieces, centred=True)
    return sum_of_squares(directions, factors, constant, unit)


def _link_network(knots: Array, values: Array) -> nn.Sequential:
    bends = np.diff(np.diff(values) / np.diff(knots), prepend=0, append=0)
    # Each unit faces away from the middle, so that few are active at once.
    facing = np.where(knots < 0, -1.0, 1.0)
    slope, middle = bends[knots < 0].sum(), np.interp(0, knots, values)
    return shallow(
        np.append(facing, [1, -1])[None],
        np.append(-facing * knots, [0, 0]),
        np.append(bends, [slope, -slope]),
        float(middle),
    )


def spectral_start(train: Split, pieces: int, max_width: int | None = None) -> nn.Sequential:
    """The fitted form and link as a network, with `pieces` knots on each side of a square.

    `max_width` caps the second hidden layer, which has a unit for each of the link's knots and two
    for its slope.
    """
    x, y = train.x.astype(np.float64), train.y.astype(np.float64)
    z, mean, whiten = _whitened_squares(x)
    fit = _best_fit(z, y, d=max(2, x.shape[1] // 2))
    # A knot has to explain more than it would of pure noise.
    tolerance = max(2e-5 * y.var(), 4 * fit.loss / len(y))
    most_knots = np.inf if max_width is None else max_width - 2
    knots, values = thin_knots(fit, z @ fit.direction, y, tolerance, most_knots)
    coefficients = whiten @ fit.direction
    index = _quadratic_network(x, coefficients, -float(mean @ coefficients), pieces)
    return compose(_link_network(knots, values), index)
