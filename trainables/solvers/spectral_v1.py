"""The spectral start of release 1.0, kept so that its stored runs can be trained again.

No new run uses it: it holds Z whole, and needs several times the samples of `spectral.py`.
"""

import numpy as np
from torch import nn

from trainables.data.arrays import Array, Split
from trainables.solvers.links import KNOT_LIMIT, Fit, link_values, locate
from trainables.solvers.spectral import link_network, quadratic_network
from trainables.theory.constructions import compose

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


def _fit_link(z: Array, y: Array, direction: Array, knots: Array) -> Fit:
    index = z @ direction
    values = link_values(knots, index, y)
    loss = float(np.mean((np.interp(index, knots, values) - y) ** 2))
    return Fit(direction, knots, values, loss)


def _gauss_newton(z: Array, y: Array, fit: Fit) -> Array:
    index = z @ fit.direction
    slopes = (np.diff(fit.values) / np.diff(fit.knots))[locate(fit.knots, index)[0]]
    jacobian = z * (slopes * (np.abs(index) < KNOT_LIMIT))[:, None]
    normal = jacobian.T @ jacobian
    normal += (1e-6 * np.trace(normal) / len(normal) + 1e-12) * np.eye(len(normal))
    return np.linalg.solve(normal, jacobian.T @ (y - np.interp(index, fit.knots, fit.values)))


def _refine(z: Array, y: Array, direction: Array, pieces: int, rounds: int) -> Fit:
    """Alternate the link and the direction for as long as the loss falls."""
    knots = np.linspace(-KNOT_LIMIT, KNOT_LIMIT, pieces + 1)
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


def _best_fit(z: Array, y: Array, d: int) -> Fit:
    # A fast oscillation is uncorrelated with every quadratic, but its envelope is not.
    envelope = np.abs(y)
    _, vectors = np.linalg.eigh(z.T @ (z * (envelope - envelope.mean())[:, None]))
    fits = []
    for direction in (*vectors.T[:_CANDIDATES_PER_END], *vectors.T[-_CANDIDATES_PER_END:]):
        for target, pieces in ((envelope, 12), (envelope, 24), (y, 24 * d)):
            fit = _refine(z, target, direction, pieces, rounds=30)
            direction = fit.direction
        fits.append(fit)
    return _refine(z, y, min(fits, key=lambda fit: fit.loss).direction, 72 * d, rounds=30)


def spectral_start_v1(train: Split, pieces: int) -> nn.Sequential:
    x, y = train.x.astype(np.float64), train.y.astype(np.float64)
    z, mean, whiten = _whitened_squares(x)
    fit = _best_fit(z, y, d=max(2, x.shape[1] // 2))
    coefficients = whiten @ fit.direction
    form = np.zeros((x.shape[1], x.shape[1]))
    form[np.triu_indices(len(form))] = coefficients
    index = quadratic_network(x, (form + form.T) / 2, -float(mean @ coefficients), pieces)
    return compose(link_network(fit, z @ fit.direction, y, margin=4), index)
