"""The mixture of ReLU units through given rows that has the least squared weights.

The kernel K(a, b), the mean of [u·a]₊[u·b]₊ over unit vectors u, is a scale of a, times one of b,
times a shape of their cosine. So all the work is on directions, and the labels take the scales.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from trainables.data.arrays import Array, with_ones
from trainables.theory.loops import SHAPE_ERROR
from trainables.theory.preconditioners import preconditioner
from trainables.theory.shapes import apply_shapes

_MOST_STEPS = 30


@dataclass(frozen=True)
class Fit:
    """A function Σ_j w_j K(·, x_j), with caps for what it leaves of the labels."""

    weights: Array
    cost: float
    """Together they pass through the rows at this cost or less."""
    least: float
    """An exact solve would give a cost of at least this, so further steps can save only so much."""


def _conjugate_steps(directions: Array, target: Array) -> Iterator[tuple[Array, Array]]:
    """The steps of conjugate gradients so far, each of energy 1, and the matrix times each."""
    precondition = preconditioner(directions)
    steps = images = np.zeros((0, len(target)))
    for _ in range(_MOST_STEPS):
        step = precondition(target - steps @ target @ images)
        step -= images @ step @ steps  # against them all, as rounding undoes the usual recurrence
        image = apply_shapes(directions, step, len(np.trim_zeros(step, "b")))
        if not step @ image > 0:  # nothing is left to fit
            return
        size = math.sqrt(step @ image)
        steps, images = np.vstack([steps, step / size]), np.vstack([images, image / size])
        yield steps, images


def fits(x: Array, y: Array, prices: Array) -> Iterator[Fit]:
    """A fit for each step of the solve. `prices` are what caps cost for a miss of 1 at each row."""
    inputs = with_ones(x.astype(np.float64))
    norms = np.linalg.norm(inputs, axis=1)
    directions, scales = inputs / norms[:, None], norms / math.sqrt(2 * math.pi * inputs.shape[1])
    target, prices = y / scales, prices * scales
    for steps, images in _conjugate_steps(directions, target):
        # Any mix of the steps gives a true bound. This one leaves less to the caps than the usual.
        lengths = np.linalg.lstsq((images * np.sqrt(prices)).T, target * np.sqrt(prices))[0]
        weights, fitted = lengths @ steps, lengths @ images
        error = SHAPE_ERROR * (np.abs(lengths) @ np.abs(steps)).sum()  # at most, at any row
        mixture = math.sqrt(max(weights @ fitted + error * np.abs(weights).sum(), 0))
        caps = float(prices @ (np.abs(target - fitted) + error))
        yield Fit(weights / scales, mixture + caps, float(np.linalg.norm(steps @ target)))
