"""Each construction against its lemma, on seeded random instances."""

import math

import numpy as np
import pytest
import torch

from trainables.data.tasks.built_in.sawtooth import Sawtooth, paper_target, psi
from trainables.data.tasks.inner_product import inner_product, two_spheres
from trainables.models.base import Shape
from trainables.models.cost import balance, balanced_cost, raw_cost
from trainables.models.mlp import Mlp
from trainables.models.networks import hidden_widths, random_network, seeded, to_matrices
from trainables.theory import bounds, constructions

pytestmark = pytest.mark.parametrize("seed", range(6))


def spheres(rows, d, seed):
    x = two_spheres(rows, torch.Generator().manual_seed(seed), d).double()
    return torch.nn.functional.normalize(x.view(rows, 2, d), dim=2).view(rows, -1)


def at(network, x):
    return network(x).detach()[:, 0]


def test_balancing_keeps_the_function_and_forgets_rescaling(seed):
    network, x = random_network([4, 7, 5, 1], seed).double(), spheres(50, 2, seed)
    cost, values = balanced_cost(network), at(network, x)
    with torch.no_grad():
        network[0].weight[seed] *= 30
        network[0].bias[seed] *= 30
        network[2].weight[:, seed] /= 30
    assert balanced_cost(network) == pytest.approx(cost, rel=1e-6)
    assert cost < raw_cost(network)
    torch.testing.assert_close(at(balance(network), x), values)


def test_depth_2_cost_has_its_closed_form(seed):
    network = random_network([4, 7, 1], seed)
    inner, outer = to_matrices(network)
    expected = np.abs(outer[1:, 0]) @ np.linalg.norm(inner, axis=0) + outer[0, 0] ** 2 / 2
    assert balanced_cost(network) == pytest.approx(expected, rel=1e-5)


def test_sawtooth_is_exact(seed):
    cycles, t = seed + 1, torch.linspace(-2, 2, 999, dtype=torch.float64)
    network = constructions.link_network(Sawtooth(d=1, cycles=cycles).construction())
    assert hidden_widths(network) == [2 * cycles + 2]
    torch.testing.assert_close(at(network, t[:, None]), psi(t, cycles))
    assert balanced_cost(network) <= 4 * cycles * (2 * cycles + 2) * math.sqrt(2)


def test_square(seed):
    reach, k = 0.5 + seed, 3 + 7 * seed
    t = torch.linspace(-reach, reach, 2001, dtype=torch.float64)
    for centred, bound in ((False, 1 / k + 1 / k**2), (True, 1 / (4 * k**2))):
        network = constructions.square(reach, k, centred=centred)
        assert (at(network, t[:, None]) - t**2).abs().max() <= reach**2 * bound + 1e-12
        assert balanced_cost(network) <= 4 * reach * math.hypot(1, reach)


def test_inner_product(seed):
    d, k = 2 + seed, 20 + 30 * seed
    network, x = constructions.inner_product(d, k), spheres(300, d, seed)
    assert (at(network, x) - inner_product(x)).abs().max() <= 2 * d * (1 / k + 1 / k**2)
    assert balanced_cost(network) <= 4 * math.sqrt(6) * d + 0.5


def test_approximant(seed):
    d, k = 2 + seed % 3, 1500 + 100 * seed
    network, x = constructions.approximant(paper_target(d), k), spheres(200, d, seed)
    target = psi(math.sqrt(d) * inner_product(x), 3 * d)
    assert hidden_widths(network) == [2 * k * d, 6 * d + 2]
    assert (at(network, x) - target).abs().max() <= 12 * d**2.5 * (1 / k + 1 / k**2)
    assert balanced_cost(network) == pytest.approx(bounds.approximant_cost(d, k), rel=1e-6)
    assert balanced_cost(network) <= 90 * d**2.5


def test_interpolant(seed):
    d, m = 3 + seed, 40
    x, y = spheres(m, d, seed), np.random.default_rng(seed).uniform(-1, 1, m)
    network = constructions.interpolant(x.numpy(), y)
    half_width = min(1, torch.pdist(x).min().item()) ** 2 / (2 * math.sqrt(2))
    assert hidden_widths(network) == [3 * m]
    np.testing.assert_allclose(at(network, x), y, atol=1e-9)
    assert balanced_cost(network) <= 8 * m / half_width <= bounds.interpolation_cost(d, m, 0.05)


def test_lift(seed):
    d = 2 + seed
    network, x = random_network([2 * d, 30, 1], seed).double(), spheres(50, d, seed)
    lifted = constructions.lift(network)
    torch.testing.assert_close(at(lifted, x), at(network, x))
    assert raw_cost(lifted) <= 4 * d / 3 + 4 / 3 * balanced_cost(network)


def test_subsample(seed):
    network, x = random_network([6, 200, 1], seed).double(), spheres(500, 3, seed)
    cost, errors = balanced_cost(network), {}
    for width in (10, 1000):
        narrow = [constructions.subsample(network, width, draw) for draw in range(20)]
        errors[width] = np.mean([(at(n, x) - at(network, x)).square().mean() for n in narrow])
        assert errors[width] <= 3 * cost**2 / width
        assert max(map(balanced_cost, narrow)) == pytest.approx(cost)
    assert errors[1000] < errors[10] / 30


def test_outputs_obey_the_cost_bound(seed):
    with seeded(seed):
        network = Mlp().build(Shape(inputs=6, outputs=1, hidden_layers=2), width=3).double()
    assert at(network, spheres(500, 3, seed)).abs().max() <= bounds.output_bound(
        balanced_cost(network)
    )
