"""Depth-3 networks whose first layer makes a difference of two norms, and no squares.

For u uniform on the unit sphere, the mean of |u·z| is a fixed multiple of ‖z‖. On two spheres,
‖x¹ + x²‖ − ‖x¹ − x²‖ rises with ⟨x¹, x²⟩, so the second layer can undo the difference.
"""

import math

import numpy as np
from scipy.special import gammaln
from torch import nn

from trainables.data.arrays import Array
from trainables.data.tasks.built_in.sawtooth import paper_target
from trainables.data.tasks.inner_product import PiecewiseLinearTask
from trainables.data.tasks.profile import Link
from trainables.models.cost import balanced_cost
from trainables.models.networks import from_matrices, to_matrices
from trainables.theory.constructions import link_network, shallow

UNITS_A_DIRECTION = 4
_SPREADING_STEPS = 300


def mean_projection(d: int) -> float:
    """The mean of |u·z| over unit vectors u, for a unit vector z."""
    return math.exp(gammaln(d / 2) - gammaln((d + 1) / 2)) / math.sqrt(math.pi)


def spread_directions(d: int, count: int) -> Array:
    """Unit vectors, as columns, by descent on the mean squared error of their estimate of ‖z‖."""
    directions = np.random.default_rng(0).standard_normal((d, count))
    directions /= np.linalg.norm(directions, axis=0)
    spacing = count ** (-1 / max(d - 1, 1))
    for step in range(_SPREADING_STEPS if d > 1 else 0):
        slopes = np.arcsin(np.clip(directions.T @ directions, -1, 1))
        gradient = directions @ slopes
        gradient -= directions * (gradient * directions).sum(axis=0)
        stride = 0.3 * spacing * (1 - step / _SPREADING_STEPS) ** 2
        directions -= stride * gradient / max(np.linalg.norm(gradient, axis=0).max(), 1e-12)
        directions /= np.linalg.norm(directions, axis=0)
    return directions


def norm_difference(first: Array, second: Array, count: int) -> nn.Sequential:
    """x ↦ about ‖x·first‖ − ‖x·second‖, from `count` directions for each."""
    weights, outer = [], []
    for sign, matrix in ((1, first), (-1, second)):
        rank = matrix.shape[1]
        projections = matrix @ spread_directions(rank, count)
        weights += [projections, -projections]
        outer.append(np.full(2 * count, sign / (count * mean_projection(rank))))
    return shallow(np.hstack(weights), np.zeros(UNITS_A_DIRECTION * count), np.concatenate(outer))


def cheap_compose(link: nn.Sequential, inner: nn.Sequential) -> nn.Sequential:
    """link(inner(x)), with the link's thresholds carried by a constant unit, which can shrink."""
    (first, value), (knots, outer) = to_matrices(inner), to_matrices(link)
    middle = value @ knots[1:]
    thresholds, constant_unit = middle[0] + knots[0], np.eye(len(first), 1)
    middle[0] = 0
    return from_matrices(
        [np.hstack([first, constant_unit]), np.vstack([middle, thresholds]), outer]
    )


def link_of_norms(task: PiecewiseLinearTask, splits: int) -> nn.Sequential:
    """The target as a function of the norms' difference, with each piece cut in `splits`."""
    profile = task.profile()
    places = np.arange((len(profile.breaks) - 1) * splits + 1) / splits
    t = np.interp(places, np.arange(len(profile.breaks)), profile.breaks)
    knots, values = np.sqrt(2 + 2 * t) - np.sqrt(2 - 2 * t), profile.function(t)
    return link_network(Link.through(knots, values))


def approximant(task: PiecewiseLinearTask, directions: int, splits: int = 1) -> nn.Sequential:
    """The task's target at depth 3."""
    eye = np.eye(task.d)
    inner = norm_difference(np.vstack([eye, eye]), np.vstack([eye, -eye]), directions)
    return cheap_compose(link_of_norms(task, splits), inner)


def splits_within(d: int, epsilon: float) -> int:
    """The splits with which f_d's link is within √ε/2. Enough directions give the other half."""
    slope = 6 * d**1.5
    return math.ceil(math.sqrt(1.2 / (slope * math.sqrt(epsilon))))


def approximant_cost(d: int, splits: int) -> float:
    """The balanced cost of `approximant` for f_d, which is the same for any directions."""
    total = UNITS_A_DIRECTION * math.sqrt(2) / mean_projection(d)
    merged = shallow(np.ones((1, 1)), np.zeros(1), np.array([total]))
    return balanced_cost(cheap_compose(link_of_norms(paper_target(d), splits), merged))
