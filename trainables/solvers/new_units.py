"""Adding units to a trained ReLU network, where descent would not find them."""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np
from numpy.random import Generator
from scipy.linalg import cho_factor, cho_solve
from scipy.special import softmax
from torch import nn

from trainables.data.arrays import Array, Split, with_ones
from trainables.models.cost import balance, unit_sizes
from trainables.models.networks import (
    from_matrices,
    split_linear_layers,
    to_matrices,
    with_linear_layers,
)
from trainables.solvers.base import Problem

_WEAK = 1e-2
"""A unit with under this share of the strongest one's strength makes room for a new one."""
_SPREAD = 0.15
"""About the angle by which each half of a split unit turns away from it."""
FITTED_ROWS = 40_000
_ROWS_AT_ONCE = 2000
_RIDGES_A_LAMBDA = (0.01, 0.1, 1, 10, 100)


def _strongest(strengths: Array, most: int) -> Array:
    order = np.argsort(-strengths, kind="stable")[:most]
    units: Array = order[strengths[order] >= _WEAK * strengths.max()]
    return units


def split_units(
    incoming: Array, outgoing: Array, width: int, random: Generator
) -> tuple[Array, Array]:
    """Halve the strongest unit until there are `width`. The halves point slightly apart.

    A penalty lets copies of a unit stay together, so descent alone never refines a coarse layer.
    """
    kept = _strongest(unit_sizes(incoming, outgoing), width)
    incoming, outgoing = incoming[:, kept], outgoing[np.append(0, 1 + kept)]
    while incoming.shape[1] < width:
        unit = unit_sizes(incoming, outgoing).argmax()
        weights, turn = incoming[:, unit] / np.sqrt(2), random.standard_normal(len(incoming))
        turn *= _SPREAD * np.linalg.norm(weights) / np.linalg.norm(turn)
        incoming[:, unit] = weights + turn
        outgoing[1 + unit] /= np.sqrt(2)
        incoming = np.column_stack([incoming, weights - turn])
        outgoing = np.vstack([outgoing, outgoing[1 + unit]])
    return incoming, outgoing


def shifted_copies(
    incoming: Array, outgoing: Array, below: Array, width: int, random: Generator
) -> Array:
    """Keep at most half of `width` units, and add copies that each bend at a random row.

    `below` has the layer's inputs, after a column of ones. Every unit comes back with norm 1.
    """
    strengths = unit_sizes(incoming, outgoing)
    kept = _strongest(strengths, max(1, width // 2))
    chances = np.square(strengths[kept] / strengths.max())
    copies = incoming[:, random.choice(kept, width - len(kept), p=chances / chances.sum())]
    rows = below[random.integers(len(below), size=copies.shape[1])]
    copies[0] -= (rows * copies.T).sum(axis=1)
    units = np.hstack([incoming[:, kept], copies])
    normalised: Array = units / np.linalg.norm(units, axis=0).clip(min=1e-300)
    return normalised


def _through(matrices: Sequence[Array], x: Array) -> Array:
    """The units after these hidden layers, behind a column of ones."""
    for matrix in matrices:
        x = np.maximum(with_ones(x) @ matrix, 0)
    return with_ones(x)


def _wanted_outputs(matrices: Sequence[Array], rows: Split) -> Array:
    """The labels; or for classes, the logits after a step that cannot raise their loss."""
    if not rows.has_classes:
        return rows.y[:, None]
    logits = _through(matrices[:-1], rows.x) @ matrices[-1]
    # The curvature of cross-entropy is at most 1/2.
    stepped: Array = logits + 2 * (np.eye(logits.shape[1])[rows.y] - softmax(logits, axis=1))
    return stepped


def _ridge_fits(hidden: Sequence[Array], x: Array, wanted: Array, lam: float) -> Iterator[Array]:
    """Output layers by least squares, with ridges from far below λ to far above it."""
    size = 1 + hidden[-1].shape[1]
    gram, matches = np.zeros((size, size)), np.zeros((size, wanted.shape[1]))
    for top in range(0, len(x), _ROWS_AT_ONCE):
        features = _through(hidden, x[top : top + _ROWS_AT_ONCE])
        gram += features.T @ features
        matches += features.T @ wanted[top : top + _ROWS_AT_ONCE]
    for factor in _RIDGES_A_LAMBDA:
        ridge = max(factor * lam * len(x), 1e-12 * gram.trace())  # less could not be factored
        yield cho_solve(cho_factor(gram + ridge * np.eye(size)), matches)


def is_alive(network: nn.Module) -> bool:
    """Whether it has not diverged, and every layer has a unit to grow from."""
    matrices = to_matrices(split_linear_layers(network)[1])
    return all(np.isfinite(each).all() and each[1:].any() for each in matrices)


def grown(
    network: nn.Module, problem: Problem, widths: Sequence[int], random: Generator
) -> list[nn.Module]:
    """Networks of these widths, with the features of this one. Only their output layers differ."""
    biases = problem.model.penalise_biases
    factors, plain = split_linear_layers(balance(network, biases))
    rows, matrices = problem.train[:FITTED_ROWS], to_matrices(plain)
    x = reduce(np.matmul, factors, rows.x.astype(np.float64))
    wanted = _wanted_outputs(matrices, Split(x, rows.y))
    # A lone hidden layer needs new directions as well as new bends, and gets half of each.
    for layer, width in enumerate(widths[:-1] or [max(1, widths[0] // 2)]):
        matrices[layer : layer + 2] = split_units(
            matrices[layer], matrices[layer + 1], width, random
        )
    *earlier, last, head = matrices
    hidden = [*earlier, shifted_copies(last, head, _through(earlier, x), widths[-1], random)]
    fitted = (from_matrices([*hidden, fit]) for fit in _ridge_fits(hidden, x, wanted, problem.lam))
    return [balance(with_linear_layers(factors, each), biases).float() for each in fitted]
