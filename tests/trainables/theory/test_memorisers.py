"""Each memoriser as a real network."""

import math

import numpy as np
import pytest
import torch

from trainables.data.tasks.built_in.sawtooth import Sawtooth
from trainables.data.tasks.sampling import draw
from trainables.models.cost import balanced_cost, raw_cost
from trainables.theory import memorisers
from trainables.theory.constructions import lift
from trainables.theory.kernel import fits
from trainables.theory.memorisers import Caps


def sample(d, rows, seed=0):
    split = draw(Sawtooth.sample, rows, seed, {"d": d, "cycles": "paper"})
    return split.x, split.y


def at(network, x):
    return network(torch.tensor(x).double()).detach().numpy()[:, 0]


@pytest.mark.parametrize(("d", "rows"), [(2, 50), (3, 1100), (4, 4100), (8, 600), (16, 2)])
def test_caps_pass_through_every_row_at_their_stated_cost(d, rows):
    x, y = sample(d, rows)
    caps = Caps(x)
    network = caps.network(y)
    assert at(network, x) == pytest.approx(y, abs=1e-9)
    assert balanced_cost(network) == pytest.approx(caps.cost(y), rel=1e-9)

    c = np.maximum((x @ x.T - 9 * np.eye(rows)).max(axis=1) / 2, 0)
    formula = np.abs(y) @ (np.sqrt(1 + 2 * c**2) / (math.sqrt(2) * (1 - c)))
    assert formula <= caps.cost(y) <= 1.01 * formula


@pytest.mark.parametrize("d", [3, 6])
def test_a_finite_memoriser_and_its_lift(d):
    x, y = sample(d, 300)
    network = memorisers.sampled_network(x, y, 1200, seed=0)
    cost, lifted = balanced_cost(network), lift(network)
    assert at(network, x) == pytest.approx(y, abs=1e-5)
    assert cost < 1.3 * next(fits(x, y, Caps(x).prices)).cost
    fresh = sample(d, 100, seed=1)[0]
    assert at(lifted, fresh) == pytest.approx(at(network, fresh), abs=1e-8)
    bound = (4 * d + 1) ** (1 / 3) * (math.sqrt(2) * cost) ** (2 / 3)
    assert 0.9 * bound < raw_cost(lifted) <= bound
