"""Each memoriser as a real network."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from trainables.data.arrays import with_ones
from trainables.data.tasks.built_in.sawtooth import Sawtooth
from trainables.data.tasks.sampling import draw
from trainables.models.cost import balanced_cost, raw_cost
from trainables.theory import kernel, memorisers
from trainables.theory.constructions import lift, shallow
from trainables.theory.memorisers import Caps, cheapest_interpolant, kernel_interpolant


def sample(d, rows, seed=0):
    split = draw(Sawtooth.sample, rows, seed, {"d": d, "cycles": "paper"})
    return split.x, split.y


def at(network, x):
    return network(torch.tensor(x).double()).detach().numpy()[:, 0]


@pytest.mark.parametrize(("d", "rows"), [(2, 50), (3, 1100), (8, 600), (16, 2)])
def test_caps_pass_through_every_row_at_their_stated_cost(d, rows):
    x, y = sample(d, rows)
    caps = Caps(x)
    network = caps.network(y)
    assert at(network, x) == pytest.approx(y, abs=1e-9)
    assert balanced_cost(network) == pytest.approx(caps.cost(y), rel=1e-9)

    c = np.maximum((x @ x.T - 9 * np.eye(rows)).max(axis=1) / 2, 0)
    formula = np.abs(y) @ (np.sqrt(1 + 2 * c**2) / (math.sqrt(2) * (1 - c)))
    assert formula <= caps.cost(y) <= 1.01 * formula


def test_a_repeated_row_certifies_nothing():
    x, y = sample(3, 20)
    x[1] = x[0]
    y[:2] = 0, 1
    assert cheapest_interpolant(x, y, Caps(x)).cost == math.inf


@pytest.mark.parametrize("d", [2, 5])
def test_the_kernel_interpolant_is_a_mixture_of_units_within_its_stated_cost(d):
    x, y = sample(d, 12)
    inputs = with_ones(x.astype(float))
    units = np.random.default_rng(0).standard_normal((2 * d + 1, 400_000))
    units /= np.linalg.norm(units, axis=0)
    features = np.maximum(inputs @ units, 0)
    gram = features @ features.T / units.shape[1]
    assert kernel.kernel(inputs, inputs) == pytest.approx(gram, abs=0.01 * gram.max())

    outer = np.linalg.solve(gram, y) @ features / units.shape[1]
    network = shallow(units[1:], units[0], outer)
    cost, residual = kernel_interpolant(x, y)
    assert at(network, x) == pytest.approx(y, abs=1e-6)
    assert cost == pytest.approx(np.linalg.norm(outer) * math.sqrt(len(outer)), rel=0.02)
    assert balanced_cost(network) < cost
    assert np.abs(residual).max() < 1e-6


def test_tiles_change_nothing_and_an_inexact_solve_is_paid_for(monkeypatch):
    x, y = sample(4, 1200)
    inputs = with_ones(x.astype(float))
    plain = math.sqrt(y @ np.linalg.solve(kernel.kernel(inputs, inputs), y))
    found = cheapest_interpolant(x, y, Caps(x))
    assert (found.kind, found.cost) == ("kernel", pytest.approx(plain, rel=1e-5))

    solve = kernel.solve_in_place
    monkeypatch.setattr(kernel, "solve_in_place", lambda gram, y: 0.9 * solve(gram, y))
    assert cheapest_interpolant(x, y, Caps(x)).cost > plain


@pytest.mark.slow
def test_conjugate_gradients_come_close_to_the_direct_solve_from_above():
    x, y = sample(8, memorisers.SAMPLED_ROWS + 1)
    direct, caps = kernel_interpolant(x, y)[0], Caps(x)
    assert 1.0001 * direct < cheapest_interpolant(x, y, caps).cost < 1.15 * direct < caps.cost(y)


def test_rows_too_many_for_the_kernel_get_their_caps():
    x, y = sample(3, 200_001)
    caps = SimpleNamespace(exist=True, cost=lambda y: 1e9)  # real ones would take a minute
    assert cheapest_interpolant(x, y, caps) == memorisers.Interpolant("caps", 1e9)


@pytest.mark.parametrize("d", [3, 6])
def test_a_finite_memoriser_and_its_lift(d):
    x, y = sample(d, 300)
    network = memorisers.sampled_network(x, y, 1200, seed=0)
    cost, lifted = balanced_cost(network), lift(network)
    assert at(network, x) == pytest.approx(y, abs=1e-5)
    assert cost < 1.3 * kernel_interpolant(x, y)[0]
    fresh = sample(d, 100, seed=1)[0]
    assert at(lifted, fresh) == pytest.approx(at(network, fresh), abs=1e-8)
    bound = (4 * d + 1) ** (1 / 3) * (math.sqrt(2) * cost) ** (2 / 3)
    assert 0.9 * bound < raw_cost(lifted) <= bound
