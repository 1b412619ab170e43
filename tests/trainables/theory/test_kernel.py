"""The kernel interpolant, against the kernel's closed form and against real networks."""

import math

import numpy as np
import pytest
import torch

from trainables.data.arrays import with_ones
from trainables.data.tasks.built_in.sawtooth import Sawtooth
from trainables.data.tasks.sampling import draw
from trainables.models.cost import balanced_cost
from trainables.theory import loops
from trainables.theory.constructions import shallow
from trainables.theory.kernel import fits
from trainables.theory.memorisers import Caps
from trainables.theory.shapes import apply_shapes


def sample(d, rows):
    split = draw(Sawtooth.sample, rows, 0, {"d": d, "cycles": "paper"})
    return split.x, split.y


def shape(cosines):
    c = cosines.clip(-1, 1)
    return np.sqrt((1 - c) * (1 + c)) + c * np.arccos(-c)


def kernel(x):
    inputs = with_ones(x.astype(float))
    norms = np.outer(*2 * [np.linalg.norm(inputs, axis=1)])
    return norms * shape(inputs @ inputs.T / norms) / (2 * math.pi * inputs.shape[1])


def test_the_shape_is_within_its_stated_error():
    near = np.geomspace(1e-16, 1, 1000)
    values = np.concatenate([np.linspace(-1, 1, 100_001), 1 - near, near - 1])
    truth = shape(values.astype(np.longdouble))
    loops.shape(values)
    assert np.abs(values - truth).max() < loops.SHAPE_ERROR


@pytest.mark.parametrize("first", [None, 1, 200])
def test_tiles_change_no_product(first):
    points = np.random.default_rng(0).standard_normal((701, 6))
    directions = points[:, 1:] / np.linalg.norm(points[:, 1:], axis=1, keepdims=True)
    matrix = shape(directions @ directions.T)
    if first:
        matrix[first:, first:] = 0
    found = apply_shapes(directions, points[:, 0].copy(), first)
    assert found == pytest.approx(matrix @ points[:, 0], abs=1e-10)


@pytest.mark.parametrize("d", [2, 5])
def test_the_kernel_interpolant_is_a_mixture_of_units_within_its_stated_cost(d):
    x, y = sample(d, 12)
    units = np.random.default_rng(0).standard_normal((2 * d + 1, 400_000))
    units /= np.linalg.norm(units, axis=0)
    features = np.maximum(with_ones(x.astype(float)) @ units, 0)
    gram = features @ features.T / units.shape[1]
    assert kernel(x) == pytest.approx(gram, abs=0.01 * gram.max())

    outer = np.linalg.solve(gram, y) @ features / units.shape[1]
    network, fit = shallow(units[1:], units[0], outer), next(fits(x, y, Caps(x).prices))
    assert network(torch.tensor(x).double()).detach().numpy()[:, 0] == pytest.approx(y, abs=1e-6)
    assert fit.cost == pytest.approx(np.linalg.norm(outer) * math.sqrt(len(outer)), rel=0.02)
    assert balanced_cost(network) < fit.cost
    assert kernel(x) @ fit.weights == pytest.approx(y, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("d", [2, 3, 8])
def test_every_step_pays_for_its_residual_and_they_close_in_on_the_exact_solve(d):
    x, y = sample(d, 4200)
    gram, caps = kernel(x), Caps(x)
    exact = math.sqrt(y @ np.linalg.solve(gram, y))
    for steps, fit in enumerate(fits(x, y, caps.prices), 1):
        fitted = gram @ fit.weights
        afresh = math.sqrt(fit.weights @ fitted) + caps.cost(y - fitted)
        assert fit.least * (1 - 1e-6) < exact < afresh < fit.cost
        assert steps < 20
        if fit.cost < 1.05 * fit.least:
            break
    assert steps > 1
    assert fit.cost < 1.05 * exact
