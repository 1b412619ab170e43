"""The bounds in probability, against simulation and values computed elsewhere."""

import math

import numpy as np
import pytest
import torch
from scipy import integrate, stats

from trainables.data.tasks.built_in.sawtooth import Sawtooth, paper_target
from trainables.data.tasks.inner_product import two_spheres
from trainables.data.tasks.sampling import draw
from trainables.theory import guarantees
from trainables.theory.floor import Floor
from trainables.theory.memorisers import Caps


@pytest.mark.parametrize("d", [3, 4, 9])
def test_the_chance_of_a_near_neighbour_matches_simulation(d):
    x = two_spheres(400_000, torch.Generator().manual_seed(0), d).numpy()
    distances, gaps = 1 - x[1:] @ x[0] / 2, np.array([0.5, 0.75, 1])
    simulated = [np.mean(distances < gap) for gap in gaps]
    assert guarantees.chance_within(d, gaps) == pytest.approx(simulated, rel=0.05)


@pytest.mark.parametrize("gap", [0.05, 0.3, 0.9])
def test_a_tiny_chance_at_the_largest_d_matches_adaptive_integration(gap):
    half = stats.beta(31.5, 31.5)
    expected, _ = integrate.quad(lambda t: half.pdf(t) * half.cdf(gap - t), 0, gap, epsabs=0)
    assert guarantees.chance_within(64, np.array([gap]))[0] / expected == pytest.approx(1, rel=1e-6)


@pytest.mark.parametrize(("d", "cost"), [(3, 3000), (4, 3000), (8, 1500)])
def test_the_bound_in_probability_is_just_above_the_mean_cost_of_real_caps(d, cost):
    rows = int(guarantees.depth2_samples(paper_target(d).profile(), cost))
    samples = (draw(Sawtooth.sample, rows, seed, {"d": d, "cycles": "paper"}) for seed in range(40))
    costs = [Caps(sample.x).cost(sample.y) for sample in samples]
    assert 0.7 * cost / 2 < np.mean(costs) < cost / 2


@pytest.mark.parametrize(
    ("d", "samples"), [(3, 690), (4, 1.2e4), (6, 2.9e6), (8, 5.9e8), (12, 2.4e13)]
)
def test_independently_computed_sample_bounds(d, samples):
    profile = paper_target(d).profile()
    found = guarantees.depth2_samples(profile, Floor(profile).least_cost(0.1))
    assert found == pytest.approx(samples, rel=0.04)  # given to two figures


def test_the_sample_bound_where_it_says_nothing():
    assert guarantees.depth2_samples(paper_target(2).profile(), 1e6) is None
    assert guarantees.depth2_samples(paper_target(3).profile(), 0.1) == 0


def test_the_theta_rules_guarantee_on_paper():
    # M + 2/3 = 4 gives |f| ≤ 8√3, and a complexity of 32√6/√m.
    largest = 8 * math.sqrt(3) + 1
    m = guarantees.theta_rule_samples(10 / 3, slack=0.01, delta=math.exp(-2))
    assert (4 * largest * 32 * math.sqrt(6) + largest**2) / math.sqrt(m) == pytest.approx(0.01)
