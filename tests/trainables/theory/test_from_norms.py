"""The depth-3 construction from a difference of norms."""

import math

import numpy as np
import pytest
import torch

from trainables.data.tasks.built_in.sawtooth import Sawtooth, paper_target
from trainables.data.tasks.sampling import draw
from trainables.models.cost import balanced_cost
from trainables.theory import bounds, from_norms


def error(network, d):
    rows = draw(Sawtooth.sample, 3000, 1, {"d": d, "cycles": "paper"})
    outputs = network(torch.tensor(rows.x).double()).detach().numpy()[:, 0]
    return np.mean((outputs - rows.y) ** 2) / rows.y.var()


@pytest.mark.parametrize(
    ("d", "directions", "within"), [(2, 24, 0.01), (3, 96, 0.02), (4, 256, 0.06)]
)
def test_the_network_is_close_to_the_target_at_its_stated_cost(d, directions, within):
    network = from_norms.approximant(paper_target(d), directions)
    assert error(network, d) < within
    assert balanced_cost(network) == pytest.approx(from_norms.approximant_cost(d, 1), rel=1e-6)


@pytest.mark.parametrize("d", [3, 8, 40])
def test_it_costs_about_50_d_squared_and_less_than_the_papers(d):
    cost = from_norms.approximant_cost(d, from_norms.splits_within(d, 1e-4))
    assert 49 * d**2 < cost < 51 * d**2 < bounds.approximant_cost(d, 1000)


@pytest.mark.parametrize("epsilon", [0.1, 1e-13])
def test_it_costs_less_than_the_papers_even_at_d_2(epsilon):
    cost = from_norms.approximant_cost(2, from_norms.splits_within(2, epsilon))
    assert cost < bounds.approximant_cost(2, 1000)


@pytest.mark.parametrize("d", [2, 3, 10])
@pytest.mark.parametrize("epsilon", [0.02, 1e-4, 1e-8])
def test_the_link_keeps_its_half_of_the_guarantee(d, epsilon):
    link = from_norms.link_of_norms(paper_target(d), from_norms.splits_within(d, epsilon))
    t = np.linspace(-1, 1, 5001)
    outputs = link(torch.tensor(np.sqrt(2 + 2 * t) - np.sqrt(2 - 2 * t))[:, None]).detach().numpy()
    assert (
        np.abs(outputs[:, 0] - paper_target(d).profile().function(t)).max() < math.sqrt(epsilon) / 2
    )
