"""The networks that the norm paper writes down, in float64. Lemma numbers are the paper's."""

import math

import numpy as np
from torch import nn

from trainables.data.arrays import Array
from trainables.data.tasks.inner_product import PiecewiseLinearTask
from trainables.data.tasks.profile import Link, slope_changes
from trainables.models.cost import balance
from trainables.models.networks import from_matrices, to_matrices


def shallow(weights: Array, biases: Array, outer: Array, constant: float = 0.0) -> nn.Sequential:
    """x ↦ Σ outer_k [x·weights_k + biases_k]₊ + constant, with a column of `weights` a unit."""
    return from_matrices([np.vstack([biases, weights]), np.append(constant, outer)[:, None]])


def compose(link: nn.Sequential, inner: nn.Sequential) -> nn.Sequential:
    """link(inner(x)) for two scalar depth-2 networks, as one of depth 3."""
    (first, value), (knots, outer) = to_matrices(inner), to_matrices(link)
    middle = value @ knots[1:]
    middle[0] += knots[0]
    return from_matrices([first, middle, outer])


def polyline(knots: Array, values: Array) -> nn.Sequential:
    """The function through these points, constant beyond them, in two more units than knots."""
    bends = slope_changes(knots, values)
    # Each unit faces away from the middle, so that few are active at once. That leaves a slope.
    facing = np.where(knots < 0, -1.0, 1.0)
    slope = bends[knots < 0].sum()
    return shallow(
        np.append(facing, [1, -1])[None],
        np.append(-facing * knots, [0, 0]),
        np.append(bends, [slope, -slope]),
        float(np.interp(0, knots, values)),
    )


def link_network(link: Link) -> nn.Sequential:
    weights = np.full((1, len(link.biases)), link.scale)
    return shallow(weights, link.biases, link.outer, link.constant)


def square(reach: float, pieces: int, *, centred: bool = False) -> nn.Sequential:
    """t ↦ t² on [−reach, reach], in 2 × pieces units (A.9).

    `centred` moves each knot back by half a piece, which cuts the error from the paper's
    reach²(1/K + 1/K²) to reach²/(4K²).
    """
    knots = reach * (np.arange(1, pieces + 1) - centred / 2) / pieces
    signs = np.repeat([1.0, -1.0], pieces)
    return shallow(signs[None], -np.tile(knots, 2), np.full(2 * pieces, 2 * reach / pieces))


def sum_of_squares(
    directions: Array, factors: Array, constant: float, unit: nn.Sequential
) -> nn.Sequential:
    """x ↦ Σ factors_i · unit(x·directions_i) + constant, for a `unit` made by `square`."""
    (biases, signs), outer = to_matrices(unit)[0], to_matrices(unit)[1][1:, 0]
    weights = np.kron(directions, signs)
    return shallow(weights, np.tile(biases, len(factors)), np.kron(factors, outer), constant)


def inner_product(d: int, pieces: int, *, centred: bool = False) -> nn.Sequential:
    """⟨x¹, x²⟩ on two unit spheres, in 2 × pieces × d units (A.10)."""
    directions = np.vstack([np.eye(d), np.eye(d)]) / math.sqrt(2)
    return sum_of_squares(directions, np.ones(d), -1, square(math.sqrt(2), pieces, centred=centred))


def approximant(task: PiecewiseLinearTask, pieces: int, *, centred: bool = False) -> nn.Sequential:
    """The task's target at depth 3 (A.11, for f_d)."""
    inner = inner_product(task.d, pieces, centred=centred)
    return compose(link_network(task.construction()), inner)


def lift(network: nn.Sequential) -> nn.Sequential:
    """A depth-2 network as one of depth 3, behind the identity layer [x]₊ − [−x]₊ (A.2).

    Unlike the paper's, it passes the biases through a constant unit, so that one scale shrinks them
    too. Once balanced, n inputs and a depth-2 cost R make R_3 ≤ (2n + 1)^(1/3) (√2 R)^(2/3), plus a
    third of the squared output bias.
    """
    inner, outer = to_matrices(network)
    eye = np.eye(len(inner))
    identity = np.hstack([eye, -eye[:, 1:]])
    middle = np.vstack([np.zeros(inner.shape[1]), inner, -inner[1:]])
    return balance(from_matrices([identity, middle, outer]))
